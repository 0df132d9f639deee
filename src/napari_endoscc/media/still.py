"""PNG, JPEG, BMP and WebP images."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.orientation import Orientation
from napari_endoscc.media.recording import MAX_SIDE, Recording

_FORMATS = ("PNG", "JPEG", "BMP", "WEBP")
_GREY_MODES = ("1", "L", "LA", "I;16")


class Still(Recording):
    """One image, upright, with its palette applied and its alpha dropped."""

    def __init__(self, path: Path) -> None:
        with _open(path) as image:
            stored_mode = str(image.tile[0].args) if image.format == "PNG" else ""
            self._colour = image.mode not in _GREY_MODES and stored_mode != "LA;16B"
            self._orientation = _orientation(image)
            shape = self._orientation.shape(image.height, image.width, self._colour)
        super().__init__(path, 1, shape, np.dtype(np.uint16 if ";16" in stored_mode else np.uint8))

    def _read(self, index: int) -> np.ndarray:
        pixels = self._read_16_bit() if self.dtype == np.uint16 else self._read_8_bit()
        return self._orientation.apply(pixels)

    def _read_8_bit(self) -> np.ndarray:
        mode = "RGB" if self._colour else "L"
        with _open(self.path) as image:
            image.info.pop("transparency", None)
            return np.array(image if image.mode == mode else image.convert(mode))

    def _read_16_bit(self) -> np.ndarray:
        """Pillow cuts 16-bit colour down to 8 bits; OpenCV keeps it."""
        import cv2

        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        flags |= cv2.IMREAD_COLOR if self._colour else cv2.IMREAD_GRAYSCALE
        pixels = cv2.imdecode(np.fromfile(self.path, np.uint8), flags)
        if pixels is None:
            raise ValueError("the PNG data do not decode")
        return pixels[..., ::-1] if self._colour else pixels


def _open(path: Path) -> ImageFile.ImageFile:
    try:
        return Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise EndosccError(
            f"Cannot read {path}: it is too large. The limit is {MAX_SIDE} pixels a side."
        ) from error


def _orientation(image: Image.Image) -> Orientation:
    # Asking a PNG for EXIF that is not in its header would decode the whole image.
    if image.format == "PNG" and "exif" not in image.info:
        return Orientation()
    return Orientation.from_exif(image.getexif().get(ExifTags.Base.Orientation, 1))
