"""Counting per cell, so that overlapping windows share the work."""

from collections.abc import Callable, Iterator

import numpy as np

from napari_endoscc.imaging.grid import Grid
from napari_endoscc.threads import in_bands

# (planes, mask, top, left, cell height, cell width, counts[rows, columns, channels, ...])
CellKernel = Callable[[np.ndarray, np.ndarray, int, int, int, int, np.ndarray], None]


def cell_counts(
    kernel: CellKernel, planes: np.ndarray, mask: np.ndarray, grid: Grid, bins: tuple[int, ...]
) -> np.ndarray:
    """Histograms (rows, columns, channels, *bins) of the cells, one step wide, under a grid."""
    top, left, height, width = map(int, (*grid.origin, *grid.step))
    cells = np.zeros((*grid.tiles.shape, len(planes), *bins), np.int32)
    flags = mask.view(np.uint8)

    def count(first: int, stop: int) -> None:
        kernel(planes, flags, top + first * height, left, height, width, cells[first:stop])

    in_bands(count, len(cells), mask.size)
    return cells


def parts_of_windows(cells: np.ndarray, grid: Grid) -> Iterator[tuple[int, int, np.ndarray]]:
    """For each place (down, across) within a window, the cell that every window has there."""
    rows, columns = grid.shape
    for down, across in np.ndindex(grid.span, grid.span):
        yield down, across, cells[down : down + rows, across : across + columns]
