"""From a frame as it was read to the 8-bit image and field of view that every method sees."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.field import UNLIT, cle_field, lit_area
from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.imaging.intensity import compress, to_eight_bit

Modality = Literal["nbi", "cle"]

_GREY_TOLERANCE = 5  # video codecs tint grey a little
_COLOURED_SHARE = 0.3  # a coloured logo does not make a frame NBI


@dataclass(frozen=True, eq=False)
class Prepared:
    """Treat the arrays as read-only: they may be shared with the frame or with a cache."""

    image: np.ndarray  # uint8: (H, W) for CLE, zero outside the field; (H, W, 3) for NBI
    field: np.ndarray  # bool (H, W), all False when the frame has no field of view
    disc: Disc | None = None

    def crop(self, box: Box) -> "Prepared":
        return Prepared(self.image[box.slices].copy(), self.field[box.slices].copy())


def check_modality(name: str | None) -> None:
    if name not in (None, *get_args(Modality)):
        raise EndosccError(f"Unknown modality '{name}'. Use {' or '.join(get_args(Modality))}.")


def modality_of(image: np.ndarray) -> Modality:
    """Grey images are CLE, also when stored as RGB; colour images are NBI."""
    if image.ndim == 2:
        return "cle"
    step = max(1, min(image.shape[:2]) // 32)
    red, green, blue = to_eight_bit(image[::step, ::step]).astype(np.int16).transpose(2, 0, 1)
    coloured = np.count_nonzero(abs(red - green) + abs(green - blue) > _GREY_TOLERANCE)
    return "nbi" if coloured > _COLOURED_SHARE * np.count_nonzero(green > UNLIT) else "cle"


def shows_colour(image: np.ndarray, modality: Modality) -> bool:
    """Whether the tissue is in colour. For CLE only the middle counts, not the disc's surround."""
    top, left = (3 * side // 8 if modality == "cle" else 0 for side in image.shape[:2])
    return modality_of(image[top : len(image) - top, left : image.shape[1] - left]) == "nbi"


def prepare_frame(frame: np.ndarray, modality: Modality, disc: Disc | None = None) -> Prepared:
    """Prepare a whole frame. `disc` is the user's correction of the field of view."""
    if modality == "nbi":
        image = as_rgb(frame)
        return Prepared(image, lit_area(image, disc), disc)
    grey = as_grey(frame)
    field, disc = cle_field(grey, disc)
    return Prepared(compress(grey, field), field, disc)


def prepare_patch(image: np.ndarray, modality: Modality) -> Prepared:
    """Prepare a patch that was cut from its frame beforehand."""
    if modality == "nbi":
        rgb = as_rgb(image)
        return Prepared(rgb, lit_area(rgb))
    grey = as_grey(image)
    field = np.full(grey.shape, grey.min() < grey.max())
    return Prepared(grey if grey.dtype == np.uint8 else compress(grey, field), field)


def as_grey(image: np.ndarray) -> np.ndarray:
    """One channel, with the raw values kept. Of a colour image, the green one."""
    image = np.ascontiguousarray(image)
    return image if image.ndim == 2 else cv2.extractChannel(image, 1)


def as_rgb(image: np.ndarray) -> np.ndarray:
    """Three channels of 8 bits."""
    image = np.ascontiguousarray(to_eight_bit(image))
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
