"""Where on a frame a patch is worth having: inside the field, clear of glare and of others."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.imaging.prepare import Modality, prepare_frame
from napari_endoscc.study.consensus import overlap

GLARE_SHARE = 0.03
OUTSIDE_SHARE = 0.02
ROW_OFFSETS = 10


@dataclass(frozen=True)
class Ground:
    """Masks of one frame."""

    outside: np.ndarray
    glare: np.ndarray

    @classmethod
    def of(cls, frame: np.ndarray, modality: Modality, disc: Disc | None = None) -> "Ground":
        from napari_endoscc.imaging.speculars import specular_mask  # numba is slow to import

        prepared = prepare_frame(frame, modality, disc)
        return cls(~prepared.field, specular_mask(prepared.image))

    def faults(self, box: Box) -> list[str]:
        limits = {
            "leaves the field": (self.outside, OUTSIDE_SHARE),
            "glare": (self.glare, GLARE_SHARE),
        }
        return [name for name, (mask, most) in limits.items() if mask[box.slices].mean() > most]

    def fill(
        self, outline: Sequence[tuple[float, float]], size: int, taken: Sequence[Box]
    ) -> list[Box]:
        """Rows of faultless patches inside an outline of (y, x) points, as many as will fit."""
        inside = np.zeros(self.outside.shape, np.uint8)
        cv2.fillPoly(inside, [np.rint(outline).astype(np.int32)[:, ::-1].copy()], 1)
        for box in taken:
            inside[box.slices] = 0
        allowed = (
            (_shares(inside, size) == 1)
            & (_shares(self.outside, size) <= OUTSIDE_SHARE)
            & (_shares(self.glare, size) <= GLARE_SHARE)
        )
        rows = np.flatnonzero(allowed.any(axis=1)).tolist()
        starts = rows[: size : max(size // ROW_OFFSETS, 1)]
        return max((_pack(allowed, rows, start, size) for start in starts), key=len, default=[])


def overlaps(box: Box, others: Sequence[Box]) -> bool:
    return any(overlap(box, other) > 0 for other in others)


def _shares(mask: np.ndarray, size: int) -> np.ndarray:
    """The mask's mean in the patch at each top-left pixel."""
    sums = cv2.integral(mask.astype(np.uint8))
    inner = sums[size:, size:] - sums[size:, :-size] - sums[:-size, size:] + sums[:-size, :-size]
    return inner / size**2


def _pack(allowed: np.ndarray, rows: list[int], start: int, size: int) -> list[Box]:
    return [
        Box(x, y, size)
        for y in _spaced([row for row in rows if row >= start], size)
        for x in _spaced(np.flatnonzero(allowed[y]).tolist(), size)
    ]


def _spaced(positions: list[int], gap: int) -> list[int]:
    kept: list[int] = []
    for position in positions:
        if not kept or position >= kept[-1] + gap:
            kept.append(position)
    return kept
