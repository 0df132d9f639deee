"""Keeps a table of the sequence on show, or of the whole study, up to date in the background."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from qtpy.QtCore import QObject, Signal

from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.gui.frames import Frames
from napari_endoscc.gui.quality.measuring import (
    Measurements,
    Source,
    Sources,
    frame_count,
    remaining,
)
from napari_endoscc.gui.quality.table import Marks, Table
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.prepare import Modality, modality_of
from napari_endoscc.imaging.quality import FrameQuality
from napari_endoscc.progress import Progress
from napari_endoscc.study.records import StudyRecording
from napari_endoscc.study.store import Study

MEASURING = "Measuring quality"
REDRAW_SECONDS = 0.7


def modality_for(study: Study | None, frames: Frames) -> Modality:
    """The study's, if the frames are its own; else what they look like. For workers."""
    if study is not None and study.modality and study.recording_at(frames.files[0]):
        return study.modality
    return modality_of(frames.read(len(frames) // 2))


def recordings_shown(workspace: Workspace) -> list[StudyRecording]:
    """The study's files that make up the sequence on show; none if it is not in the study."""
    study, frames = workspace.study, workspace.frames
    entries = [study.recording_at(path) for path in frames.files] if study and frames else []
    return [entry for entry in entries if entry] if all(entries) else []


class Survey(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.table: Table | None = None
        self.complete = False
        self.interrupted = False  # by the user's Cancel
        self.whole_study = False
        self._workspace = workspace
        self._measurements = Measurements()
        self._watched = False
        self._request = 0
        workspace.sequence_changed.connect(self._start_afresh)
        workspace.blind_changed.connect(self._start_afresh)
        workspace.study_edited.connect(self.refresh)

    def watch(self, watched: bool) -> None:
        """Nothing is measured while the panel is out of sight."""
        self._watched = watched
        self.refresh()

    def set_whole_study(self, whole: bool) -> None:
        self.whole_study = whole
        self.refresh()

    def refresh(self) -> None:
        workspace = self._workspace
        self._request += 1
        self.complete = self.interrupted = False
        if self._watched and workspace.frames is not None:
            deliver = partial(self._deliver, self._request)
            survey = partial(
                self._survey,
                workspace.study,
                workspace.frames,
                self._sequences(workspace.frames),
                not workspace.blind,
                lambda table: workspace.jobs.post(partial(deliver, False, table)),
            )
            work = partial(self._note_cancel, self._request, survey)
            workspace.jobs.latest(MEASURING, work, partial(deliver, True))
        else:
            workspace.jobs.cancel(MEASURING)
        self.changed.emit()

    def _start_afresh(self) -> None:
        self.table = None
        self.refresh()

    def _note_cancel(
        self, request: int, survey: Callable[[Progress], Table], progress: Progress
    ) -> Table:
        try:
            return survey(progress)
        except Cancelled:
            self._workspace.jobs.post(partial(self._interrupt, request))
            raise

    def _interrupt(self, request: int) -> None:
        if request == self._request:
            self.interrupted = True
            self.changed.emit()

    def _deliver(self, request: int, complete: bool, table: Table) -> None:
        if request == self._request:
            self.table, self.complete = table, complete
            self.changed.emit()

    def _sequences(self, frames: Frames) -> list[Sources]:
        study, shown = self._workspace.study, tuple(recordings_shown(self._workspace))
        if study is None or not shown:
            return [tuple(Source(path, len(frames) // len(frames.files)) for path in frames.files)]
        listed = [sequence.recordings for sequence in study.sequences()] if self.whole_study else []
        return [
            tuple(Source(one.path, one.frames, one.disc, one.id, one.site) for one in recordings)
            for recordings in (shown, *(other for other in listed if shown[0] not in other))
        ]

    def _survey(
        self,
        study: Study | None,
        frames: Frames,
        sequences: Sequence[Sources],
        with_labels: bool,
        show: Callable[[Table], None],
        progress: Progress,
    ) -> Table:
        modality, marks = modality_for(study, frames), Marks.of(study, with_labels)
        measured: list[list[FrameQuality]] = [[] for _ in sequences]
        total, before, due = sum(map(frame_count, sequences)), 0, 0.0
        for number, sources in enumerate(sequences):
            try:
                done = measured[number] = self._measurements.so_far(sources, modality)
                for quality in remaining(sources, modality, len(done)):
                    done.append(quality)
                    progress.report(MEASURING, before + len(done), total)
                    if (now := time.monotonic()) > due:
                        show(Table(sequences, measured, marks))
                        due = now + max(REDRAW_SECONDS, 10 * (time.monotonic() - now))
            except EndosccError as error:
                progress.note(f"Not measured: {error}")
            before += frame_count(sources)
        return Table(sequences, measured, marks)
