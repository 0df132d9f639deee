"""A square image for a network, in which tissue continues beyond the field of view."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import Prepared

MIRROR_SHARE = 0.96  # of the radius, which keeps the mirror clear of the ragged rim


class Extent(NamedTuple):
    """The rectangle of the frame that the unrotated output shows. Pairs are (y, x).

    Like a Grid's origin, `origin` is a corner: pixel n spans n to n + 1. It may be negative.
    """

    origin: tuple[float, float]
    sides: tuple[float, float]

    def scale(self, size: int) -> tuple[float, float]:
        """Frame pixels per output pixel."""
        return self.sides[0] / size, self.sides[1] / size

    def to_frame(self, axis: int, pixels: np.ndarray, size: int) -> np.ndarray:
        """Output pixel centres along one axis, as frame pixel centres."""
        return self.origin[axis] + (pixels + 0.5) * self.sides[axis] / size - 0.5


def extent_of(prepared: Prepared) -> Extent:
    """The square around the disc, or the box around a field of another shape."""
    if disc := prepared.disc:
        corner = disc.y + 0.5 - disc.radius, disc.x + 0.5 - disc.radius
        return Extent(corner, (2 * disc.radius, 2 * disc.radius))
    x, y, width, height = cv2.boundingRect(prepared.field.view(np.uint8))
    return Extent((y, x), (height, width)) if width else Extent((0, 0), prepared.field.shape[:2])


def extrapolate(prepared: Prepared, size: int, angle: float = 0.0) -> np.ndarray:
    """The field, turned anticlockwise by `angle` degrees, mirrored at its edge and resized."""
    x, y = _sources(extent_of(prepared), prepared.disc, size, angle)
    image = prepared.image.copy()
    image[~prepared.field] = 0
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def field_at(prepared: Prepared, size: int, angle: float = 0.0) -> np.ndarray:
    """Which pixels of `extrapolate`'s output lie in the field."""
    x, y = _sources(extent_of(prepared), None, size, angle)
    return cv2.remap(prepared.field.view(np.uint8), x, y, cv2.INTER_NEAREST).view(bool)


@lru_cache(maxsize=16)
def _sources(
    extent: Extent, disc: Disc | None, size: int, angle: float
) -> tuple[np.ndarray, np.ndarray]:
    line = (np.arange(size) + 0.5) / size - 0.5
    z = (line + 1j * line[:, None]) * np.exp(1j * np.radians(angle))
    if disc:
        z *= np.minimum(1, MIRROR_SHARE / np.maximum(abs(z), 1e-9) - 1)
    x = extent.origin[1] + (z.real + 0.5) * extent.sides[1] - 0.5
    y = extent.origin[0] + (z.imag + 0.5) * extent.sides[0] - 0.5
    return x.astype(np.float32), y.astype(np.float32)
