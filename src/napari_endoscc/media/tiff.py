"""TIFF images and stacks. The tags, never the shape, say what is colour and what is time."""

import logging
import math
import threading
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.orientation import Orientation
from napari_endoscc.media.recording import (
    Recording,
    check_limits,
    frame_dtype,
    positive_number,
)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # we word our own warnings

_MICRON_UNITS = ("um", "µm", "\\u00B5m", "micron", "microns")


class TiffRecording(Recording):
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        with tifffile.TiffFile(path) as self._tiff:
            page = self._tiff.pages.first
            check_limits(path, 1, (page.imagelength, page.imagewidth))
            self._colour = _is_colour(path, page)
            self._orientation = Orientation.from_exif(page.tags.valueof("Orientation", 1))
            imagej = self._tiff.imagej_metadata or {}
            if imagej.get("channels", 1) not in (1, imagej.get("images", 1)):
                raise EndosccError(f"Cannot read {path}: split its channels into separate stacks.")
            declared = _declared_frames(self._tiff)
            # Large or cut stacks may list one page and run on from its pixels.
            self._one_block = declared > len(self._tiff.pages) == 1 and page.is_final
            self._pages = (
                _block_frames(self._tiff, declared) if self._one_block else _pages(self._tiff)
            )
            cut = len(self._pages) < declared or (not self._one_block and _is_cut(self._tiff))
            palette = page.photometric == PHOTOMETRIC.PALETTE
            super().__init__(
                path,
                len(self._pages),
                self._orientation.shape(page.imagelength, page.imagewidth, self._colour),
                np.dtype(np.uint8) if palette else frame_dtype(path, np.dtype(page.dtype)),
            )
            self.microns_per_pixel = _microns_per_pixel(page, imagej)
        if interval := positive_number(imagej.get("finterval")):
            self.timestamps = np.arange(len(self)) * interval
        if cut:
            self.warn_cut_short(declared)

    def _read(self, index: int) -> np.ndarray:
        with self._lock, self._tiff.filehandle as file:
            file.open()
            if self._one_block:
                page: Any = self._tiff.pages.first
                file.seek(page.dataoffsets[0] + index * page.nbytes)
                stored = np.dtype(page.dtype).newbyteorder(self._tiff.byteorder)
                pixels = file.read_array(stored, page.size)
            else:
                page = self._tiff.pages.get(self._pages[index])
                if not _matches(page, self._tiff.pages.first):
                    raise EndosccError(f"Page {index} of {self.path} differs in size or type.")
                pixels = page.asarray()
            frame = self._as_frame(page, pixels)
        return self._orientation.apply(frame.astype(self.dtype, copy=False))

    def _as_frame(self, page: Any, pixels: np.ndarray) -> np.ndarray:
        planes = pixels.reshape(page.shaped)[:, 0]
        samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
        if page.photometric == PHOTOMETRIC.PALETTE:
            colours = page.colormap.T
            return (colours >> 8 if colours.max() > 255 else colours)[samples[..., 0].astype(int)]
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            return ~samples[..., 0] & (2**page.bitspersample - 1)
        return samples[..., :3] if self._colour else samples[..., 0]


def _is_colour(path: Path, page: Any) -> bool:
    kind = page.photometric
    grey = kind in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE) and page.samplesperpixel <= 2
    jpeg = kind == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG  # decodes to RGB
    colour = (kind in (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE) or jpeg) and page.samplesperpixel <= 4
    if page.imagedepth > 1 or not (grey or colour):
        raise EndosccError(f"Cannot read {path}: its pages are neither grey nor RGB images.")
    return colour


def _declared_frames(tiff: Any) -> int:
    if tiff.is_imagej:
        return int(tiff.imagej_metadata.get("images", 1))
    page = tiff.pages.first
    if description := page.shaped_description:
        shape = tifffile.tifffile.shaped_description_metadata(description)["shape"]
        return math.prod(shape) // page.size
    return 1


def _block_frames(tiff: Any, declared: int) -> range:
    page = tiff.pages.first
    return range(min(declared, (tiff.filehandle.size - page.dataoffsets[0]) // page.nbytes))


def _pages(tiff: Any) -> range | list[int]:
    """The whole pages, without thumbnails. Only a stack that has thumbnails is read through."""
    count = len(tiff.pages)
    while count and not _is_whole(tiff, count - 1):
        count -= 1
    if not any(tiff.pages.get(index).is_reduced for index in {1, count - 1} if 0 < index < count):
        return range(count)
    return [index for index in range(count) if not tiff.pages.get(index).is_reduced]


def _is_whole(tiff: Any, index: int) -> bool:
    try:
        page = tiff.pages.get(index)
    except tifffile.TiffFileError:
        return False
    ends = [sum(strip) for strip in zip(page.dataoffsets, page.databytecounts, strict=False)]
    return bool(ends) and max(ends) <= tiff.filehandle.size


def _is_cut(tiff: Any) -> bool:
    """Whether the last page lacks its pixels, or points to a page that is not there."""
    if not _is_whole(tiff, len(tiff.pages) - 1):
        return True
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def _matches(page: Any, first: Any) -> bool:
    return (page.shaped, page.dtype) == (first.shaped, first.dtype)


def _microns_per_pixel(page: Any, imagej: dict[str, Any]) -> float | None:
    """Dots per inch are a printing default, not a scale, so they are passed over."""
    metric = {RESUNIT.CENTIMETER: 1e4, RESUNIT.MILLIMETER: 1e3, RESUNIT.MICROMETER: 1.0}
    unit = 1.0 if imagej.get("unit") in _MICRON_UNITS else metric.get(page.resolutionunit)
    density = positive_number(page.resolution[0])
    return unit / density if unit and density else None
