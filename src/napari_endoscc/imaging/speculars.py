"""Specular reflections: pale, bright, and brighter than what surrounds them.

The last condition spares leukoplakia, which is pale and bright over a wide area.
"""

import cv2
import numpy as np
from numba import njit

from napari_endoscc.imaging.planes import as_planes
from napari_endoscc.threads import in_bands

MAX_SATURATION_PERCENT = 35
MIN_VALUE = 192  # above 0.75
MIN_CONTRAST = 40
SURROUND = 21

_SQUARE = np.ones((SURROUND, SURROUND), np.uint8)


def specular_mask(image: np.ndarray) -> np.ndarray:
    """True on the glints of an 8-bit RGB image. Grey images, such as CLE, have none."""
    return speculars_in_planes(as_planes(image))


def speculars_in_planes(planes: np.ndarray) -> np.ndarray:
    mask = np.zeros(planes.shape[1:], dtype=bool)
    if len(planes) == 1:
        return mask

    def mark(first: int, stop: int) -> None:
        top = max(first - SURROUND, 0)
        red, green, blue = planes[:, top : stop + SURROUND]
        least = np.empty_like(red)
        pale = np.empty(red.shape, dtype=bool)
        _find_pale(red.ravel(), green.ravel(), blue.ravel(), least.ravel(), pale.ravel())
        if pale.any():
            pale &= cv2.morphologyEx(least, cv2.MORPH_TOPHAT, _SQUARE) >= MIN_CONTRAST
            mask[first:stop] = pale[first - top : stop - top]

    in_bands(mark, len(mask), mask.size)
    return mask


@njit(cache=True, nogil=True)
def _find_pale(
    red: np.ndarray, green: np.ndarray, blue: np.ndarray, least: np.ndarray, pale: np.ndarray
) -> None:
    for i in range(len(red)):
        low, high = min(red[i], green[i], blue[i]), max(red[i], green[i], blue[i])
        least[i] = low
        unsaturated = np.int32(100 * low) > np.int32((100 - MAX_SATURATION_PERCENT) * high)
        pale[i] = unsaturated & (high >= MIN_VALUE)
