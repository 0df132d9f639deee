"""A trial's result in sentences that a clinician can read."""

from collections.abc import Iterator

from napari_endoscc.evaluation.audit.findings import listed
from napari_endoscc.evaluation.measures import Figures
from napari_endoscc.evaluation.results import Evaluation
from napari_endoscc.report.wording import counted, percent, with_interval

_WEAKEST_NAMED = 3
_FEW_PATIENTS = 10


def summary_lines(evaluation: Evaluation) -> list[str]:
    """For a terminal: the first trial in full, then one line for every trial."""
    first = evaluation.results[0]
    return [
        f"{first.trial.title} ({first.trial.experiment.scheme}):",
        *sentences(first.figures, evaluation.examples.positive),
        "",
        *(f"{result.trial.title}: {_in_short(result.figures)}" for result in evaluation.results),
    ]


def sentences(figures: Figures, positive: str | None) -> list[str]:
    """`figures` is a trial's entry in metrics.json."""
    if not figures["assessed"]["cases"]:
        return [*_failures(figures), f"No case got an answer ({breakdown(figures['counts'])})."]
    return [
        *_failures(figures),
        " ".join(_accuracy(figures)),
        *_detection(figures["assessed"], positive),
        " ".join(_abstention(figures)),
        *_error_rate(figures),
        *_patients(figures["patients"]),
    ]


def card_lines(summary: Figures) -> list[str]:
    """`ModelCard.evaluation` in words."""
    whom = counted(summary["patients"], "patient") if summary["patients"] else "no named patients"
    lines = [
        f"Tested on {counted(summary['cases'], 'case')} of {whom} ({summary['scheme']})",
        f"Accuracy: {with_interval(summary['accuracy'], summary['accuracy_interval'])}",
        f"Abstained: {breakdown(summary)}",
        f"Accuracy of accepted: {percent(summary['accepted_accuracy'])}",
    ]
    optional = ("balanced_accuracy", "sensitivity", "specificity")
    return lines + [
        f"{key.replace('_', ' ').capitalize()}: {percent(summary[key])}"
        for key in optional
        if summary[key] is not None
    ]


def breakdown(counts: dict[str, int]) -> str:
    parts = [
        f"{counts[key]:,} {key.replace('_', ' ')}"
        for key in ("unsure", "unfamiliar", "not_assessable")
    ]
    if counts["failed"]:
        parts.append(f"{counts['failed']:,} in folds that failed")
    return ", ".join(parts)


def _in_short(figures: Figures) -> str:
    assessed, counts = figures["assessed"], figures["counts"]
    median = assessed["over_classes_and_folds"]["recall"]["median"]
    return (
        f"accuracy {percent(assessed['accuracy'])}, median recall {percent(median)} "
        f"({counted(counts['cases'], 'case')}: {breakdown(counts)})."
    )


def _failures(figures: Figures) -> Iterator[str]:
    if failed := [fold["fold"] for fold in figures["folds"] if fold["failed"]]:
        yield (
            f"This result is incomplete: the method failed on {len(failed)} of "
            f"{counted(len(figures['folds']), 'fold')} ({listed(failed)}), so "
            f"{counted(figures['counts']['failed'], 'case')} got no answer. The reasons are in "
            "problems.csv."
        )


def _accuracy(figures: Figures) -> Iterator[str]:
    assessed, patients = figures["assessed"], figures["patients"]
    intervals = assessed.get("intervals", {})
    answered = sum(entry["accuracy"] is not None for entry in patients or ())
    whom = f"{counted(answered, 'patient')} that it had never seen" if answered else None
    yield (
        f"On {whom or 'data held out from training'}, the model's likeliest answer was right in "
        f"{with_interval(assessed['accuracy'], intervals.get('accuracy'))} of "
        f"{counted(assessed['cases'], 'case')}."
    )
    if not intervals.get("accuracy"):
        yield _without_interval(figures)
    elif answered < _FEW_PATIENTS:
        yield "With so few patients, even the interval is rough."
    if unanswered := figures["counts"]["cases"] - assessed["cases"]:
        yield (
            f"Counting the {unanswered:,} with no answer as wrong, that is "
            f"{percent(figures['accuracy_counting_unanswered'])}."
        )
    name, commonest = max(assessed["classes"].items(), key=lambda item: item[1]["cases"])
    yield (
        f"Always answering '{name}' would be right in "
        f"{percent(commonest['cases'] / assessed['cases'])}."
    )


