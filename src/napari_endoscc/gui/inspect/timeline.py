"""Probability along the sequence, and the recording's one result."""

from functools import partial

import numpy as np
from qtpy.QtCore import QEvent, QTimer

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.inspect.legend import verdict
from napari_endoscc.gui.maps.source import MapRequest
from napari_endoscc.gui.plot import Axis, Plot, Series
from napari_endoscc.gui.widgets import Button, Stack, Text
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.methods.confidence import Scores, Status, pool_accepted
from napari_endoscc.progress import Progress

ANALYSING = "Analysing the sequence"
MAX_UNASKED_FRAMES = 500  # a longer sequence waits for the button


class Timeline(Stack):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._maps = workspace, workspace.maps
        self.plot = Plot(Axis("frame", whole=True), Axis("", limits=(0, 1)), height=135)
        self.result = Text()
        self.analyse = Button("Analyse sequence", self._analyse)
        super().__init__(self.analyse, self.plot, self.result)
        self.scores: list[Scores] = []  # for each model; the worker fills them frame by frame
        self._complete = False
        self._subject: object = None
        self._redraw = QTimer(self, interval=400)
        self._redraw.timeout.connect(self._draw)
        self.plot.clicked.connect(lambda frame: workspace.go_to(round(frame)))
        workspace.frame_changed.connect(lambda: self.plot.set_cursor(workspace.frame))
        workspace.tau_changed.connect(self._draw)
        self._maps.choice_changed.connect(self._follow)
        for change in ("sequence_changed", "model_changed", "blind_changed", "study_edited"):
            getattr(workspace, change).connect(self._follow)

    def showEvent(self, event: QEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        """Start afresh when the results would be of other frames, models or fields of view."""
        workspace, frames = self._workspace, self._workspace.frames
        if not self.isVisible():
            return
        discs = [workspace.disc_of(path) for path in frames.files] if frames else []
        if (frames, self._maps.models, discs) != self._subject:
            self._subject = frames, self._maps.models, discs
            workspace.jobs.cancel(ANALYSING)
            self.scores, self._complete = [], False
            if frames and self._maps.models and len(frames) <= MAX_UNASKED_FRAMES:
                self._analyse()
        self._draw()

    def _analyse(self) -> None:
        frames = self._workspace.frames
        assert frames is not None
        models = self._maps.models
        self.scores = [Scores.blank((len(frames),), len(model.card.classes)) for model in models]
        requests = [self._maps.requests(index) for index in range(len(frames))]
        self._workspace.jobs.latest(
            ANALYSING, partial(self._score, requests, self.scores), self._end
        )
        self._redraw.start()
        self._draw()

    def _score(
        self, requests: list[list[MapRequest]], results: list[Scores], progress: Progress
    ) -> None:
        for of_frame in progress.track(requests, ANALYSING, len(requests)):
            self._workspace.jobs.give_way()
            for request, scores in zip(of_frame, results, strict=True):
                try:
                    scores[request.index] = self._maps.source.compute(request).frame
                except EndosccError as error:
                    progress.note(str(error))

    def _end(self, _: None) -> None:
        self._complete = True
        self._draw()

    def _draw(self) -> None:
        workspace = self._workspace
        if not self.isVisible() or workspace.closed:
            return
        busy = workspace.jobs.will_deliver(ANALYSING)
        if not busy:
            self._redraw.stop()
        ready = workspace.frames is not None and self._maps.models
        self.analyse.require("" if ready else "It takes a model and a sequence.")
        self.analyse.setVisible(not busy and not self._complete)
        self.plot.setVisible(bool(self.scores) and len(self.scores[0].familiar) > 1)
        self.result.setVisible(self._complete)
        if self.scores:
            excluded = self._excluded()
            self.plot.y_axis.label = f"p({self._maps.class_name})"
            self.plot.set_shaded([(at - 0.5, at + 0.5) for at in np.flatnonzero(excluded)])
            self.plot.set_series(self._series())
            self.plot.set_cursor(workspace.frame)
            self.result.setText("\n".join(self._results(excluded)) if self._complete else "")

    def _series(self) -> list[Series]:
        series, name = [], self._maps.class_name
        labels = ("first model", "second model") if len(self.scores) > 1 else ("",)
        rejected_at, rejected_values = [], []
        for label, model, scores in zip(labels, self._maps.models, self.scores, strict=True):
            if name in model.card.classes:
                values = scores.probabilities[:, model.card.classes.index(name)]
                rejected = np.flatnonzero(scores.status(self._workspace.tau) != Status.ACCEPTED)
                series.append(Series(label, np.arange(len(values)), values))
                rejected_at += rejected.tolist()
                rejected_values += values[rejected].tolist()
        dots = Series("rejected", np.array(rejected_at), np.array(rejected_values), "#999", "dots")
        return [*series, dots]

    def _results(self, excluded: np.ndarray) -> list[str]:
        lines, tau = [], self._workspace.tau
        titles = ("Recording", "Second model")
        for title, model, scores in zip(titles, self._maps.models, self.scores, strict=False):
            kept = scores[~excluded]
            accepted = int((kept.status(tau) == Status.ACCEPTED).sum())
            result = verdict(model.card, pool_accepted(kept, tau), tau) if accepted else "no result"
            lines.append(f"{title}: {result}. Frames accepted: {accepted} of {len(excluded)}.")
        return lines

    def _excluded(self) -> np.ndarray:
        study, frames = self._workspace.study, self._workspace.frames
        assert frames is not None
        excluded = np.zeros(len(frames), dtype=bool)
        for key, numbers in study.excluded_frames().items() if study else ():
            path = study.recording(key).path  # type: ignore[union-attr]
            indices = [frames.index_of(path, number) for number in numbers]
            excluded[[index for index in indices if index is not None]] = True
        return excluded
