"""What every model makes of a frame: class probabilities on a grid."""

from dataclasses import dataclass

import numpy as np

from napari_endoscc.features.cells import parts_of_windows
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.methods.confidence import Scores


@dataclass(frozen=True)
class ActivationMap:
    """Each cell's evidence for each class, before softmax."""

    grid: Grid
    logits: np.ndarray  # (rows, columns, classes), NaN outside the field


@dataclass(frozen=True)
class ScoreMap:
    grid: Grid
    cells: Scores  # (rows, columns)
    frame: Scores  # the frame's own result
    field: np.ndarray  # (height, width), True inside the field of view
    activation: ActivationMap | None = None


def project_windows(grid: Grid, windows: Scores) -> tuple[Grid, Scores]:
    """Average overlapping windows onto tiles one step wide."""
    tiles = grid.tiles

    def spread(values: np.ndarray) -> np.ndarray:
        total = np.zeros(tiles.shape + values.shape[2:])
        for _, _, part in parts_of_windows(total, grid):
            part += values
        return total

    count = spread(windows.assessable)
    with np.errstate(invalid="ignore"):
        probabilities = spread(np.nan_to_num(windows.probabilities)) / count[..., None]
    return tiles, Scores(probabilities, 2 * spread(windows.assessable & windows.familiar) >= count)


def fuse_windows(grid: Grid, windows: Scores) -> Scores:
    """A frame's result: the mean of its projected windows over the area that they cover."""
    if not windows.assessable.any():
        return Scores.blank((), windows.probabilities.shape[-1])
    _, tiles = project_windows(grid, windows)
    covered = tiles[tiles.assessable]
    return Scores(covered.probabilities.mean(axis=0), np.array(covered.familiar.mean() >= 0.5))
