"""Frame by frame measures of quality, and the flags that they raise."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from napari_endoscc.imaging import measures
from napari_endoscc.imaging.extrapolation import extent_of, extrapolate, field_at
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.intensity import percentiles
from napari_endoscc.imaging.prepare import Modality, Prepared, as_grey, prepare_frame

Flag = Literal[
    "no_field", "doubled", "lost_contact", "noisy", "motion", "blurred", "dark", "overexposed"
]

NOISY_RAW_MEDIAN = 100
_NOISY_GRAIN = 0.9
_ONLY_GRAIN = 1.6
_NO_STRUCTURE = 2.5  # grey levels
_STREAKY = 0.45
_COPY = 0.45
_BLURRED = 0.15
_DARK_MEDIAN = 60
_SATURATED_LEVEL = 250
_OVEREXPOSED_SHARE = 0.3

_CLE_SIZE = 192
_NBI_SIZE = 480


@dataclass(frozen=True, slots=True)
class FrameQuality:
    """A measure is None where the frame has no field, or the modality no use for it."""

    median: float | None  # inside the field; for NBI, of the brightest channel
    raw: bool  # whether the median is in the instrument's values, not 8-bit display values
    noise: float | None = None  # CLE: grain over structure
    streaks: float | None = None  # CLE: 0 to 1
    sharpness: float | None = None  # NBI
    saturated: float | None = None  # NBI: a share of the field
    change: float | None = None  # from the frame before: 0 for a copy, about 1 for a new exposure
    flags: tuple[Flag, ...] = ()


def measure_frames(
    frames: Iterable[np.ndarray], modality: Modality, disc: Disc | None = None
) -> Iterator[FrameQuality]:
    """Measure consecutive frames, holding on to none of them."""
    before = None
    for frame in frames:
        prepared = prepare_frame(frame, modality, disc)
        quality = measure_frame(frame, prepared)
        middle = None if quality.median is None else _middle(prepared)
        if before is not None and middle is not None and before.shape == middle.shape:
            change = measures.novelty(before, middle)
            doubled: tuple[Flag, ...] = ("doubled",) if change < _COPY else ()
            quality = replace(quality, change=change, flags=quality.flags + doubled)
        before = middle
        yield quality


def measure_frame(frame: np.ndarray, prepared: Prepared) -> FrameQuality:
    """What can be told from one frame alone."""
    is_cle = prepared.image.ndim == 2
    raw = is_cle and frame.dtype != np.uint8
    if not prepared.field.any():
        return FrameQuality(None, raw, flags=("no_field",))
    return _measure_cle(as_grey(frame), prepared, raw) if is_cle else _measure_nbi(prepared)


def _measure_cle(grey: np.ndarray, prepared: Prepared, raw: bool) -> FrameQuality:
    median = float(percentiles(grey, prepared.field, [50])[0])
    size = int(np.clip(min(extent_of(prepared).sides), 16, _CLE_SIZE))
    image = extrapolate(prepared, size).astype(np.float32)
    inside = _or_all(field_at(prepared, size))
    grain, structure = measures.grain_and_structure(image, inside)
    noise = grain / max(structure, 0.1)
    streaks = measures.streakiness(image, inside)
    lost = noise > _ONLY_GRAIN or structure < _NO_STRUCTURE
    flags = _raised(
        ("lost_contact", lost),
        ("noisy", median < NOISY_RAW_MEDIAN if raw else noise > _NOISY_GRAIN),
        ("motion", streaks > _STREAKY and not lost),
    )
    return FrameQuality(median, raw, noise=noise, streaks=streaks, flags=flags)


def _measure_nbi(prepared: Prepared) -> FrameQuality:
    red, green, blue = cv2.split(prepared.image)
    brightest = np.maximum(np.maximum(red, green), blue)
    median = float(percentiles(brightest, prepared.field, [50])[0])
    clipped = prepared.field & (brightest >= _SATURATED_LEVEL)
    saturated = float(np.count_nonzero(clipped) / np.count_nonzero(prepared.field))

    scale = min(1, _NBI_SIZE / max(green.shape))
    size = [max(1, round(side * scale)) for side in green.shape[::-1]]
    small, field = (
        cv2.resize(layer, size, interpolation=cv2.INTER_AREA)
        for layer in (green, prepared.field.view(np.uint8))
    )
    clear_of_edge = cv2.erode(field, np.ones((21, 21), np.uint8)).view(bool)
    sharpness = measures.edge_sharpness(small.astype(np.float32), _or_all(clear_of_edge))
    flags = _raised(
        ("blurred", sharpness < _BLURRED),
        ("dark", median < _DARK_MEDIAN),
        ("overexposed", saturated > _OVEREXPOSED_SHARE),
    )
    return FrameQuality(median, False, sharpness=sharpness, saturated=saturated, flags=flags)


def _middle(prepared: Prepared) -> np.ndarray:
    """The middle of the field at full resolution, where a running time stamp does not reach."""
    x, y, width, height = cv2.boundingRect(prepared.field.view(np.uint8))
    rows = slice(y + height // 3, y + 2 * height // 3 + 1)
    columns = slice(x + width // 3, x + 2 * width // 3 + 1)
    return as_grey(prepared.image[rows, columns]).astype(np.float32)


def _or_all(inside: np.ndarray) -> np.ndarray:
    return inside if inside.any() else ~inside


def _raised(*tests: tuple[Flag, bool]) -> tuple[Flag, ...]:
    return tuple(flag for flag, raised in tests if raised)
