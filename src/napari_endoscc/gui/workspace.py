"""What the panels share: the study, the frame on show, the models and τ."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QThread, Signal

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import located
from napari_endoscc.gui.frame_view import FrameView
from napari_endoscc.gui.frames import Frames
from napari_endoscc.gui.maps.follower import Maps
from napari_endoscc.gui.opening import is_model, open_sequence, sequence_files
from napari_endoscc.gui.train.trainer import REFITTING, Trainer
from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.methods.confidence import DEFAULT_TAU
from napari_endoscc.methods.model import Device, Model
from napari_endoscc.methods.model_file import load_model
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import is_study, is_table
from napari_endoscc.study.store import Study
lazy from napari_endoscc.workflows.importing import ImportResult, import_sources

Origin = Literal["live", "trained", "loaded"]
OPENING, ADDING, LOADING = "Opening frames", "Adding files", "Loading the model"


class Workspace(FrameView):
    study_changed = Signal()
    study_edited = Signal()  # by anyone, on any thread; `edited_tables` says what changed
    model_changed = Signal()
    live_changed = Signal()
    tau_changed = Signal()
    blind_changed = Signal()
    step_requested = Signal(str)

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.study: Study | None = None
        self.edited_tables: set[str] = set()
        self.model: Model | None = None
        self.second_model: Model | None = None
        self.model_origin: Origin = "live"
        self.device: Device = "auto"
        self.tau = DEFAULT_TAU
        self.blind = False
        self._live_wanted = True
        self._refused = False
        self._sequences: list[tuple[Path, ...]] = []  # the files of each
        self._shown: tuple[Path, ...] = ()
        self._typed_ahead: list[Callable[[], object]] = []
        self._to_add: list[tuple[Path, str | None]] = []
        self.jobs.changed.connect(self._add_waiting_files)
        self.trainer = Trainer(self)
        self.maps = Maps(self)

    @property
    def live(self) -> bool:
        """Live mode rests while the model is one that the user trained or loaded."""
        return self._live_wanted and self.model_origin == "live"

    def set_live(self, live: bool) -> None:
        self._live_wanted = live
        if live:
            self.model_origin = "live"
        self.live_changed.emit()

    def set_model(self, model: Model | None, origin: Origin = "loaded") -> None:
        self.model, self.model_origin = model, origin
        self.model_changed.emit()

    def set_second_model(self, model: Model | None) -> None:
        self.second_model = model
        self.model_changed.emit()

    def set_tau(self, tau: float) -> None:
        self.tau = tau
        self.tau_changed.emit()

    def set_blind(self, blind: bool) -> None:
        self.blind = blind
        self.blind_changed.emit()

    def edit[T](self, change: Callable[[], T]) -> T | None:
        """Make a quick change to the study. A refusal becomes a message, and gives None."""
        try:
            return change()
        except EndosccError as error:
            self._refused = True
            self.warn(str(error))
            return None

    def create_study(self, path: Path) -> None:
        """Start a study, with any recordings that were opened without one."""
        loose = [] if self.study else [file for files in self._sequences for file in files]
        if study := self.edit(lambda: Study.create(path)):
            self._use_study(study)
            self.open_paths(loose)

    def open_study(self, path: Path) -> None:
        if self.study is not None and self.study.path == path.resolve():
            return
        if study := self.edit(lambda: Study.open(path)):
            self._use_study(study)

    def open_model(self, path: Path, origin: Origin = "loaded") -> None:
        def use(model: Model) -> None:
            self.set_model(model, origin)
            if origin == "loaded":
                self.step_requested.emit("Train")  # where its card is

        self.jobs.cancel(REFITTING)
        self.jobs.latest(LOADING, lambda _: load_model(path, self.device), use)

    def open_paths(self, paths: list[Path], layout: str | None = None) -> None:
        """Open studies and models. Other files join the study, or without one are just shown."""
        for path in filter(is_study, paths):
            self.open_study(path)
        for path in filter(is_model, paths):
            self.open_model(path)
        others = [path for path in paths if not is_study(path) and not is_model(path)]
        if self.study is not None:
            self._to_add += [(path, layout) for path in others]
            self._add_waiting_files()
        elif any(map(is_table, others)):
            self.warn("A manifest's labels need a study. Create one, then add the manifest again.")
        elif others:
            self.jobs.latest(OPENING, partial(sequence_files, others), self._show_loose)

    def show(self, path: Path, frame: int = 0, box: Box | None = None) -> None:
        """Go to a file's frame, and zoom to a patch on it."""

        def arrive(frames: Frames) -> None:
            index = frames.index_of(path, frame) or 0
            if frames is not self.frames:
                self._shown = files
                self.show_frames(frames, index)
            self.go_to(index)
            if box is not None:
                self.canvas.zoom_to(box)
            for action in typed_ahead:
                self.when_shown(action)

        typed_ahead = self._typed_ahead = []  # dropped, should this file not open
        path = located(path)
        files = next((files for files in self._sequences if path in files), (path,))
        if self.frames is not None and files == self._shown:
            self.jobs.cancel(OPENING)
            arrive(self.frames)
        else:
            self.jobs.latest(OPENING, lambda _: open_sequence(files, path, frame), arrive)

    def when_shown(self, action: Callable[[], object]) -> None:
        """A key pressed while a file opens is meant for that file, not for the one still shown."""
        if self.jobs.will_deliver(OPENING):
            self._typed_ahead.append(action)
        else:
            action()

    def step(self, by: int) -> None:
        """Move one frame forwards or backwards, going on to the next sequence at either end."""
        if self.frames is None:
            return
        if 0 <= self.frame + by < len(self.frames):
            self.go_to(self.frame + by)
        elif self._shown in self._sequences:
            position = self._sequences.index(self._shown) + by
            if 0 <= position < len(self._sequences):
                path = self._sequences[position][0 if by > 0 else -1]
                entry = self.study and self.study.recording_at(path)
                self.show(path, entry.frames - 1 if entry and by < 0 else 0)

    def disc_of(self, path: Path) -> Disc | None:
        """The user's correction of a file's field of view."""
        entry = self.study and self.study.recording_at(path)
        return entry.disc if entry else None

    def close(self) -> None:
        if not self.closed:
            self.maps.close()
        super().close()
        if self.study is not None:
            self.study.close()
        self.study = None

    def _use_study(self, study: Study) -> None:
        for job in self.jobs.active:
            if math.isfinite(job.shown_after):  # as if the user had pressed every Cancel
                self.jobs.cancel(job.name)
        previous, self.study = self.study, study
        self._to_add.clear()
        study.listeners.append(self._hear_edit)
        self.frames = None
        self.say("")
        self.study_changed.emit()
        self.show_frames(None)
        if previous is not None:
            previous.close()
        self.edit(self._list_sequences)

    def _hear_edit(self, tables: set[str]) -> None:
        if QThread.currentThread() != self.thread():
            self.jobs.post(partial(self._hear_edit, tables))
            return
        if self._refused:
            self._refused = False
            self.say("")  # the warning would read as this edit's
        self.edited_tables = tables
        if "recordings" in tables:
            self._list_sequences()
        self.study_edited.emit()

    def _list_sequences(self) -> None:
        """Stay on the same frame when recordings are added, removed or regrouped."""
        assert self.study is not None
        listed = self.study.sequences()
        self._sequences = [tuple(entry.path for entry in one.recordings) for one in listed]
        if self.place is not None and self.study.recording_at(self.place[0]):
            self.show(*self.place)
            return
        if self.frames is not None:
            self.show_frames(None)
        if self._sequences:
            self.show(self._sequences[0][0])

    def _add_waiting_files(self) -> None:
        study = self.study
        if study is None or not self._to_add or self.jobs.running(ADDING):
            return
        layout = self._to_add[0][1]
        paths = [path for path, wanted in self._to_add if wanted == layout]
        self._to_add = [waiting for waiting in self._to_add if waiting[1] != layout]

        def add(progress: Progress) -> ImportResult:
            return import_sources(study, paths, layout=layout, progress=progress)

        self.jobs.start(ADDING, add, self._report_import)

    def _report_import(self, result: ImportResult) -> None:
        for problem in result.problems:
            self.warn(problem)
        self.say(result.summary)
        if result.files and (self.place is None or self.place[0] not in result.files):
            self.show(result.files[0])

    def _show_loose(self, sequences: list[tuple[Path, ...]]) -> None:
        self._sequences += [files for files in sequences if files not in self._sequences]
        self.show(sequences[0][0])
        self.say("To label these frames, create a study in the Data step: they will join it.")

    def _adopt(self, layer: Layer) -> None:
        self._shown = layer.data.files
        super()._adopt(layer)
        if self.study is None and self._shown not in self._sequences:
            self._sequences.append(self._shown)
