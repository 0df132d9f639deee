"""PNG, JPEG, BMP and WebP images."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.recording import MAX_SIDE, Recording

_FORMATS = ("PNG", "JPEG", "BMP", "WEBP")
_GREY_MODES = ("1", "L", "LA", "I;16")
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


class Still(Recording):
    """One image, upright, with its palette applied and its alpha dropped."""

    def __init__(self, path: Path) -> None:
        with _open(path) as image:
            width, height = image.size
            if _orientation(image) in _SIDEWAYS:
                width, height = height, width
            deep = image.format == "PNG" and ";16" in str(image.tile[0].args)
            grey = image.mode in _GREY_MODES or str(image.tile and image.tile[0].args) == "LA;16B"
        shape = (height, width) if grey else (height, width, 3)
        super().__init__(path, 1, shape, np.dtype(np.uint16 if deep else np.uint8))

    def _read(self, index: int) -> np.ndarray:
        grey = len(self.frame_shape) == 2
        if self.dtype == np.uint16:
            return _read_16_bit(self.path, grey)
        with _open(self.path) as image:
            if _orientation(image) != 1:
                ImageOps.exif_transpose(image, in_place=True)
            mode = "L" if grey else "RGB"
            image.info.pop("transparency", None)
            return np.array(image if image.mode == mode else image.convert(mode))


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise EndosccError(
            f"Cannot read {path}: it is too large. The limit is {MAX_SIDE} pixels a side."
        ) from error


def _orientation(image: Image.Image) -> int:
    # Asking a PNG for EXIF that is not in its header would decode the whole image.
    if image.format == "PNG" and "exif" not in image.info:
        return 1
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _read_16_bit(path: Path, grey: bool) -> np.ndarray:
    """Pillow cuts 16-bit colour down to 8 bits; OpenCV keeps it."""
    import cv2

    channels = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | channels)
    if pixels is None:
        raise ValueError("the PNG data do not decode")
    return pixels if grey else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
