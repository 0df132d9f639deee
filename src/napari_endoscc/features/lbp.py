"""Uniform rotation-invariant local binary patterns at (R, P) = (1, 8), (2, 16) and (3, 24).

The image is walked in small tiles of fixed stride. Every neighbour's offset and weight is then
a compile-time constant, and one vectorised loop computes all 48 comparisons of a pixel.
"""

from typing import Any

import cv2
import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from napari_endoscc.features.cells import window_counts
from napari_endoscc.imaging.grid import Grid

RINGS = ((1, 8), (2, 16), (3, 24))
BINS = tuple(points + 2 for _, points in RINGS)
LBP_PER_CHANNEL = sum(BINS)

_REACH = 3
_TILE = 50
_STRIDE = _TILE + 2 * _REACH
_FIRST = _REACH * _STRIDE + _REACH
_SURROUND = np.ones((2 * _REACH + 1,) * 2, np.uint8)


def lbp_counts(planes: np.ndarray, usable: np.ndarray, grid: Grid) -> np.ndarray:
    """Code counts (rows, columns, channels, 54) of pixels whose whole surround is usable."""
    core = cv2.erode(usable.view(np.uint8), _SURROUND, borderValue=0)
    return window_counts(_count_cells, planes, core, grid, LBP_PER_CHANNEL)


def lbp_features(planes: np.ndarray, usable: np.ndarray, grid: Grid) -> np.ndarray:
    """(rows, columns, channels × 54), with each ring's histogram scaled to length 1."""
    counts = lbp_counts(planes, usable, grid).astype(np.float32)
    lengths = np.sqrt(np.add.reduceat(counts * counts, np.cumsum((0, *BINS[:-1])), axis=-1))
    return (counts / np.repeat(np.maximum(lengths, 1), BINS, axis=-1)).reshape(*grid.shape, -1)


