"""What a study holds, as plain values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.imaging.prepare import Modality

Basis = Literal["appearance", "histology"]


class TissueClass(NamedTuple):
    id: str
    name: str
    colour: str


@dataclass(frozen=True)
class NewRecording:
    """A file to add. `identifier` is the patient id found inside it, and is never stored."""

    path: Path
    fingerprint: str
    frames: int
    shape: tuple[int, ...]  # height and width first
    modality: Modality | None = None
    identifier: str | None = None
    patient: str | None = None
    site: str | None = None
    cohort: str | None = None
    fold: str | None = None
    disc: Disc | None = None


@dataclass(frozen=True, slots=True)
class StudyRecording:
    """One file of a study."""

    id: str
    path: Path
    fingerprint: str
    frames: int
    shape: tuple[int, int]
    patient: str | None
    site: str | None
    cohort: str | None
    fold: str | None
    disc: Disc | None


@dataclass(frozen=True)
class FrameSequence:
    """What the slider runs over: one recording, or stills that share folder, patient and shape."""

    name: str
    recordings: tuple[StudyRecording, ...]

    def __len__(self) -> int:
        return len(self.recordings) * self.recordings[0].frames


class NewAnnotation(NamedTuple):
    """A patch if it has a box; else a frame, the frames up to `last`, or the whole recording."""

    recording: str
    label: str
    frame: int | None = None
    box: Box | None = None
    last: int | None = None  # inclusive


class Annotation(NamedTuple):
    id: str
    recording: str
    label: str
    frame: int
    last: int  # inclusive; equal to `frame` for a patch or a single frame
    box: Box | None
    reader: str
    time: str  # ISO 8601, UTC
    basis: Basis
    proposed: bool  # it began as a proposal that this reader accepted
    verdict: bool  # it settles a disagreement


class Proposal(NamedTuple):
    """A patch that a model suggests. It is never a label."""

    id: str
    recording: str
    label: str | None
    frame: int
    box: Box
