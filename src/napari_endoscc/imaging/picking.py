"""Choosing the frames of a recording that are most worth labelling."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.imaging.quality import FrameQuality, measure_frame
from napari_endoscc.progress import Progress

_MAX_LOOKED_AT = 400
_THUMBNAIL = 16
_LEAST_MERIT = 0.75  # as a share of the merit of the recording's better frames
_SAME_VIEW = 2.0  # grey levels between thumbnails


def pick_frames(
    read: Callable[[int], tuple[np.ndarray, Prepared]],
    candidates: Sequence[int],
    count: int,
    progress: Progress | None = None,
) -> list[int]:
    """Up to `count` sharp, well-lit frames that differ from each other, in order.

    `read` gives a frame and its prepared form. A flagged frame, or a second frame of one view, is
    never picked, so there may be fewer. Of a long recording, an even sample is looked at.
    """
    looked_at = candidates[:: 1 + len(candidates) // _MAX_LOOKED_AT]
    usable, merits, thumbnails = [], [], []
    for index in (progress or Progress()).track(looked_at, "Looking at frames", len(looked_at)):
        frame, prepared = read(index)
        quality = measure_frame(frame, prepared)
        if not quality.flags:
            usable.append(index)
            merits.append(_merit(quality))
            thumbnails.append(_thumbnail(prepared))
    if not usable:
        return []
    return sorted(usable[n] for n in _spread(np.array(merits), np.array(thumbnails), count))


def _merit(quality: FrameQuality) -> float:
    if quality.sharpness is not None:
        return quality.sharpness * (1 - (quality.saturated or 0))
    return (1 - (quality.streaks or 0)) / (1 + (quality.noise or 0))


def _thumbnail(prepared: Prepared) -> np.ndarray:
    size = (_THUMBNAIL, _THUMBNAIL)
    small = cv2.resize(prepared.image, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    # Without this, the darkest and the brightest frames would seem the most varied.
    return np.resize(small * (128 / max(small.mean(), 1)), 3 * _THUMBNAIL**2)


def _spread(merits: np.ndarray, thumbnails: np.ndarray, count: int) -> list[int]:
    """Start with the best, then take in turn the good frame least like those already taken."""
    good = merits >= _LEAST_MERIT * np.percentile(merits, 75)
    distance = np.full(len(merits), 255.0)
    picked: list[int] = []
    while len(picked) < count and (new := distance > _SAME_VIEW).any():
        pool = new & good if (new & good).any() else new
        best = int(np.argmax(pool * merits * distance))
        picked.append(best)
        distance = np.minimum(distance, np.abs(thumbnails - thumbnails[best]).mean(axis=1))
    return picked
