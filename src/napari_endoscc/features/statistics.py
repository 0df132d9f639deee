"""First-order statistics: mean, variance and entropy of each channel."""

from functools import reduce

import numpy as np
from numba import njit

from napari_endoscc.features.cells import cell_counts, parts_of_windows
from napari_endoscc.imaging.grid import Grid

STATISTICS_PER_CHANNEL = 3


def intensity_counts(planes: np.ndarray, usable: np.ndarray, grid: Grid) -> np.ndarray:
    """The 256-bin histogram of each window's usable pixels."""
    cells = cell_counts(_count_cells, planes, usable, grid, (256,))
    return reduce(np.add, (part for _, _, part in parts_of_windows(cells, grid)))


def statistics(counts: np.ndarray) -> np.ndarray:
    """(rows, columns, channels × 3) from `intensity_counts`. Entropy is in bits."""
    return _summarise(counts.reshape(-1, 256)).reshape(*counts.shape[:2], -1)


@njit(cache=True, nogil=True)
def _count_cells(
    planes: np.ndarray,
    usable: np.ndarray,
    top: int,
    left: int,
    height: int,
    width: int,
    counts: np.ndarray,
) -> None:
    for row, channel, column in np.ndindex(len(counts), len(planes), counts.shape[1]):
        histogram = counts[row, column, channel]
        start = left + column * width
        for y in range(top + row * height, top + (row + 1) * height):
            values = planes[channel, y, start : start + width]
            weights = usable[y, start : start + width]
            for x in range(width):
                histogram[values[x]] += weights[x]


@njit(cache=True, nogil=True)
def _summarise(histograms: np.ndarray) -> np.ndarray:
    result = np.zeros((len(histograms), STATISTICS_PER_CHANNEL), np.float32)
    for index, histogram in enumerate(histograms):
        count = total = squares = 0
        information = 0.0
        for level in range(256):
            pixels = histogram[level]
            if pixels:
                count += pixels
                total += pixels * level
                squares += pixels * level * level
                information += pixels * np.log2(np.float32(pixels))
        if count:
            mean = total / count
            result[index, 0] = mean
            result[index, 1] = squares / count - mean * mean
            result[index, 2] = np.log2(np.float32(count)) - information / count
    return result
