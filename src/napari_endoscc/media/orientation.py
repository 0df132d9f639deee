"""Turning stored pixels upright."""

from typing import NamedTuple

import numpy as np


class Orientation(NamedTuple):
    """What to do to a stored frame, in this order."""

    transpose: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    @classmethod
    def from_exif(cls, value: int) -> "Orientation":
        return cls(value in (5, 6, 7, 8), value in (3, 4, 7, 8), value in (2, 3, 6, 7))

    @classmethod
    def from_matrix(cls, a: float, b: float, c: float, d: float) -> "Orientation":
        """From a video's display matrix, which shows (x, y) at (ax + cy, bx + dy)."""
        return cls(True, b < 0, c < 0) if abs(b) > abs(a) else cls(False, d < 0, a < 0)

    def shape(self, height: int, width: int, colour: bool) -> tuple[int, ...]:
        size = (width, height) if self.transpose else (height, width)
        return (*size, 3) if colour else size

    def apply(self, frame: np.ndarray) -> np.ndarray:
        frame = frame.swapaxes(0, 1) if self.transpose else frame
        frame = frame[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]
        return np.ascontiguousarray(frame)
