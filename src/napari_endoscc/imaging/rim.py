"""Points on a few rows and columns at which tissue may end.

A point is a row (x, y, outward x, outward y). The last two say on which side the surround lies,
and are zero where that is not known.
"""

import cv2
import numpy as np
from numba import njit

LINES = 48  # rows scanned, and as many columns
_WINDOW = 8
_FAINTEST = 4  # below this, tissue cannot be told from the ringing of a codec


def falls_to_black(grey: np.ndarray) -> np.ndarray:
    """Where tissue drops abruptly to black. What lies beyond a thin black ring moves no point."""
    rows, across, columns, down = _scan(grey)
    return np.vstack([_falls(across, rows), _falls(down, columns)[:, [1, 0, 3, 2]]])


def sharpest_steps(grey: np.ndarray) -> np.ndarray:
    """The two steps that stand out most in each line, for a surround of any kind."""
    rows, across, columns, down = _scan(grey)
    return np.vstack([_steps(across, rows), _steps(down, columns)[:, [1, 0, 3, 2]]])


def _scan(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows, columns = (np.arange(1, 2 * LINES, 2) * side // (2 * LINES) for side in grey.shape)
    across, down = grey[rows], grey.take(columns, axis=1).T
    return rows, across.astype(np.float32), columns, down.astype(np.float32, order="C")


@njit(cache=True, nogil=True)
def _falls(lines: np.ndarray, places: np.ndarray) -> np.ndarray:
    length = lines.shape[1]
    points = np.zeros((len(lines) * _WINDOW * 4, 4))
    count = 0
    for line in range(len(lines)):
        for side in (1, -1):
            for step in range(_WINDOW - 1, length - 2):
                at = step if side > 0 else length - 1 - step
                inner, outer = lines[line, at], lines[line, at + side]
                floor = min(outer, lines[line, at + 2 * side])
                if 4 * floor >= inner or count == len(points):
                    continue
                level, grain = inner / _WINDOW, 0.0
                for back in range(1, _WINDOW):
                    value = lines[line, at - back * side]
                    level += value / _WINDOW
                    grain += abs(value - lines[line, at - (back - 1) * side]) / _WINDOW
                if outer < level / 2 <= inner and level > max(8 * floor, 3 * grain, _FAINTEST):
                    points[count, 0] = at + side / 2
                    points[count, 1] = places[line]
                    points[count, 2] = side
                    count += 1
    return points[:count]


def _steps(lines: np.ndarray, places: np.ndarray) -> np.ndarray:
    jumps = np.abs(np.diff(lines, axis=1))
    grain = cv2.blur(jumps, (_WINDOW, 1), anchor=(0, 0))
    before, after = grain[:, : -2 * _WINDOW], grain[:, _WINDOW + 1 : 1 - _WINDOW]
    calm, rough = np.minimum(before, after) + 0.25, np.maximum(before, after) + 0.25
    scores = jumps[:, _WINDOW:-_WINDOW] / calm * np.sqrt(rough / calm)
    points = []
    for _ in range(2):
        best = scores.argmax(axis=1)
        found = scores.max(axis=1) > 4
        points.append(np.column_stack([best + _WINDOW + 0.5, places])[found])
        scores[abs(np.arange(scores.shape[1]) - best[:, None]) < 2 * _WINDOW] = 0
    return np.pad(np.vstack(points), ((0, 0), (0, 2)))
