"""The one table that training and evaluation see, whatever the labels came from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.imaging.prepare import Modality


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled patch, or a labelled whole image when `box` is None."""

    path: Path  # the file that holds the frame
    label: str
    frame: int = 0
    box: Box | None = None
    patient: str | None = None
    site: str | None = None
    cohort: str | None = None
    fold: str | None = None
    disc: Disc | None = None  # the user's correction of the field of view


@dataclass(frozen=True)
class Examples:
    rows: tuple[Example, ...]
    classes: tuple[str, ...]  # subsets keep them all, so class numbers stay comparable
    modality: Modality
    positive: str | None = None
    colours: Mapping[str, str] = field(default_factory=dict)  # class name to "#rrggbb"
    excluded: Mapping[str, int] = field(default_factory=dict)  # frames left out for quality
    notes: tuple[str, ...] = ()  # how the source was read, for the user

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.rows)

    def __getitem__(self, index: int) -> Example:
        return self.rows[index]

    def subset(self, indices: Iterable[int]) -> "Examples":
        return replace(self, rows=tuple(self.rows[index] for index in indices))

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's class, as an index into `classes`."""
        number = {name: index for index, name in enumerate(self.classes)}
        return np.array([number[row.label] for row in self.rows], dtype=np.int64)

    @cached_property
    def groups(self) -> np.ndarray | None:
        """What no split may cut through: patients, else folds, else None if either has gaps."""
        for names in ([row.patient for row in self.rows], [row.fold for row in self.rows]):
            if all(names):
                return np.array(names)
        return None

    @property
    def patients(self) -> set[str]:
        return {row.patient for row in self.rows if row.patient}
