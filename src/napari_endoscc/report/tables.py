"""The report's tables, from the content of metrics.json."""

from collections.abc import Iterator, Sequence

from napari_endoscc.evaluation.measures import Figures
from napari_endoscc.report.cells import Cell, Table, count, estimate, number, quartiles, share, text

_QUARTILES = (
    "Median and quartiles over every class in every fold. Precision and F1 are undefined in a "
    "fold of one class, and all three once a class has no case left."
)
_ABSTAINED = "Under Abstained: unsure / unfamiliar / not assessable, then any in failed folds."
_INTERVALS = "Small print is the 95% interval from resampling patients, where there are enough."


def data_table(data: Figures) -> Table:
    rows = [
        {
            "Class": text(name),
            "Examples": count(own["examples"]),
            "Patients": count(own["patients"]) if data["patients"] else text("not given"),
            "Frames excluded for quality": count(own["excluded_frames"]),
        }
        for name, own in data["classes"].items()
    ]
    return Table("data", "The data", rows)


def overview_table(results: Sequence[Figures], positive: str | None) -> Table:
    rows = []
    for result in results:
        assessed = result["assessed"]
        row = {"Method": _method(result)}
        if result["experiment"]:
            row["Experiment"] = text(result["experiment"])
        row["Accuracy"] = estimate(assessed, "accuracy")
        row["Balanced accuracy"] = estimate(assessed, "balanced_accuracy")
        row["AUC"] = estimate(assessed, "auc")
        if positive:
            own = assessed["classes"][positive]
            row["Sensitivity"] = estimate(own, "recall")
            row["Specificity"] = estimate(own, "specificity")
            row["Precision"] = share(own["precision"])
        row["Accuracy of accepted"] = share(result["accepted"]["accuracy"])
        rows.append(row | _counts(result["counts"]))
    note = f"Over all cases with an answer, accepted or not. {_INTERVALS} {_ABSTAINED}"
    return Table("overview", "Every result", rows, note)


def comparison_table(comparison: Figures, results: Sequence[Figures]) -> Table:
    tests = {test["result"]: test for test in comparison["wilcoxon"]}
    rows = []
    for index in comparison["results"]:
        result = results[index]
        p = Cell("best", {"": "best", " pairs": ""})
        if test := tests.get(index):
            values = {"": test["p"], " pairs": test["pairs"]}
            p = Cell(number(test["p"]).text, values, f"{test['pairs']} pairs")
        rows.append(
            {
                "Method": _method(result),
                **_over_folds(result["assessed"]),
                "Wilcoxon p": p,
                "No answer": count(result["counts"]["cases"] - result["assessed"]["cases"]),
            }
        )
    note = (
        f"{_QUARTILES} The signed-rank test pairs those recalls with the best method's. It is not "
        "corrected for several comparisons, and the best of many flatters itself."
    )
    return Table("table", comparison["title"], rows, note)


def trial_tables(result: Figures) -> Iterator[Table]:
    yield _classes(result)
    yield _accepted(result)
    yield _by_tau(result)
    yield _confusions(result)
    yield _folds(result)
    if result["patients"]:
        yield _patients(result)
        yield _recordings(result["recordings"])


def _counts(counts: dict[str, int]) -> dict[str, Cell]:
    reasons = {key: n for key, n in counts.items() if key not in ("cases", "accepted")}
    total = sum(reasons.values())
    values: dict[str, object] = {"": total, **{f" {key}": n for key, n in reasons.items()}}
    aside = " / ".join(f"{n:,}" for key, n in reasons.items() if n or key != "failed")
    return {"Cases": count(counts["cases"]), "Abstained": Cell(f"{total:,}", values, aside)}


def _method(result: Figures) -> Cell:
    """With spaces, so that a long one can wrap."""
    name = result["method"]
    return Cell(name.replace(":", ": ").replace(",", ", "), {"": name}, is_number=False)


def _over_folds(figures: Figures) -> dict[str, Cell]:
    spread = figures["over_classes_and_folds"]
    return {name.capitalize(): quartiles(values) for name, values in spread.items()}


