"""Quality, labels and exclusion of many frames, as arrays that a dragged threshold can ask."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Self, get_args

import numpy as np

from napari_endoscc.gui.quality.measuring import Sources, frame_count
from napari_endoscc.imaging.medians import NO_SITE, site_histograms
from napari_endoscc.imaging.quality import Flag, FrameQuality
from napari_endoscc.study.store import Study

FrameKey = tuple[str, int]
_UNMEASURED = FrameQuality(None, raw=False)


@dataclass(frozen=True)
class Marks:
    """What the study says about frames. A frame with patches of two classes counts for both."""

    labelled: Mapping[str, set[FrameKey]]
    excluded: set[FrameKey]

    @classmethod
    def of(cls, study: Study | None, with_labels: bool) -> Self:
        if study is None:
            return cls({}, set())
        labelled: dict[str | None, set[FrameKey]] = defaultdict(set)
        for place in study.places() if with_labels else ():
            frames = range(place.frame, place.last + 1)
            labelled[place.label].update(zip(repeat(place.recording), frames))
        excluded = {(key, n) for key, frames in study.excluded_frames().items() for n in frames}
        return cls({name: labelled[name] for name in study.colours() if name in labelled}, excluded)


class Table:
    """One row a frame. The first `shown` rows are the sequence on show."""

    def __init__(
        self, sequences: Sequence[Sources], measured: Sequence[list[FrameQuality]], marks: Marks
    ) -> None:
        sources = list(chain.from_iterable(sequences))
        self.qualities: list[FrameQuality] = []
        for sequence, done in zip(sequences, measured, strict=True):
            self.qualities += done + [_UNMEASURED] * (frame_count(sequence) - len(done))
        self.shown = frame_count(sequences[0])
        self.keys = [(source.key or "", n) for source in sources for n in range(source.frames)]
        self.medians = np.array([one.median for one in self.qualities], dtype=float)
        self.raw = np.array([one.raw for one in self.qualities])
        self.flags: dict[Flag, np.ndarray] = {
            flag: np.array([flag in one.flags for one in self.qualities]) for flag in get_args(Flag)
        }
        sites = [source.site or NO_SITE for source in sources]
        self.sites = np.repeat(sites, [source.frames for source in sources])
        self.classes = {name: self._among(keys) for name, keys in marks.labelled.items()}
        self.excluded = self._among(marks.excluded)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def shows_raw(self) -> bool:
        return bool(self.raw[: self.shown].any())

    @property
    def comparable(self) -> np.ndarray:
        """Frames whose median is of the same kind as those on show: raw, or display values."""
        return np.isfinite(self.medians) & (self.raw == self.shows_raw)

    def is_measured(self, row: int) -> bool:
        return self.qualities[row] is not _UNMEASURED

    def flagged(self) -> np.ndarray:
        return np.any(list(self.flags.values()), axis=0)

    def below(self, threshold: float) -> np.ndarray:
        return self.comparable & (self.medians < threshold)

    def between(self, first: int, last: int) -> np.ndarray:
        """A range of the sequence on show, given in either order."""
        rows = np.arange(len(self))
        return (min(first, last) <= rows) & (rows <= min(max(first, last), self.shown - 1))

    def histograms(self, label: str | None) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        chosen = self.comparable & self.classes.get(label or "", True)
        return site_histograms(
            {
                str(site): Counter(self.medians[chosen & (self.sites == site)].tolist())
                for site in np.unique(self.sites[chosen])
            }
        )

    def summary(self, chosen: np.ndarray) -> str:
        """What would be out once `chosen` is excluded, in all and for each class."""
        new, out = chosen & ~self.excluded, chosen | self.excluded
        lines = [
            f"Would exclude {new.sum():,} of {len(self):,} frames; "
            f"{self.excluded.sum():,} are out already."
        ]
        for name, members in self.classes.items():
            if total := members.sum():
                kept = (members & ~out).sum()
                lines.append(
                    f"{name}: {(members & new).sum():,} of {total:,}, keeping {kept / total:.0%}"
                )
        return "\n".join(lines)

    def _among(self, keys: set[FrameKey]) -> np.ndarray:
        return np.array([key in keys for key in self.keys])