def _without_interval(figures: Figures) -> str:
    if figures["patients"]:
        return "These patients are too few to give an interval."
    reason = "An interval needs patient ids, which this data lacks"
    shares = [fold["accuracy"] for fold in figures["folds"] if fold["accuracy"] is not None]
    if len(shares) < 2:
        return f"{reason}."
    return f"{reason}; the folds ranged from {percent(min(shares))} to {percent(max(shares))}."


def _detection(assessed: Figures, positive: str | None) -> Iterator[str]:
    def stated(name: str, key: str) -> str:
        own = assessed["classes"][name]
        return with_interval(own[key], own.get("intervals", {}).get(key))

    if positive:
        yield (
            f"Its sensitivity, the share of '{positive}' that it found, was "
            f"{stated(positive, 'recall')}. Its specificity, the share of other tissue that it "
            f"did not call '{positive}', was {stated(positive, 'specificity')}."
        )
        return
    each = [
        f"'{name}' {percent(own['recall'])} and {percent(own['specificity'])}"
        for name, own in assessed["classes"].items()
        if own["cases"]
    ]
    yield f"No class is set as the positive one. Sensitivity and specificity: {'; '.join(each)}."


def _abstention(figures: Figures) -> Iterator[str]:
    counts, accepted = figures["counts"], figures["accepted"]
    yield f"It abstained on {percent(1 - accepted['kept'])} of all cases ({breakdown(counts)})."
    if not accepted["cases"]:
        yield "Nothing was accepted, so accuracy among accepted cases is undefined."
        return
    yield f"Of the {accepted['cases']:,} it accepted, {percent(accepted['accuracy'])} were right."
    classes = accepted["classes"]
    name = max(classes, key=lambda name: classes[name]["error"] or 0)
    if classes[name]["error"]:
        yield f"Accepted '{name}' fared worst, at {percent(classes[name]['recall'])}."
    if unanswered := [f"'{name}'" for name, own in classes.items() if own["kept"] == 0]:
        yield f"No case of {listed(unanswered)} was accepted."


def _error_rate(figures: Figures) -> Iterator[str]:
    if figures["max_error"] is None:
        return
    reached = [
        f"'{name}' {percent(own['error'])}"
        + (" (over the limit)" if (own["error"] or 0) > figures["max_error"] else "")
        for name, own in figures["accepted"]["classes"].items()
        if own["kept"] is not None
    ]
    yield (
        f"At most {percent(figures['max_error'])} wrong was asked for, and each fold chose its "
        f"threshold from its training side. The error reached on accepted test cases was: "
        f"{', '.join(reached)}."
    )
    if unpromised := sum(fold["promised"] is False for fold in figures["folds"]):
        yield (
            f"In {unpromised} of {counted(len(figures['folds']), 'fold')} there were too few "
            "training patients to promise that rate."
        )


def _patients(patients: list[Figures] | None) -> Iterator[str]:
    if not patients:
        return

    def named(entries: list[Figures]) -> list[str]:
        return [f"{entry['patient']} ({percent(entry['accuracy'])} right)" for entry in entries]

    answered = [entry for entry in patients if entry["accuracy"] is not None]
    answered.sort(key=lambda entry: entry["accuracy"])
    if failing := [entry for entry in answered if entry["accuracy"] <= 0.5]:
        yield (
            f"It was wrong on half or more of the cases of {len(failing)} of "
            f"{counted(len(patients), 'patient')}: {listed(named(failing), 12)}."
        )
    elif weakest := [entry for entry in answered[:_WEAKEST_NAMED] if entry["accuracy"] < 1]:
        yield f"For no patient was it wrong half the time. The weakest: {listed(named(weakest))}."
    if silent := [entry["patient"] for entry in patients if entry["accuracy"] is None]:
        yield f"It gave no answer at all for {listed(silent, 12)}."
