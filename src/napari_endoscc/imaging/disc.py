"""Finding the round field of view of a CLE frame."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.rim import LINES, falls_to_black, sharpest_steps

Circle = tuple[float, float, float]

_MIN_SIDE = 32
_MIN_RADIUS = 0.15  # of the shorter side
_TOLERANCE = 1.5  # pixels by which a point on the rim may miss the circle
_MIN_SUPPORT = 0.2
_CLEAR_SUPPORT = 0.5
_MAX_TRIES = 3000
_USUAL_MARGIN = 3
_CRISP = 0.45  # more scatter than this means a ragged rim, whose place is less certain


class _Fit(NamedTuple):
    x: float
    y: float
    radius: float
    support: float
    scatter: float


def find_disc(grey: np.ndarray) -> Disc | None:
    """The disc, just inside the rim, or None if the frame shows no round field."""
    if min(grey.shape) < _MIN_SIDE:
        return None
    fit = _fit(falls_to_black(grey), grey.shape)
    if fit.support < _CLEAR_SUPPORT:
        other = _fit(sharpest_steps(grey), grey.shape)
        gap = other.radius - fit.radius - math.hypot(other.x - fit.x, other.y - fit.y)
        beyond_black_ring = fit.support > _MIN_SUPPORT and gap > _TOLERANCE
        if other.support > fit.support and not beyond_black_ring:
            fit = other
    return _settle(fit, grey.shape) if fit.support > _MIN_SUPPORT else None


def _fit(points: np.ndarray, shape: tuple[int, ...]) -> _Fit:
    circle = _consensus(points, *shape)
    return _Fit(*circle, *_judge(points, circle, *shape))


def _settle(fit: _Fit, shape: tuple[int, ...]) -> Disc:
    """Round the fit inwards, so that neither the surround nor chance sways what a model sees.

    Most instruments centre the disc and fill the frame with it; all those get one and the same.
    """
    usual = Disc((shape[1] - 1) / 2, (shape[0] - 1) / 2, min(shape) / 2 - _USUAL_MARGIN)
    offset = math.hypot(fit.x - usual.x, fit.y - usual.y)
    spare = fit.radius - usual.radius
    slack = 0.25 if fit.scatter < _CRISP else 1.5
    if offset - slack < spare < _USUAL_MARGIN + 0.15:
        return usual
    # Wide steps make a fit unlikely to lie near one, and none falls on a whole or half pixel.
    x, y = (math.floor(place + 0.25) + 0.25 for place in (fit.x, fit.y))
    return Disc(x, y, 2.0 * math.floor((fit.radius - 1.75) / 2) + 1)


@njit(cache=True, nogil=True)
def _miss(x: float, y: float, out_x: float, out_y: float, circle: Circle) -> float:
    """About how far a point lies from the rim; infinite if its surround is on the inside."""
    x, y, radius = x - circle[0], y - circle[1], circle[2]
    return (
        abs(x * x + y * y - radius * radius) / (2 * radius)
        if x * out_x + y * out_y >= 0
        else np.inf
    )


@njit(cache=True, nogil=True)
def _gather(points: np.ndarray, circle: Circle, tolerance: float, chosen: np.ndarray) -> int:
    """Fill `chosen` with the numbers of the points on the rim, and count them."""
    count = 0
    for n in range(len(points)):
        chosen[count] = n
        count += _miss(points[n, 0], points[n, 1], points[n, 2], points[n, 3], circle) < tolerance
    return count


@njit(cache=True, nogil=True)
def _consensus(points: np.ndarray, height: int, width: int) -> Circle:
    """The circle on which most points lie (RANSAC). Its radius is NaN if there is none."""
    best, most, state = (0.0, 0.0, np.nan), 0, 1
    chosen = np.zeros(len(points), np.int64)
    for attempt in range(_MAX_TRIES):
        if len(points) < LINES / 3 or attempt * (most / len(points)) ** 3 > 20:
            break
        for corner in range(3):
            state = state * 48271 % 2147483647
            chosen[corner] = state % len(points)
        circle = _least_squares(points, chosen[:3], height, width)
        if circle[2] > 0:
            votes = _gather(points, circle, _TOLERANCE, chosen)
            if votes > most:
                best, most = circle, votes
    for share in (1.5, 1.0, 1.0, 0.6, 0.4, 0.4):
        count = _gather(points, best, share * _TOLERANCE, chosen)
        best = _least_squares(points, chosen[:count], height, width)
    return best


@njit(cache=True, nogil=True, error_model="numpy")
def _least_squares(points: np.ndarray, chosen: np.ndarray, height: int, width: int) -> Circle:
    """Kåsa's circle fit. The radius is NaN if the circle could be no field of this frame."""
    mean_x = mean_y = xx = xy = yy = xz = yz = 0.0
    for n in chosen:
        mean_x += points[n, 0] / len(chosen)
        mean_y += points[n, 1] / len(chosen)
    for n in chosen:
        x, y = points[n, 0] - mean_x, points[n, 1] - mean_y
        z = x * x + y * y
        xx, xy, yy, xz, yz = xx + x * x, xy + x * y, yy + y * y, xz + x * z, yz + y * z
    scale = 0.5 / (xx * yy - xy * xy)
    x, y = scale * (xz * yy - yz * xy), scale * (yz * xx - xz * xy)
    radius = math.sqrt(x * x + y * y + (xx + yy) / len(chosen))
    x, y = x + mean_x, y + mean_y
    sized = _MIN_RADIUS * min(height, width) < radius < math.hypot(height, width) / 2
    return x, y, radius if sized and 0 < x < width and 0 < y < height else np.nan


@njit(cache=True, nogil=True)
def _judge(points: np.ndarray, circle: Circle, height: int, width: int) -> tuple[float, float]:
    """The share of the scan lines' crossings of the rim found beyond chance, and their scatter.

    Only the four diagonal arcs count, since the sides of a rectangle hug the rest.
    """
    x, y, radius = circle
    found, squares, expected = 0, 0.0, 0.0
    for n in range(len(points)):
        miss = _miss(points[n, 0], points[n, 1], points[n, 2], points[n, 3], circle)
        if miss < _TOLERANCE and min(abs(points[n, 0] - x), abs(points[n, 1] - y)) > 0.4 * radius:
            found, squares = found + 1, squares + miss * miss
    for degrees in range(360):
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        visible = 0 < x + radius * cos < width and 0 < y + radius * sin < height
        if visible and min(abs(cos), abs(sin)) > 0.4:
            expected += math.radians(radius) * LINES * (abs(cos) / height + abs(sin) / width)
    chance = 3 * _TOLERANCE * len(points) / (LINES * (height + width))
    return found / max(expected, LINES) - 2 * chance, math.sqrt(squares / max(found, 1))