def _quadrant(radius: int, points: int) -> tuple[tuple[Any, ...], ...]:
    """For each neighbour in one quadrant: the pixel before it, and its four bilinear weights.

    Weights are multiples of 2⁻¹⁶ that sum to 1, so float32 sums of 8-bit values are exact:
    a neighbour that equals its centre is a tie on every machine.
    """
    samples = []
    for angle in 2 * np.pi * np.arange(points // 4) / points:
        down, dy = divmod(round(radius * np.sin(angle), 9), 1)
        right, dx = divmod(round(radius * np.cos(angle), 9), 1)
        weights = np.round(np.array([(1 - dy) * dx, dy * (1 - dx), dy * dx]) * 2**16) / 2**16
        samples.append((int(down), int(right), *np.float32([1 - weights.sum(), *weights])))
    return tuple(samples)


_SMALL, _MEDIUM, _LARGE = (_quadrant(*ring) for ring in RINGS)
_inlined = njit(forceinline=True, fastmath=True)


@intrinsic
def _popcount(context: Any, value: Any) -> Any:
    return types.uint32(types.uint32), lambda _, builder, __, values: builder.ctpop(values[0])


@_inlined
def _not_darker(tile: np.ndarray, at: int, sample: Any, down: int, right: int) -> np.uint32:
    """Compare one neighbour with its centre. `down` and `right` are the quadrant's axes."""
    rows, columns, near, beside, under, far = sample
    corner = at + rows * down + columns * right
    value = near * tile[np.uint64(corner)]
    if beside:
        value += beside * tile[np.uint64(corner + right)]
    if under:
        value += under * tile[np.uint64(corner + down)]
    if far:
        value += far * tile[np.uint64(corner + down + right)]
    return np.uint32(value >= tile[np.uint64(at)])


@_inlined
def _four_bits(tile: np.ndarray, at: int, quadrant: Any, index: int) -> np.uint32:
    """The bits of one neighbour and of its three quarter turns."""
    sample, quarter = quadrant[index], len(quadrant)
    return np.uint32(
        _not_darker(tile, at, sample, _STRIDE, 1) << index
        | _not_darker(tile, at, sample, -1, _STRIDE) << (index + quarter)
        | _not_darker(tile, at, sample, -_STRIDE, -1) << (index + 2 * quarter)
        | _not_darker(tile, at, sample, 1, -_STRIDE) << (index + 3 * quarter)
    )


@_inlined
def _code(bits: np.uint32, points: int) -> np.uint32:
    """The number of set bits if they form one arc, else `points + 1`."""
    changes = np.uint32((bits ^ (bits >> 1)) & ((1 << (points - 1)) - 1))
    return _popcount(bits) if _popcount(changes) <= 2 else np.uint32(points + 1)


@njit(cache=True, nogil=True, fastmath=True)
def _encode(tile: np.ndarray, codes: np.ndarray, length: int) -> None:
    """Pack each pixel's codes: the two small rings jointly in the low byte, the large above."""
    for i in range(length):
        at = _FIRST + i
        small = _four_bits(tile, at, _SMALL, 0) | _four_bits(tile, at, _SMALL, 1)
        medium = _four_bits(tile, at, _MEDIUM, 0) | _four_bits(tile, at, _MEDIUM, 1)
        medium |= _four_bits(tile, at, _MEDIUM, 2) | _four_bits(tile, at, _MEDIUM, 3)
        large = _four_bits(tile, at, _LARGE, 0) | _four_bits(tile, at, _LARGE, 1)
        large |= _four_bits(tile, at, _LARGE, 2) | _four_bits(tile, at, _LARGE, 3)
        large |= _four_bits(tile, at, _LARGE, 4) | _four_bits(tile, at, _LARGE, 5)
        codes[i] = _code(small, 8) * BINS[1] + _code(medium, 16) + (_code(large, 24) << 8)


@njit(cache=True, nogil=True)
def _count_cells(
    planes: np.ndarray,
    core: np.ndarray,
    top: int,
    left: int,
    height: int,
    width: int,
    counts: np.ndarray,
) -> None:
    tile = np.zeros((_STRIDE + 1) * _STRIDE, np.float32)
    codes = np.empty(_TILE * _STRIDE, np.uint16)
    joint = np.empty(BINS[0] * BINS[1], np.int32)
    for row, channel, column in np.ndindex(len(counts), len(planes), counts.shape[1]):
        y0, y1 = max(top + row * height, _REACH), min(top + (row + 1) * height, len(core) - _REACH)
        x0 = max(left + column * width, _REACH)
        x1 = min(left + (column + 1) * width, core.shape[1] - _REACH)
        histogram = counts[row, column, channel]
        large = histogram[BINS[0] + BINS[1] :]
        joint[:] = 0
        for y in range(y0, y1, _TILE):
            for x in range(x0, x1, _TILE):
                rows, columns = min(_TILE, y1 - y), min(_TILE, x1 - x)
                _load(planes[channel], y - _REACH, x - _REACH, rows, columns, tile)
                _encode(tile, codes, rows * _STRIDE)
                _tally(codes, core, y, x, rows, columns, joint, large)
        for small, medium in np.ndindex(BINS[0], BINS[1]):
            histogram[small] += joint[small * BINS[1] + medium]
            histogram[BINS[0] + medium] += joint[small * BINS[1] + medium]


@_inlined
def _load(plane: np.ndarray, y: int, x: int, rows: int, columns: int, tile: np.ndarray) -> None:
    for row in range(rows + 2 * _REACH):
        for column in range(columns + 2 * _REACH):
            value = plane[np.uint64(y + row), np.uint64(x + column)]
            tile[np.uint64(row * _STRIDE + column)] = value


@_inlined
def _tally(
    codes: np.ndarray,
    core: np.ndarray,
    y: int,
    x: int,
    rows: int,
    columns: int,
    joint: np.ndarray,
    large: np.ndarray,
) -> None:
    for row in range(rows):
        for column in range(columns):
            if core[np.uint64(y + row), np.uint64(x + column)]:
                code = codes[np.uint64(row * _STRIDE + column)]
                joint[np.uint8(code)] += 1
                large[np.uint8(code >> 8)] += 1
