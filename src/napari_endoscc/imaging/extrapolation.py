"""A square image for a network, in which tissue continues beyond the field of view."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from napari_endoscc.imaging.prepare import Prepared

MIRROR_SHARE = 276 / 285  # of the radius: the CLE paper's mirror, in the disc found in its frames
_SMOOTHING = 0.42  # as sharp as the usual bilinear resize with antialiasing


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
    x, y, width, height = cv2.boundingRect(prepared.field.view(np.uint8))
    if not width:
        return np.zeros((size, size, *prepared.image.shape[2:]), np.uint8)
    window = np.s_[y : y + height, x : x + width]
    field = prepared.field[window].view(np.uint8)
    image = cv2.copyTo(prepared.image[window], field)
    (top, left), sides = extent_of(prepared)
    extent = Extent((top - y, left - x), sides)
    if prepared.disc:
        return _resample(image, extent, _mirrored_places(size), angle)
    square = _resample(image, extent, _places(size), angle)
    if field.all():
        return square
    return _fill(square, _resample(255 * field, extent, _places(size), angle) == 255)


def field_at(prepared: Prepared, size: int, angle: float = 0.0) -> np.ndarray:
    """Which pixels of `extrapolate`'s output lie in the field."""
    sources = _sources(extent_of(prepared), _places(size), angle)
    return cv2.remap(prepared.field.view(np.uint8), sources, None, cv2.INTER_NEAREST).view(bool)


@lru_cache(maxsize=8)
def _places(size: int) -> np.ndarray:
    """The (x, y) of each output pixel, from -0.5 at one edge to 0.5 at the other."""
    line = (np.arange(size, dtype=np.float32) + 0.5) / size - 0.5
    return np.dstack(np.meshgrid(line, line))


@lru_cache(maxsize=8)
def _mirrored_places(size: int) -> np.ndarray:
    """The same with r turned into 2R - r beyond the mirror. It serves every disc and angle."""
    places = _places(size)
    distance = np.maximum(np.linalg.norm(places, axis=2, keepdims=True), MIRROR_SHARE / 2)
    return places * (MIRROR_SHARE / distance - 1)


def _sources(extent: Extent, places: np.ndarray, angle: float) -> np.ndarray:
    (top, left), (height, width) = extent
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    to_frame = [
        [width * cos, -width * sin, left + (width - 1) / 2],
        [height * sin, height * cos, top + (height - 1) / 2],
    ]
    return cv2.transform(places, np.array(to_frame))


def _resample(image: np.ndarray, extent: Extent, places: np.ndarray, angle: float) -> np.ndarray:
    """Smooth as much as the shrinking calls for, then look each pixel up once."""
    while min(extent.scale(len(places))) > 3:
        image = cv2.pyrDown(image)
        (top, left), (height, width) = extent
        extent = Extent((top / 2 + 0.25, left / 2 + 0.25), (height / 2, width / 2))
    down, across = (_SMOOTHING * math.sqrt(max(s * s - 1, 0.01)) for s in extent.scale(len(places)))
    kernel = 2 * round(2 * across) + 1, 2 * round(2 * down) + 1
    image = cv2.GaussianBlur(image, kernel, across, sigmaY=down)
    sources = _sources(extent, places, angle)
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _fill(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Give each pixel outside its mirror image in the nearest edge, or failing that the edge."""
    if not inside.any():
        return image
    _, nearest = cv2.distanceTransformWithLabels(
        (~inside).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    outside = np.nonzero(~inside)
    edge = np.unravel_index(np.flatnonzero(inside)[nearest[outside] - 1], inside.shape)
    mirrored = np.clip(np.multiply(2, edge) - outside, 0, len(inside) - 1)
    image[outside] = image[tuple(np.where(inside[tuple(mirrored)], mirrored, edge))]
    return image
