"""The tables that stay on the user's machine, since they keep paths and ids as typed."""

from collections.abc import Iterator

from napari_endoscc.evaluation.codes import patient_code, patient_ids
from napari_endoscc.evaluation.measures import recording_numbers
from napari_endoscc.evaluation.results import Evaluation, TrialResult
from napari_endoscc.files import write_table
from napari_endoscc.methods.tables import path_cell, prediction_header, prediction_row
from napari_endoscc.study.examples import Examples


def write_working_files(evaluation: Evaluation) -> None:
    _write_predictions(evaluation)
    write_table(evaluation.folder / "codes.csv", ["code", "kind", "name"], _codes(evaluation))
    write_table(
        evaluation.folder / "problems.csv",
        ["check", "message", "path", "frame", "x", "y", "patient", "fold"],
        _problems(evaluation),
    )


def _write_predictions(evaluation: Evaluation) -> None:
    examples = evaluation.examples
    header = [*prediction_header(examples.classes), "method", "patient", "fold", "label"]
    if any(experiment.name for experiment in evaluation.plan.experiments):
        header.append("experiment")
    rows = (row for result in evaluation.results for row in _predictions(result, examples))
    write_table(evaluation.folder / "predictions.csv", header, rows)


def _predictions(result: TrialResult, examples: Examples) -> Iterator[list[object]]:
    experiment = result.trial.experiment
    for number in result.cases.rows.argsort():
        case = result.cases[number]
        row = examples[int(case.rows)]
        yield [
            *prediction_row(row.path, row.frame, row.box, case, examples.classes, float(case.tau)),
            result.trial.name,
            row.patient,
            experiment.splits[int(case.folds)].name,
            row.label,
            *([experiment.name] if experiment.name else []),
        ]


def _codes(evaluation: Evaluation) -> Iterator[tuple[str, str, str]]:
    examples = evaluation.examples
    for number, name in enumerate(patient_ids(examples)):
        yield patient_code(number), "patient", name
    splits = (split for each in evaluation.plan.experiments for split in each.splits)
    for title, name in dict.fromkeys((split.title, split.name) for split in splits):
        yield title, "fold", name
    first_files: dict[int, str] = {}
    for number, row in zip(recording_numbers(examples), examples, strict=True):
        first_files.setdefault(number, path_cell(row.path))
    for number, path in first_files.items():
        yield f"rec-{number + 1}", "recording", path


def _problems(evaluation: Evaluation) -> Iterator[list[object]]:
    for finding in evaluation.findings:
        if not finding.rows:
            yield [finding.check, finding.message, *[None] * 6]
        for row in evaluation.examples.subset(finding.rows):
            x, y, _ = row.box or (None, None, None)
            place = [path_cell(row.path), row.frame, x, y]
            yield [finding.check, finding.message, *place, row.patient, row.fold]
    for result in evaluation.results:
        for split, fold in zip(result.trial.experiment.splits, result.folds, strict=True):
            if fold.failure:
                yield ["failure", f"{result.trial.title}: {fold.failure}", *[None] * 5, split.name]
