"""Who is labelling, with which class, and what they may see. The panels share one of these."""

from typing import NamedTuple

from qtpy.QtCore import QObject, Signal

from napari_endoscc.gui.annotate.keys import CLASS_KEYS
from napari_endoscc.gui.data.preferences import recall, remember
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.study.annotations import DEFAULT_READER
from napari_endoscc.study.consensus import Place
from napari_endoscc.study.records import Basis, StudyRecording
from napari_endoscc.study.store import Study

NEUTRAL = "#ffffff"


class Spot(NamedTuple):
    """The frame on show, as the study knows it."""

    study: Study
    recording: StudyRecording
    frame: int


class Reading(QObject):
    reader_changed = Signal()  # or whether they are blind
    class_changed = Signal()  # the chosen class, or the list of classes

    @classmethod
    def of(cls, workspace: Workspace) -> Reading:
        return workspace.findChild(cls) or cls(workspace)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        remembered = recall()
        self.reader = str(remembered.get("reader") or DEFAULT_READER)
        self.basis: Basis = "appearance"
        self.colours: dict[str, str] = {}
        self.label: str | None = None
        if remembered.get("blind"):  # a restart must not show a second reader the answers
            workspace.set_blind(True)
        workspace.blind_changed.connect(self._follow_blind)
        workspace.study_changed.connect(self._follow_study)
        workspace.study_edited.connect(self._follow_classes)
        self._follow_study()

    @property
    def spot(self) -> Spot | None:
        study, place = self.workspace.study, self.workspace.place
        if study is None or place is None or (recording := study.recording_at(place[0])) is None:
            return None
        return Spot(study, recording, place[1]) if place[1] < recording.frames else None

    def choose(self, number: int) -> None:
        if number < len(self.colours):
            self.label = list(self.colours)[number]
            self.class_changed.emit()

    def set_reader(self, name: str) -> None:
        self.reader = name.strip() or self.reader
        remember(reader=self.reader)
        self._sign()
        self.reader_changed.emit()

    def set_basis(self, basis: Basis) -> None:
        self.basis = basis
        self._sign()

    def visible(self, place: Place) -> Place:
        """A place without what blind mode hides."""
        return place.as_read_by(self.reader) if self.workspace.blind else place

    def key_of(self, label: str) -> str:
        return dict(zip(self.colours, CLASS_KEYS, strict=False)).get(label, "")

    def colour_of(self, label: str | None) -> str:
        return self.colours.get(label or "", NEUTRAL)

    def _sign(self) -> None:
        if study := self.workspace.study:
            study.reader, study.basis = self.reader, self.basis

    def _follow_blind(self) -> None:
        remember(blind=self.workspace.blind)
        self.reader_changed.emit()

    def _follow_study(self) -> None:
        self._sign()
        self._follow_classes()

    def _follow_classes(self) -> None:
        colours = self.workspace.study.colours() if self.workspace.study else {}
        if list(colours.items()) != list(self.colours.items()):
            was = list(self.colours).index(self.label) if self.label else 0
            self.colours = colours
            if self.label not in colours:
                self.label = list(colours)[min(was, len(colours) - 1)] if colours else None
            self.class_changed.emit()
