"""DICOM: single frames, multi-frame files and embedded video. Few tags leave the file."""

import io
import struct
import warnings
from bisect import bisect_left, bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array
from pydicom.uid import UID, MPEGTransferSyntaxes

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.recording import (
    Recording,
    check_limits,
    frame_dtype,
    positive_number,
)
from napari_endoscc.media.video import VideoRecording

# Its warnings quote the values of tags, which may be names.
warnings.filterwarnings("ignore", module="pydicom")

_ITEM = struct.Struct("<4sI")
_ITEM_TAG = b"\xfe\xff\x00\xe0"
_PIXEL_DATA_HEADER_BYTES = 12
_IMAGE_GROUP = 0x0028  # the tags that describe pixels


def open_dicom(path: Path) -> Recording:
    with path.open("rb") as file:
        tags = dcmread(file, stop_before_pixels=True)
        if "Rows" not in tags:
            raise EndosccError(f"Cannot read {path}: this DICOM file holds no image.")
        recording: Recording
        if tags.file_meta.TransferSyntaxUID in MPEGTransferSyntaxes:
            spans = _fragments(file, path.stat().st_size)
            recording = VideoRecording(path, lambda: _JoinedSpans(path, spans))
        else:
            recording = _DicomFrames(path, tags)
    recording.patient_id = str(tags.get("PatientID") or tags.get("PatientName") or "") or None
    recording.microns_per_pixel = _microns_per_pixel(tags)
    return recording


class _DicomFrames(Recording):
    def __init__(self, path: Path, tags: Dataset) -> None:
        declared = int(tags.get("NumberOfFrames") or 1)
        check_limits(path, declared, (tags.Rows, tags.Columns))
        _check_decoder(path, tags.file_meta.TransferSyntaxUID)
        self.path, self._tags = path, tags.group_dataset(_IMAGE_GROUP)
        self._deflated = tags.file_meta.TransferSyntaxUID.is_deflated
        first = self._read(0)
        count = declared
        if declared > 1 and self._is_lost(declared - 1):
            count = bisect_left(range(declared), True, key=self._is_lost)
        super().__init__(path, count, first.shape, first.dtype)
        self.timestamps = _timestamps(tags, count)
        if count < declared:
            self.warn_cut_short(declared)

    def _read(self, index: int) -> np.ndarray:
        pixels = pixel_array(
            dcmread(self.path) if self._deflated else self.path, index=index
        )  # as RGB
        kind = self._tags.PhotometricInterpretation
        if kind == "PALETTE COLOR":
            colours = apply_color_lut(pixels, self._tags)[..., :3]
            pixels = (colours >> 8 * (colours.itemsize - 1)).astype(np.uint8)
        elif kind == "MONOCHROME1":  # white is lowest
            signed = pixels.dtype.kind == "i"
            pixels = ~pixels if signed else (2**self._tags.BitsStored - 1) - pixels
        return np.array(pixels, frame_dtype(self.path, pixels.dtype), order="C")

    def _is_lost(self, index: int) -> bool:
        try:
            self._read(index)
        except (ValueError, RuntimeError, EOFError, struct.error):
            return True
        return False


def _check_decoder(path: Path, syntax: UID) -> None:
    try:
        available = get_decoder(syntax).is_available
    except NotImplementedError:
        available = False
    if not available:
        raise EndosccError(
            f"Cannot read {path}: its transfer syntax, {syntax.name}, is not supported. "
            "Export it uncompressed."
        )


def _timestamps(tags: Dataset, count: int) -> np.ndarray | None:
    gaps = np.array(tags.get("FrameTimeVector") or [], dtype=float, ndmin=1)
    if len(gaps) >= count:
        return (np.cumsum(gaps[:count]) - gaps[0]) / 1000
    gap = positive_number(tags.get("FrameTime"))
    return np.arange(count) * gap / 1000 if gap else None


def _microns_per_pixel(tags: Dataset) -> float | None:
    millimetres = np.array(tags.get("PixelSpacing") or [], dtype=float, ndmin=1)
    square = len(millimetres) == 2 and np.ptp(millimetres) <= 0.01 * millimetres[1]
    return positive_number(1000 * millimetres[1]) if square else None


def _fragments(file: BinaryIO, end: int) -> list[tuple[int, int]]:
    """The offset and length of each piece of the stream, up to where the file ends."""
    file.seek(_PIXEL_DATA_HEADER_BYTES, io.SEEK_CUR)
    spans = []
    while (item := _ITEM.unpack(file.read(_ITEM.size).ljust(_ITEM.size)))[0] == _ITEM_TAG:
        spans.append((file.tell(), min(item[1], end - file.tell())))
        file.seek(item[1], io.SEEK_CUR)
    return spans[1:]  # the first item is a table of offsets


class _JoinedSpans(io.RawIOBase):
    """Pieces of a file, read as one stream without copying them to memory or disk."""

    def __init__(self, path: Path, spans: list[tuple[int, int]]) -> None:
        self._path, self._spans = path, spans
        self._starts = [0, *accumulate(length for _, length in spans)]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._starts[-1])[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        piece = bisect_right(self._starts, self._position) - 1
        if piece == len(self._spans):
            return 0
        with self._path.open("rb") as file:
            file.seek(self._spans[piece][0] + self._position - self._starts[piece])
            count = file.readinto(memoryview(buffer)[: self._starts[piece + 1] - self._position])
        self._position += count
        return count
