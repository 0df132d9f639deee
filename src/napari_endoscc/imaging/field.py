"""The field of view: the part of a frame that shows tissue."""

from functools import lru_cache

import cv2
import numpy as np

from napari_endoscc.imaging.geometry import Disc


@lru_cache(maxsize=32)
def disc_mask(shape: tuple[int, ...], disc: Disc) -> np.ndarray:
    """The pixels whose centres lie in the disc. Shared between callers, so read-only."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    mask = (x - disc.x) ** 2 + (y - disc.y) ** 2 <= disc.radius**2
    mask.flags.writeable = False
    return mask


def cle_field(grey: np.ndarray, disc: Disc | None = None) -> tuple[np.ndarray, Disc | None]:
    """The field of a CLE frame, and its disc if it is round."""
    if disc is None:
        signal = cv2.medianBlur((grey != grey[0, 0]).view(np.uint8), 7)
        outlines, _ = cv2.findContours(signal, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not outlines:
            return np.zeros(grey.shape, bool), None
        outline = max(outlines, key=cv2.contourArea)
        if cv2.contourArea(outline) > 0.97 * grey.size:
            return np.ones(grey.shape, bool), None
        (x, y), radius = cv2.minEnclosingCircle(outline)
        disc = Disc(round(2 * x) / 2, round(2 * y) / 2, float(round(radius - 1)))
    return disc_mask(grey.shape, disc), disc


def lit_area(rgb: np.ndarray, disc: Disc | None = None) -> np.ndarray:
    """The field of an NBI frame."""
    lit = cv2.inRange(rgb, (0, 0, 0), (14, 14, 14)) == 0
    return lit if disc is None else lit & disc_mask(lit.shape, disc)
