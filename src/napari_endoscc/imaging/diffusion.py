"""Perona-Malik diffusion: smooths noise and compression artefacts, and keeps edges."""

import numpy as np
from numba import njit

from napari_endoscc.imaging.planes import as_planes
from napari_endoscc.threads import in_bands

STEPS = 8
KAPPA = 20.0
RATE = 0.2

_KAPPA_SQUARED = np.float32(KAPPA**2)
_GAIN = np.float32(RATE * KAPPA**2)
_kernel = njit(cache=True, nogil=True, error_model="numpy")


def diffuse(image: np.ndarray, steps: int = STEPS) -> np.ndarray:
    """Diffuse each channel of an 8-bit image, and round the result back to 8 bit."""
    planes = diffuse_planes(as_planes(image), steps)
    return np.moveaxis(planes, 0, -1).reshape(image.shape)


def diffuse_planes(planes: np.ndarray, steps: int) -> np.ndarray:
    result = np.empty_like(planes)
    in_bands(
        lambda first, stop: _diffuse_band(planes, result, steps, first, stop),
        planes.shape[1],
        planes[0].size,
    )
    return result


@_kernel
def _diffuse_band(
    planes: np.ndarray, result: np.ndarray, steps: int, first: int, stop: int
) -> None:
    """All steps in one sweep: each trails the one before by a row, so rows stay in cache."""
    channels, height, width = planes.shape
    top, bottom = max(first - steps, 0), min(stop + steps, height)
    rows = np.empty((steps + 1, 2, width), np.float32)
    from_below = np.empty((steps, width), np.float32)
    from_right = np.zeros(width + 1, np.float32)
    for channel in range(channels):
        from_below[:] = 0
        for lead in range(top, bottom + steps):
            if lead < bottom:
                _load(planes[channel, lead], rows[0, lead % 2])
            for step in range(max(0, lead - bottom), min(steps, lead - top)):
                y = lead - step - 1
                below = rows[step, min(y + 1, bottom - 1) % 2]
                _step(rows[step, y % 2], below, from_below[step], from_right, rows[step + 1, y % 2])
            if first <= lead - steps < stop:
                _store(rows[steps, (lead - steps) % 2], result[channel, lead - steps])


@njit(inline="always")
def _flux(difference: np.float32) -> np.float32:
    return _GAIN * difference / (_KAPPA_SQUARED + difference * difference)


@_kernel
def _step(
    row: np.ndarray,
    below: np.ndarray,
    from_below: np.ndarray,
    from_right: np.ndarray,
    result: np.ndarray,
) -> None:
    """On entry `from_below` holds what the row above took from this one."""
    for x in range(len(row) - 1):
        from_right[x + 1] = _flux(row[x + 1] - row[x])
    for x in range(len(row)):
        gained = _flux(below[x] - row[x])
        result[x] = row[x] + ((gained - from_below[x]) + (from_right[x + 1] - from_right[x]))
        from_below[x] = gained


@_kernel
def _load(source: np.ndarray, row: np.ndarray) -> None:
    for x in range(len(row)):
        row[x] = source[x]


@_kernel
def _store(row: np.ndarray, target: np.ndarray) -> None:
    for x in range(len(row)):
        target[x] = np.int32(row[x] + np.float32(0.5))
