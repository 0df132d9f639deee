"""A recording as an array that napari can slice one frame at a time."""

import hashlib
import math
from collections.abc import Callable, Hashable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.notifications import show_warning

from napari_endoscc.cache import BoundedCache
from napari_endoscc.errors import EndosccError
from napari_endoscc.media.opening import read_frame
from napari_endoscc.media.recording import Recording

CACHE_BYTES = 96 << 20


class _Decoded:
    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = np.ascontiguousarray(pixels)
        self.pixels.flags.writeable = False

    @cached_property
    def digest(self) -> Hashable:
        return self.pixels.shape, self.pixels.dtype, hashlib.sha256(self.pixels.data).digest()


class Frames:
    """Keeps recent frames, so that one read ahead by a worker is not decoded again to be shown."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.name = recording.path.name
        self.shape = (len(recording), *recording.frame_shape)
        self.dtype = recording.dtype
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.on_error: Callable[[str], None] = show_warning
        self._recent: BoundedCache[_Decoded] = BoundedCache(CACHE_BYTES)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(self._stills) or (self.recording.path,)

    def read(self, index: int) -> np.ndarray:
        """A frame's pixels, read-only and without the padding that a folder of stills may get."""
        return self._decoded(index).pixels

    def digest(self, index: int) -> Hashable:
        """Equal for frames with the same content."""
        return self._decoded(index).digest

    def is_at_hand(self, index: int) -> bool:
        return self._recent.get(index) is not None

    def index_of(self, path: Path, frame: int) -> int | None:
        """Where a file's frame comes in this sequence, if it does."""
        if path == self.recording.path:
            return frame if 0 <= frame < len(self) else None
        return self._stills.get(path)

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) else (key,)
        if isinstance(first, slice):
            stack = np.stack([self._displayed(index) for index in range(len(self))[first]])
            return stack[:, *rest]
        return self._displayed(int(first))[*rest]

    @cached_property
    def _stills(self) -> dict[Path, int]:
        if self.recording.locate(0)[0] == self.recording.path:
            return {}
        return {self.recording.locate(index)[0]: index for index in range(len(self))}

    def _decoded(self, index: int) -> _Decoded:
        decoded = self._recent.get(index)
        if decoded is None:
            path, number = self.recording.locate(index)
            is_whole = path == self.recording.path
            decoded = _Decoded(self.recording[index] if is_whole else read_frame(path, number))
            self._recent.put(index, decoded, decoded.pixels.nbytes)
        return decoded

    def _displayed(self, index: int) -> np.ndarray:
        try:
            pixels = self.read(index)
            fits = (pixels.shape, pixels.dtype) == (self.shape[1:], self.dtype)
            return pixels if fits else self.recording[index]
        except EndosccError as error:
            self.on_error(str(error))
            return np.zeros(self.shape[1:], self.dtype)
