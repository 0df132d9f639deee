"""Uniform rotation-invariant local binary patterns at (R, P) = (1, 8), (2, 16) and (3, 24).

The image is walked in small tiles of fixed stride. Every neighbour's offset and weight is then
a compile-time constant, and one vectorised loop computes all 48 comparisons of a pixel.
"""

from itertools import product
from typing import Any

import cv2
import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from napari_endoscc.features.cells import cell_counts, parts_of_windows
from napari_endoscc.imaging.grid import Grid

RINGS = ((1, 8), (2, 16), (3, 24))
BINS = tuple(points + 2 for _, points in RINGS)
LBP_PER_CHANNEL = sum(BINS)

_REACH = 3
_TILE = 50
_STRIDE = _TILE + 2 * _REACH
_FIRST = _REACH * _STRIDE + _REACH
_FIRST_BINS = (BINS[0] << 8) + (BINS[0] + BINS[1] << 16)
_SURROUND = np.ones((2 * _REACH + 1,) * 2, np.uint8)


def lbp_counts(planes: np.ndarray, usable: np.ndarray, grid: Grid) -> np.ndarray:
    """Code counts (rows, columns, channels, 54) of pixels whose whole surround is usable.

    The surround must also lie inside the window, so a window counts like a cut-out patch. Each
    cell is counted in 3×3 zones, and a window leaves out the zones along its own rim.
    """
    core = cv2.erode(usable.view(np.uint8), _SURROUND, borderValue=0)
    cells = cell_counts(_count_cells, planes, core, grid, (3, 3, LBP_PER_CHANNEL))
    counts = np.zeros((*grid.shape, len(planes), LBP_PER_CHANNEL), np.int32)
    zones = [range(place == 0, 3 - (place == grid.span - 1)) for place in range(grid.span)]
    for down, across, part in parts_of_windows(cells, grid):
        for zone_y, zone_x in product(zones[down], zones[across]):
            counts += part[..., zone_y, zone_x, :]
    return counts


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
        samples.append((int(down), int(right), *map(np.float32, (1 - weights.sum(), *weights))))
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
    """Pack each pixel's codes, with one byte for each ring's bin."""
    for i in range(length):
        at = _FIRST + i
        small = _four_bits(tile, at, _SMALL, 0) | _four_bits(tile, at, _SMALL, 1)
        medium = _four_bits(tile, at, _MEDIUM, 0) | _four_bits(tile, at, _MEDIUM, 1)
        medium |= _four_bits(tile, at, _MEDIUM, 2) | _four_bits(tile, at, _MEDIUM, 3)
        large = _four_bits(tile, at, _LARGE, 0) | _four_bits(tile, at, _LARGE, 1)
        large |= _four_bits(tile, at, _LARGE, 2) | _four_bits(tile, at, _LARGE, 3)
        large |= _four_bits(tile, at, _LARGE, 4) | _four_bits(tile, at, _LARGE, 5)
        codes[i] = (
            _FIRST_BINS + _code(small, 8) + (_code(medium, 16) << 8) + (_code(large, 24) << 16)
        )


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
    codes = np.empty(_TILE * _STRIDE, np.uint32)
    for row, channel, column in np.ndindex(len(counts), len(planes), counts.shape[1]):
        ys = _zone_edges(top + row * height, height, core.shape[0])
        xs = _zone_edges(left + column * width, width, core.shape[1])
        for y in range(ys[0], ys[3], _TILE):
            for x in range(xs[0], xs[3], _TILE):
                rows, columns = min(_TILE, ys[3] - y), min(_TILE, xs[3] - x)
                _load(planes[channel], y - _REACH, x - _REACH, rows, columns, tile)
                _encode(tile, codes, rows * _STRIDE)
                for zone_y, zone_x in np.ndindex(3, 3):
                    down = range(max(ys[zone_y], y), min(ys[zone_y + 1], y + rows))
                    across = range(max(xs[zone_x], x), min(xs[zone_x + 1], x + columns))
                    histogram = counts[row, column, channel, zone_y, zone_x]
                    _tally(codes, y * _STRIDE + x, core, down, across, histogram)


@_inlined
def _zone_edges(start: int, length: int, limit: int) -> tuple[int, int, int, int]:
    """A cell's rim, middle and rim along one axis, less the image's own border."""
    stop = start + length
    return max(start, _REACH), start + _REACH, stop - _REACH, min(stop, limit - _REACH)


@_inlined
def _load(plane: np.ndarray, y: int, x: int, rows: int, columns: int, tile: np.ndarray) -> None:
    for row in range(rows + 2 * _REACH):
        for column in range(columns + 2 * _REACH):
            value = plane[np.uint64(y + row), np.uint64(x + column)]
            tile[np.uint64(row * _STRIDE + column)] = value


@_inlined
def _tally(
    codes: np.ndarray,
    corner: int,
    core: np.ndarray,
    down: range,
    across: range,
    histogram: np.ndarray,
) -> None:
    for y in down:
        for x in across:
            if core[np.uint64(y), np.uint64(x)]:
                code = codes[np.uint64(y * _STRIDE + x - corner)]
                histogram[np.uint8(code)] += 1
                histogram[np.uint8(code >> 8)] += 1
                histogram[np.uint8(code >> 16)] += 1
