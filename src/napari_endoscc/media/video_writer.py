"""Streaming RGB frames to an MP4 file that carries no metadata."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from napari_endoscc.files import atomic_path

_TICK = Fraction(1, 90_000)
_RATE = 25  # frames a second, where the source keeps no time
_BT601 = 6  # FFmpeg's number for the matrix that OpenCV converts with


@contextmanager
def video_writer(
    path: Path, timestamps: np.ndarray | None = None
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a uint8 RGB frame. The file appears once it is complete."""
    with (
        atomic_path(path) as partial,
        partial.open("wb") as file,
        av.open(file, "w", "mp4", container_options={"fflags": "+bitexact"}) as container,
    ):
        encoder = _Encoder(container, timestamps)
        yield encoder.write
        container.mux(encoder.stream.encode())


class _Encoder:
    def __init__(self, container: Any, timestamps: np.ndarray | None) -> None:
        options = {"preset": "ultrafast", "crf": "20"}
        self.stream = container.add_stream("libx264", _RATE, options=options)
        self.stream.codec_context.time_base = _TICK
        self.stream.codec_context.colorspace = _BT601
        self._container = container
        self._timestamps = timestamps
        self._count = 0
        self._tick = -1

    def write(self, rgb: np.ndarray) -> None:
        height, width = rgb.shape[:2]
        if height % 2 or width % 2:  # H.264 needs even sides
            rgb = cv2.copyMakeBorder(rgb, 0, height % 2, 0, width % 2, cv2.BORDER_CONSTANT)
        if self._count == 0:
            codec = self.stream.codec_context
            codec.height, codec.width = rgb.shape[:2]
        planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        time = self._count / _RATE if self._timestamps is None else self._timestamps[self._count]
        self._tick = max(round(time / _TICK), self._tick + 1)
        frame.pts, frame.time_base = self._tick, _TICK
        self._container.mux(self.stream.encode(frame))
        self._count += 1
