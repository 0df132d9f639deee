"""A file, or a run of stills, seen as a lazy sequence of frames."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from napari_endoscc.errors import EndosccError

MAX_SIDE = 8192
MAX_FRAMES = 1_000_000


class Recording(ABC):
    """Frames are (H, W) grey or (H, W, 3) RGB, as uint8, uint16 or int16, and are the caller's own.

    Safe to share between threads. Only video holds its file open, until it is dropped.
    """

    timestamps: np.ndarray | None = None  # seconds since the first frame
    microns_per_pixel: float | None = None
    patient_id: str | None = None  # as the file has it, so it may be a name
    warnings: tuple[str, ...] = ()
    damage: tuple[str, ...] = ()  # the warnings that mean frames were lost or guessed

    def __init__(
        self, path: Path, count: int, frame_shape: tuple[int, ...], dtype: np.dtype
    ) -> None:
        check_limits(path, count, frame_shape)
        self.path = path
        self.frame_shape = frame_shape
        self.dtype = dtype
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> np.ndarray:
        index = operator.index(index)
        if not -self._count <= index < self._count:
            raise IndexError(f"{self.path} has no frame {index}")
        with reading(self.path):
            return self._read(index % self._count)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(self._count))

    def locate(self, index: int) -> tuple[Path, int]:
        """The file that holds a frame, and the frame's number in that file."""
        return self.path, index

    def warn(self, predicate: str, *, damaged: bool = True) -> None:
        self.warnings += (f"{self.path} {predicate}",)
        if damaged:
            self.damage += self.warnings[-1:]

    def warn_cut_short(self, declared: int) -> None:
        of = f" of {declared:,}" if declared > self._count else ""
        self.warn(f"is cut short: {self._count:,}{of} frames can be read.")

    @abstractmethod
    def _read(self, index: int) -> np.ndarray: ...


def check_limits(path: Path, count: int, frame_shape: tuple[int, ...]) -> None:
    height, width = frame_shape[:2]
    if min(count, height, width) < 1:
        raise EndosccError(f"Cannot read {path}: it holds no complete frame.")
    if max(height, width) > MAX_SIDE:
        raise EndosccError(
            f"Cannot read {path}: its frames are {width}×{height} pixels, "
            f"and the limit is {MAX_SIDE} a side."
        )
    if count > MAX_FRAMES:
        raise EndosccError(f"Cannot read {path}: it has more than {MAX_FRAMES:,} frames.")


def frame_dtype(path: Path, stored: np.dtype) -> np.dtype:
    """The frame type that holds a file's stored values exactly."""
    for dtype in (np.uint8, np.uint16, np.int16):
        if np.can_cast(stored, dtype):
            return np.dtype(dtype)
    raise EndosccError(
        f"Cannot read {path}: its pixels are {stored.name}. Save it with 8 or 16 bits a channel."
    )


def positive_number(value: Any) -> float | None:
    """A rate or a scale from a file's metadata, or None if it makes no sense."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if 1e-9 < number < 1e9 else None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """The boundary with the decoders, which meet a damaged file with exceptions of every kind."""
    try:
        yield
    except EndosccError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise EndosccError(f"Cannot read {path}: {error.strerror}.") from error
        detail = str(error).partition("\n")[0] or type(error).__name__
        raise EndosccError(f"Cannot read {path}: it is damaged or cut short ({detail}).") from error
