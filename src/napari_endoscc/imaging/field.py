"""The field of view: the part of a frame that shows tissue."""

from functools import lru_cache

import cv2
import numpy as np

from napari_endoscc.imaging.geometry import Disc

UNLIT = 25  # the surround of an NBI frame is often video black, about 16 to 22, rather than 0
_BLACK = 3
_BAND_EDGE = 2  # rows over which a black band gives way to tissue
_CELL = 4  # the lit area is found on every fourth pixel
_MIN_FIELD_SHARE = 0.04
_MIN_CORRELATION = 0.15

Bounds = tuple[int, int, int, int]  # top, bottom, left, right; the second of each pair is outside


def disc_mask(shape: tuple[int, ...], disc: Disc) -> np.ndarray:
    """The pixels whose centres lie in the disc. Shared between callers, so read-only."""
    return _mask(shape[:2], disc, (0, shape[0], 0, shape[1]))


def cle_field(grey: np.ndarray, disc: Disc | None = None) -> tuple[np.ndarray, Disc | None]:
    """The field of a CLE frame, and its disc if it is round. `disc` overrides the search."""
    from napari_endoscc.imaging.disc import find_disc  # numba would slow the dock's start

    disc = disc or find_disc(grey)
    bounds = _between_bands(grey, disc_mask(grey.shape, disc)) if disc else _rectangle(grey)
    return _mask(grey.shape, disc, bounds), disc


def lit_area(rgb: np.ndarray, disc: Disc | None = None) -> np.ndarray:
    """The field of an NBI frame: what is lit, less the writing around it, within any `disc`."""
    height, width = rgb.shape[:2]
    cells = max(1, width // _CELL), max(1, height // _CELL)
    small = cv2.resize(rgb, cells, interpolation=cv2.INTER_NEAREST_EXACT)
    lit = ~cv2.inRange(small, (0, 0, 0), (UNLIT,) * 3) & 1
    if lit.all():
        field = np.ones((height, width), bool)
    else:
        field = cv2.resize(_solid(lit), (width, height), interpolation=cv2.INTER_NEAREST).view(bool)
    return field & disc_mask(field.shape, disc) if disc else field


def _solid(lit: np.ndarray) -> np.ndarray:
    """Drop what is thin or stands apart, such as text, and fill what is dark but small."""
    square = np.ones((5, 5), np.uint8)
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, square)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    least = max(_MIN_FIELD_SHARE * lit.size, max(areas, default=0) / 4)
    strays = [outline for outline, area in zip(outlines, areas, strict=True) if area < least]
    cv2.drawContours(lit, strays, -1, 0, cv2.FILLED)
    lit |= cv2.morphologyEx(lit, cv2.MORPH_CLOSE, square, borderValue=0)
    return cv2.erode(lit, None)  # the cells at the edge are only partly lit


@lru_cache(maxsize=32)
def _mask(shape: tuple[int, ...], disc: Disc | None, bounds: Bounds) -> np.ndarray:
    top, bottom, left, right = bounds
    y, x = np.ogrid[top:bottom, left:right]
    mask = np.zeros(shape, bool)
    inside = not disc or (x - disc.x) ** 2 <= disc.radius**2 - (y - disc.y) ** 2
    mask[top:bottom, left:right] = inside
    mask.flags.writeable = False
    return mask


def _between_bands(grey: np.ndarray, inside: np.ndarray) -> Bounds:
    """Some exports pad a clipped disc with black bands, which are no part of the field."""
    x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
    window = np.s_[y : y + height, x : x + width]
    grey, inside = grey[window], inside[window]
    top, left = y + _band(grey, inside), x + _band(grey.T, inside.T)
    bottom = y + height - _band(grey[::-1], inside[::-1])
    right = x + width - _band(grey.T[::-1], inside.T[::-1])
    return top, bottom, left, right


def _band(grey: np.ndarray, inside: np.ndarray) -> int:
    """How many first rows a band takes. Unlike dark tissue, it is wholly black and ends at once."""
    for row in range(len(grey) // 3):
        if (abs(grey[row][inside[row]]) > _BLACK).any():
            beyond = row + _BAND_EDGE
            ends = row > 0 and np.mean(abs(grey[beyond][inside[beyond]]) > _BLACK) > 0.6
            return beyond if ends else 0
    return 0


def _rectangle(grey: np.ndarray) -> Bounds:
    """The bounds of a rectangular field; empty if the frame holds nothing like a field."""
    signal = (grey != grey[0, 0]) & (abs(grey) > _BLACK)
    (top, bottom), (left, right) = _longest_run(signal.mean(1)), _longest_run(signal.mean(0))
    window = np.s_[top:bottom, left:right]
    large = min(bottom - top, right - left) > 8 and grey[window].size > _MIN_FIELD_SHARE * grey.size
    if large and signal[window].mean() > 0.6 and _has_structure(grey[window]):
        return top, bottom, left, right
    return 0, 0, 0, 0


def _longest_run(shares: np.ndarray) -> tuple[int, int]:
    filled = np.pad(shares > shares.max() / 3, 1)
    runs = np.flatnonzero(np.diff(filled)).reshape(-1, 2).tolist()
    start, end = max(runs, key=lambda run: run[1] - run[0], default=(0, 0))
    return start, end


def _has_structure(grey: np.ndarray) -> bool:
    """In a picture, neighbouring pixels resemble each other; in static they do not."""
    left, right = (side - side.mean() for side in (grey[::4, :-1], grey[::4, 1:]))
    return bool(np.mean(left * right) > _MIN_CORRELATION * np.mean(left * left))
