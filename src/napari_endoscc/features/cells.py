"""Counting per cell, so that overlapping windows share the work."""

from collections.abc import Callable

import numpy as np

from napari_endoscc.imaging.grid import Grid
from napari_endoscc.threads import in_bands

# (planes, mask, top, left, cell height, cell width, counts[rows, columns, channels, bins])
CellKernel = Callable[[np.ndarray, np.ndarray, int, int, int, int, np.ndarray], None]


def window_counts(
    kernel: CellKernel, planes: np.ndarray, mask: np.ndarray, grid: Grid, bins: int
) -> np.ndarray:
    """Histograms (rows, columns, channels, bins) of windows that are whole numbers of steps."""
    top, left, height, width = map(int, (*grid.origin, *grid.step))
    span = round(grid.window[0] / height)
    rows, columns = grid.shape
    cells = np.zeros((rows + span - 1, columns + span - 1, len(planes), bins), np.int32)
    flags = mask.view(np.uint8)

    def count(first: int, stop: int) -> None:
        kernel(planes, flags, top + first * height, left, height, width, cells[first:stop])

    in_bands(count, len(cells), mask.size)
    strips = cells[:rows]
    for down in range(1, span):
        strips = strips + cells[down : down + rows]
    windows = strips[:, :columns]
    for across in range(1, span):
        windows = windows + strips[:, across : across + columns]
    return windows
