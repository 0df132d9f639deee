"""Cellvizio .mkt recordings: a run of chunks that hold raw frames and an index."""

import math
import struct
from array import array
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.recording import MAX_FRAMES, Recording, positive_number

_HEADER = struct.Struct(">6s2xHI2x")
_START = b"\n<CSTA"
_END_MARKER_BYTES = 16
_FRAME, _INDEX = 2, 5
_MAX_CHUNKS = 2 * MAX_FRAMES
_MAX_KEY_BYTES = 2**20
_ALLOWED_KEYS = ("width", "height", "framerate", "fovx", "patient_id")
_KNOWN_WIDTHS = (576, 512, 448)


@dataclass
class _Chunks:
    offsets: array = field(default_factory=lambda: array("q"))  # of the frames
    sizes: array = field(default_factory=lambda: array("q"))
    index: tuple[int, int] | None = None  # offset and size
    lost_bytes: int = 0


class MktRecording(Recording):
    def __init__(self, path: Path) -> None:
        with path.open("rb", buffering=0) as file:
            chunks = _walk(path, file)
            keys = _keys(file, *chunks.index) if chunks.index else {}
        size = Counter(chunks.sizes).most_common(1)[0][0] if chunks.sizes else 0
        if size == 0 or size % 2:
            raise EndosccError(f"Cannot read {path}: it holds no complete frame.")
        self._offsets = np.array(chunks.offsets)[np.array(chunks.sizes) == size]
        stated = _stated_shape(keys, size // 2)
        shape = stated or _squarest_shape(size // 2)
        super().__init__(path, len(self._offsets), shape, np.dtype(np.int16))

        self.patient_id = keys.get("patient_id") or None
        if rate := positive_number(keys.get("framerate")):
            self.timestamps = np.arange(len(self)) / rate
        if microns := positive_number(keys.get("fovx")):
            self.microns_per_pixel = microns / shape[1]
        if chunks.lost_bytes:
            self.warn(
                f"is cut short or damaged after {len(self):,} whole frames; "
                f"its last {chunks.lost_bytes:,} bytes are lost."
            )
        if not stated:
            self.warn(
                f"has no usable index, so its frames are taken to be {shape[1]}×{shape[0]}.",
                damaged=False,
            )
        if odd := len(chunks.sizes) - len(self):
            self.warn(f"has {odd:,} frames of another size, which are left out.")

    def _read(self, index: int) -> np.ndarray:
        count, offset = math.prod(self.frame_shape), int(self._offsets[index])
        return np.fromfile(self.path, "<i2", count, offset=offset).reshape(self.frame_shape)


def _walk(path: Path, file: BinaryIO) -> _Chunks:
    chunks, position, end = _Chunks(), 0, path.stat().st_size
    for _ in range(_MAX_CHUNKS):
        file.seek(position)
        start, kind, size = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
        payload = position + _HEADER.size
        if start != _START or payload + size > end:
            chunks.lost_bytes = max(0, end - position)
            return chunks
        if kind == _FRAME:
            chunks.offsets.append(payload)
            chunks.sizes.append(size)
        elif kind == _INDEX:
            chunks.index = payload, size
        position = payload + size + _END_MARKER_BYTES
    raise EndosccError(f"Cannot read {path}: it has more than {_MAX_CHUNKS:,} chunks.")


def _keys(file: BinaryIO, offset: int, size: int) -> dict[str, str]:
    file.seek(offset)
    table_bytes = 4 + 12 * int.from_bytes(file.read(4), "little")
    file.seek(offset + min(table_bytes, size))
    text = file.read(max(0, min(size - table_bytes, _MAX_KEY_BYTES))).replace(b"\0", b"")
    pairs = (line.partition("=") for line in text.decode(errors="backslashreplace").splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs if key.strip() in _ALLOWED_KEYS}


def _stated_shape(keys: dict[str, str], pixels: int) -> tuple[int, int] | None:
    height, width = (int(positive_number(keys.get(key)) or 0) for key in ("height", "width"))
    return (height, width) if height * width == pixels else None


def _squarest_shape(pixels: int) -> tuple[int, int]:
    short = next(side for side in range(math.isqrt(pixels), 0, -1) if pixels % side == 0)
    long = pixels // short
    return (long, short) if short in _KNOWN_WIDTHS else (short, long)
