"""Contrast, correlation, energy and homogeneity of symmetric grey-level co-occurrence matrices."""

import numpy as np
from numba import njit

from napari_endoscc.imaging.grid import Grid
from napari_endoscc.threads import in_bands

# (down, right). A diagonal step moves d pixels along both axes, so all twelve offsets differ.
OFFSETS = tuple(
    (down * distance, right * distance)
    for distance in (1, 2, 3)
    for down, right in ((0, 1), (1, 1), (1, 0), (1, -1))
)


def glcm_features(planes: np.ndarray, usable: np.ndarray, grid: Grid) -> np.ndarray:
    """(rows, columns, channels × 12 offsets × 4), from pairs whose pixels are both usable."""
    features = np.zeros((*grid.shape, len(planes), len(OFFSETS), 4), np.float32)

    def describe(first: int, stop: int) -> None:
        for row, column in np.ndindex(stop - first, grid.shape[1]):
            window = (..., *grid.slices(first + row, column))
            _describe(planes[window].copy(), usable[window].copy(), features[first + row, column])

    in_bands(describe, grid.shape[0], usable.size)
    return features.reshape(*grid.shape, -1)


@njit(cache=True, nogil=True)
def _describe(planes: np.ndarray, usable: np.ndarray, features: np.ndarray) -> None:
    """Only the matrix entries that occur are visited: a patch uses a few of the 65,536."""
    matrix = np.zeros(2**16, np.int32)
    pairs = np.empty(usable.size, np.uint16)
    entries = np.empty(usable.size + 1, np.uint16)
    for channel, offset in np.ndindex(len(planes), len(OFFSETS)):
        down, right = OFFSETS[offset]
        distinct = 0
        for pair in pairs[: _list_pairs(planes[channel], usable, down, right, pairs)]:
            entries[np.uint64(distinct)] = pair
            distinct += matrix[pair] == 0
            matrix[pair] += 1
        _summarise(matrix, entries[:distinct], features[channel, offset])


# Pairs are stored with the lower level first, so this one cannot occur.
_MASKED = 0xFF00


@njit(cache=True, nogil=True)
def _list_pairs(
    plane: np.ndarray, usable: np.ndarray, down: int, right: int, pairs: np.ndarray
) -> int:
    rows, columns = max(len(plane) - down, 0), max(plane.shape[1] - abs(right), 0)
    start, partner = max(-right, 0), max(right, 0)
    for y in range(rows):
        first, second = plane[y, start:], plane[y + down, partner:]
        first_usable, second_usable = usable[y, start:], usable[y + down, partner:]
        listed = pairs[y * columns :]
        for x in range(columns):
            pair = min(first[x], second[x]) << 8 | max(first[x], second[x])
            listed[x] = pair if first_usable[x] & second_usable[x] else _MASKED
    return rows * columns


@njit(cache=True, nogil=True)
def _summarise(matrix: np.ndarray, entries: np.ndarray, features: np.ndarray) -> None:
    """Fill in the four features, and leave the matrix empty for the next offset."""
    count = total = squares = contrast = energy = np.int64(0)
    homogeneity = 0.0
    for entry in entries:
        pairs, low, high = np.int64(matrix[entry]), np.int64(entry >> 8), np.int64(entry & 255)
        matrix[entry] = 0
        if entry == _MASKED:
            continue
        count += pairs
        total += pairs * (low + high)
        squares += pairs * (low * low + high * high)
        contrast += pairs * (high - low) ** 2
        energy += pairs * pairs * (4 if low == high else 2)
        homogeneity += pairs / (1 + (high - low) ** 2)
    if count:
        variance = squares / (2 * count) - (total / (2 * count)) ** 2
        features[0] = contrast / count
        features[1] = 1 - contrast / (2 * count * variance) if contrast else 1.0
        features[2] = np.sqrt(energy) / (2 * count)
        features[3] = homogeneity / count
