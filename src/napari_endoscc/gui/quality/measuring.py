"""Measuring sequences in a worker, and remembering the results."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_endoscc.cache import BoundedCache
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.imaging.quality import FrameQuality, measure_frames
from napari_endoscc.media.fingerprint import file_state
from napari_endoscc.media.opening import open_recording

CACHE_BYTES = 128 << 20
BYTES_A_FRAME = 250


class Source(NamedTuple):
    """One file of a sequence. `key` is its id in the study, if it is in one."""

    path: Path
    frames: int
    disc: Disc | None = None
    key: str | None = None
    site: str | None = None


Sources = tuple[Source, ...]


def frame_count(sources: Sequence[Source]) -> int:
    return sum(source.frames for source in sources)


class Measurements:
    """Measuring that was interrupted goes on where it stopped. For one worker at a time."""

    def __init__(self) -> None:
        self._cache: BoundedCache[list[FrameQuality]] = BoundedCache(CACHE_BYTES)

    def so_far(self, sources: Sources, modality: Modality) -> list[FrameQuality]:
        """The list to which the caller appends what `remaining` gives."""
        key = modality, *((one.path, file_state(one.path), one.disc) for one in sources)
        qualities = self._cache.get(key)
        if qualities is None:
            qualities = []
            self._cache.put(key, qualities, BYTES_A_FRAME * frame_count(sources))
        return qualities


def remaining(sources: Sources, modality: Modality, done: int) -> Iterator[FrameQuality]:
    """The quality of every frame of a sequence but the first `done`."""
    for disc, group in groupby(sources, key=lambda source: source.disc):
        members = tuple(group)
        if done < frame_count(members):
            again = min(done, 1)  # a doubled frame is told from the one before it
            frames = _frames(members, done - again)
            yield from islice(measure_frames(frames, modality, disc), again, None)
        done = max(0, done - frame_count(members))


def _frames(sources: Sources, skip: int) -> Iterator[np.ndarray]:
    for source in sources:
        if skip < source.frames:
            recording = open_recording(source.path)  # sharing a decoder would make the viewer seek
            yield from (recording[index] for index in range(skip, source.frames))
        skip = max(0, skip - source.frames)
