"""The columns of predictions.csv."""

from collections.abc import Sequence
from pathlib import Path

from napari_endoscc.imaging.geometry import Box
from napari_endoscc.methods.confidence import Scores, Status


def prediction_header(classes: Sequence[str]) -> list[str]:
    return ["path", "frame", "x", "y", "size", *result_header(classes)]


def prediction_row(
    path: Path, frame: int, box: Box | None, scores: Scores, classes: Sequence[str], tau: float
) -> list[object]:
    """One case's row. `scores` holds that case alone."""
    return [path_cell(path), frame, *(box or (None,) * 3), *result_cells(scores, classes, tau)]


def result_header(classes: Sequence[str]) -> list[str]:
    return ["predicted", "confidence", "status", *(f"p_{name}" for name in classes)]


def result_cells(scores: Scores, classes: Sequence[str], tau: float) -> list[object]:
    status = str(Status(int(scores.status(tau))))
    if not scores.assessable:
        return [None, None, status, *(None for _ in classes)]
    probabilities = [round(p, 7) for p in scores.probabilities.tolist()]
    return [classes[int(scores.predicted)], float(scores.confidence), status, *probabilities]


def path_cell(path: Path) -> str:
    """An absolute path opens from any folder, and cannot start like a formula."""
    return str(path.absolute())