def _tested_classes(figures: Figures) -> dict[str, Figures]:
    return {name: own for name, own in figures["classes"].items() if own["kept"] is not None}


def _classes(result: Figures) -> Table:
    rows = [
        {
            "Class": text(name),
            "Answered": count(own["cases"]),
            "Sensitivity (recall)": estimate(own, "recall"),
            "Specificity": estimate(own, "specificity"),
            "Precision": share(own["precision"]),
            "F1": share(own["f1"]),
            "AUC": estimate(own, "auc"),
        }
        for name, own in _tested_classes(result["assessed"]).items()
    ]
    return Table("classes", "Each class against the rest", rows, _INTERVALS)


def _accepted(result: Figures) -> Table:
    rows = [
        {
            "Class": text(name),
            "Accepted": count(own["cases"]),
            "Share kept": share(own["kept"]),
            "Sensitivity (recall)": estimate(own, "recall"),
            "Error": share(own["error"]),
            "Wrong when called this": share(own["wrong_calls"]),
        }
        for name, own in _tested_classes(result["accepted"]).items()
    ]
    note = "A good overall figure can hide one class that is often confidently wrong."
    return Table("accepted", "Each class, among accepted cases", rows, note)


def thresholds(result: Figures) -> dict[str, Figures]:
    return {"none": result["assessed"], **{f"{row['tau']:g}": row for row in result["by_tau"]}}


def _by_tau(result: Figures) -> Table:
    rows = [
        {
            "τ": text(tau),
            "Kept": count(figures["cases"]),
            "Share kept": share(figures["kept"]),
            "Accuracy": share(figures["accuracy"]),
            "AUC": number(figures["auc"]),
            **_over_folds(figures),
        }
        for tau, figures in thresholds(result).items()
    ]
    note = f"{_QUARTILES} Unfamiliar cases are rejected at every τ. As the NBI paper's table 5."
    return Table("thresholds", "Against the confidence threshold τ", rows, note)


def _confusions(result: Figures) -> Table:
    names = list(result["assessed"]["classes"])
    rows = [
        {
            "τ": text(tau),
            "True class": text(name),
            **{f"Called {called}": count(n) for called, n in zip(names, line, strict=True)},
        }
        for tau, figures in thresholds(result).items()
        for name, line in zip(names, figures["confusion"], strict=True)
    ]
    return Table("confusion", "Confusion matrices at each τ", rows)


def _outcome(entry: Figures) -> dict[str, Cell]:
    return {
        "Accuracy": share(entry["accuracy"]),
        "Accuracy of accepted": share(entry["accepted_accuracy"]),
        **_counts(entry["counts"]),
    }


def _folds(result: Figures) -> Table:
    rows = [
        {
            "Tested on": text(fold["fold"]),
            "Training examples": count(fold["trained_on"]),
            "τ": number(fold["tau"]),
            **_outcome(fold),
        }
        for fold in result["folds"]
    ]
    return Table("folds", "Each fold", rows, _ABSTAINED)


def _patients(result: Figures) -> Table:
    rows = [
        {
            "Patient": text(entry["patient"]),
            "Classes": text(", ".join(entry["classes"])),
            **_outcome(entry),
        }
        for entry in result["patients"]
    ]
    return Table("patients", "Each patient", rows, _ABSTAINED)


def _recordings(recordings: Figures) -> Table:
    rows = [
        {
            "Recording": text(entry["recording"]),
            "Patient": text(entry["patient"]),
            "Label": text(entry["label"]),
            "Answer": text(entry["predicted"] or "no answer"),
            "Cases": count(entry["cases"]),
            "Accepted": count(entry["accepted"]),
        }
        for entry in recordings["each"]
    ]
    note = (
        f"The answer is the mean of the accepted cases. Right: {share(recordings['accuracy']).text}"
        f" of {recordings['answered']:,}; no answer for {recordings['unanswered']:,}."
    )
    return Table("recordings", "Each recording", rows, note)
