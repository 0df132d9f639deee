"""Video, in which frame n is the same however it is reached."""

import threading
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.orientation import Orientation
from napari_endoscc.media.recording import Recording, check_limits, reading
from napari_endoscc.media.video_order import FrameOrder, is_cut_short
from napari_endoscc.media.video_packets import REORDER, Packets, Source


class VideoRecording(Recording):
    """Frames come upright, with square pixels and without the combs of interlace."""

    def __init__(self, path: Path, source: Source | None = None) -> None:
        self._lock = threading.Lock()
        self._source = source or (lambda: f"file:{path}")
        self._packets = Packets(path, self._source)
        self._order = FrameOrder(self._packets)
        check_limits(path, self._order.count, (1, 1))
        self._frames = _numbered(self._packets, self._order, 0)
        self._current = next(self._frames)
        self._picture = _Picture(self._current[1], self._packets.stream.sample_aspect_ratio)
        super().__init__(path, self._order.count, self._picture.shape, self._picture.dtype)
        if is_cut_short(self._packets):
            self.warn_cut_short(self._packets.stream.frames)
        if self._order.lost:
            self.warn("has frames that do not decode, which are left out of its numbering.")
        if self._picture.interlaced:
            self.warn("is interlaced. Each frame is rebuilt from its upper field.", damaged=False)

    @cached_property
    def timestamps(self) -> np.ndarray | None:  # type: ignore[override]
        """The first use may read the whole file, though it decodes nothing."""
        packets = self._packets
        with reading(self.path):
            if packets.indexed:
                packets = Packets(self.path, self._source, use_index=False)
            return self._order.times(packets.table)

    def _read(self, index: int) -> np.ndarray:
        with self._lock:
            self._go_to(index)
            number, frame = self._current
            if number > index and not any("stands in" in warning for warning in self.warnings):
                self.warn(f"has frames that do not decode, such as {index}; the next stands in.")
            return self._picture.convert(frame)

    def _go_to(self, index: int) -> None:
        at, keys, before = self._current[0], self._packets.keys, self._order.shown_before
        if index not in (at, at + 1):
            keys = keys[before[keys] <= index]
            if index < at or before[keys[-1]] > at:
                self._restart(keys[1:], index)
        while self._current[0] < index:
            self._current = next(self._frames, (len(self), self._current[1]))
        if self._current[0] == len(self):
            raise EndosccError(f"Cannot read {self.path}: frame {index} is damaged.")

    def _restart(self, keys: np.ndarray, index: int) -> None:
        """From the last of `keys` that is a true one, as some files mark others so too."""
        for key in keys[::-1][:3]:
            self._frames = _numbered(self._packets, self._order, key)
            first = next((at for at in islice(self._frames, REORDER) if at[1].pts == key), None)
            if first and first[0] <= index and first[1].pict_type == PictureType.I:
                self._current = first
                return
        self._frames = _numbered(self._packets, self._order, 0)
        self._current = next(self._frames)


def _numbered(packets: Packets, order: FrameOrder, key: int) -> Iterator[tuple[int, av.VideoFrame]]:
    """Not a method: with no cycle of references, dropping a recording closes its file."""
    for frame in packets.decode(key):
        if frame.pts is not None and (number := order.frame_of(frame.pts)) >= 0:
            yield number, frame


class _Picture:
    """How decoded frames become arrays, as settled by the first."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float | None) -> None:
        grey = first.format.name.startswith("gray")
        deep = grey and first.format.components[0].bits > 8
        self._format = "gray16le" if deep else "gray" if grey else "rgb24"
        self._stored = first.width, first.height
        self._shown = round(first.width * float(pixel_aspect or 1)), first.height
        self._orientation = Orientation()
        if (matrix := first.side_data.get("DISPLAYMATRIX")) is not None:
            values = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
            self._orientation = Orientation.from_matrix(*values.tolist())
        self._reformatter = VideoReformatter()
        self.interlaced = bool(first.interlaced_frame)
        self.shape = self._orientation.shape(self._shown[1], self._shown[0], colour=not grey)
        self.dtype = np.dtype(np.uint16 if deep else np.uint8)

    def convert(self, frame: av.VideoFrame) -> np.ndarray:
        converted = self._reformatter.reformat(frame, *self._stored, self._format)
        pixels = converted.to_ndarray()
        if converted is frame:  # the decoder may still refer to these pixels
            pixels = pixels.copy()
        if self.interlaced:
            _fill_from_upper_field(pixels)
        if self._shown != self._stored:
            pixels = cv2.resize(pixels, self._shown, interpolation=cv2.INTER_CUBIC)
        return self._orientation.apply(pixels)


def _fill_from_upper_field(pixels: np.ndarray) -> None:
    """Uses no other frame, so the result does not depend on the way there."""
    upper, lower = pixels[::2], pixels[1::2]
    lower[-1:] = upper[-1:]
    lower[: len(upper) - 1] = cv2.addWeighted(upper[:-1], 0.5, upper[1:], 0.5, 0)
