"""Keeping the map layers in step with the slider, the models and τ."""

import time
from collections.abc import Iterator
from functools import partial

from qtpy.QtCore import QObject, Signal

from napari_endoscc.gui.canvas import FRAMES
from napari_endoscc.gui.maps.colour_bars import ColourBars
from napari_endoscc.gui.maps.layers import (
    CLASSES,
    KINDS,
    PROBABILITY,
    REJECTION,
    Drawing,
    MapLayers,
)
from napari_endoscc.gui.maps.playback import Playback
from napari_endoscc.gui.maps.read_ahead import RUSH_SECONDS, ReadAhead
from napari_endoscc.gui.maps.source import MapRequest, MapSource
from napari_endoscc.gui.process import warm_up_labels
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.model import Model
from napari_endoscc.methods.score_map import ScoreMap
from napari_endoscc.progress import Progress
lazy from napari_endoscc.gui.workspace import Workspace

MAPPING = "Mapping the frame"
SECOND = " (second model)"
GAP = 16  # pixels between the two models' frames


class Maps(QObject):
    changed = Signal()  # what is drawn
    choice_changed = Signal()  # which layers, which class, or a stand-in

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.source = MapSource()
        self._chosen_kinds: set[str] | None = None
        self.shown: list[tuple[MapRequest, ScoreMap]] = []  # always of the frame on show
        self.colour_bars = ColourBars(workspace.viewer)
        self.sides = [
            MapLayers(workspace.canvas, self.colour_bars, name, self.set_kind)
            for name in ("", SECOND)
        ]
        self._stand_in: Model | None = None
        self._class_name = ""
        self._ahead = ReadAhead(workspace.jobs, self.source, self.requests)
        self._playback = Playback(workspace, self._ahead)
        workspace.frame_changed.connect(self._follow_frame)
        workspace.model_changed.connect(self._update)
        workspace.blind_changed.connect(self._update)
        workspace.study_edited.connect(self._follow_edit)
        workspace.tau_changed.connect(self._draw)
        workspace.viewer.layers.events.removed.connect(self._notice_removal)

    @property
    def models(self) -> list[Model]:
        """None in blind mode: a map would sway the reader."""
        workspace = self._workspace
        if workspace.blind or self._leading is None:
            return []
        if self._stand_in is not None:
            return [self._stand_in]
        return [model for model in (workspace.model, workspace.second_model) if model]

    @property
    def class_name(self) -> str:
        """The class whose probability and activation are shown."""
        if (model := self._leading) is None or self._class_name in model.card.classes:
            return self._class_name
        return model.card.positive or model.card.classes[-1]

    @property
    def kinds(self) -> set[str]:
        """The layers on show. Until the user chooses, they are those of the modality's paper."""
        if self._chosen_kinds is not None:
            return self._chosen_kinds
        model = self._leading
        return {PROBABILITY if model and model.card.modality == "cle" else CLASSES, REJECTION}

    @property
    def pending(self) -> bool:
        return self._workspace.jobs.will_deliver(MAPPING)

    @property
    def _leading(self) -> Model | None:
        return self._stand_in or self._workspace.model

    def set_stand_in(self, model: Model | None) -> None:
        """Show another model's maps for a while. The workspace's model stays what it is."""
        if model is not self._stand_in:
            self._stand_in = model
            self._follow_frame()
            self.choice_changed.emit()

    def set_class(self, name: str) -> None:
        self._class_name = name
        self._draw()
        self.choice_changed.emit()

    def set_kind(self, kind: str, wanted: bool) -> None:
        if wanted == (kind in self.kinds):
            return
        self._chosen_kinds = self.kinds ^ {kind}
        self._draw()
        self.choice_changed.emit()

    def numbers(self, card: ModelCard) -> list[int]:
        """Classes are numbered as their keys are, where the study has them all."""
        study = self._workspace.study
        names = list(study.colours()) if study else []
        order = names if set(card.classes) <= set(names) else card.classes
        return [order.index(name) + 1 for name in card.classes]

    def requests(self, index: int) -> list[MapRequest]:
        workspace, frames = self._workspace, self._workspace.frames
        if frames is None or not self.models:
            return []
        disc = workspace.disc_of(frames.recording.locate(index)[0])
        return [MapRequest(model, frames, index, disc) for model in self.models]

    def _read_ahead(self) -> None:
        if (frames := self._workspace.frames) is not None:
            self._ahead.go_on(len(frames))

    def left_of(self, side: int) -> int:
        frames = self._workspace.frames
        return side * (frames.shape[2] + GAP) if frames is not None else 0

    def under_cursor(self) -> tuple[MapRequest, ScoreMap, tuple[int, int]] | None:
        """The map that the cursor is on, and the pixel (y, x) of its frame."""
        y, x = map(round, self._workspace.canvas.pixel_at(self._workspace.viewer.cursor.position))
        for side, (request, scores) in enumerate(self.shown):
            height, width = scores.field.shape
            if 0 <= y < height and 0 <= x - self.left_of(side) < width:
                return request, scores, (y, x - self.left_of(side))
        return None

    def close(self) -> None:
        self._playback.close()
        self.colour_bars.hide()

    def _follow_frame(self) -> None:
        self._ahead.follow(self._workspace.frame)
        self.shown = []
        self._update(self._ahead.rushing)

    def _notice_removal(self) -> None:
        self._workspace.jobs.post(self._notice_deletions)  # not while napari edits its list

    def _notice_deletions(self) -> None:
        """Clearing the whole viewer says nothing about which maps are wanted."""
        has_frames = self._workspace.canvas.get(FRAMES) is not None
        for side in self.sides:
            for kind in side.take_deleted():
                if has_frames:
                    self.set_kind(kind, False)

    def _follow_edit(self) -> None:
        if "recordings" in self._workspace.edited_tables:  # the field of view may have changed
            self._update()

    def _update(self, rushing: bool = False) -> None:
        """After a refit the frame's earlier map stays until the new one is ready."""
        jobs, requests = self._workspace.jobs, self.requests(self._workspace.frame)
        self._show_second_frame(len(requests) > 1)
        for side in self.sides[len(requests) :]:
            side.remove()
        at_hand = [scores for request in requests if (scores := self.source.peek(request))]
        if len(at_hand) == len(requests):
            jobs.cancel(MAPPING)
            self._finish(requests, at_hand)
            return
        if not self._workspace.live or len(self.shown) != len(requests):
            self._show(requests, [])
        if rushing:  # this frame will be gone before its map is ready, so get ahead instead
            self._read_ahead()
        else:
            self._ahead.stop()
        work = partial(self._compute, requests, RUSH_SECONDS * rushing)
        jobs.latest(MAPPING, work, partial(self._finish, requests))

    def _compute(
        self, requests: list[MapRequest], delay: float, progress: Progress
    ) -> list[ScoreMap]:
        warm_up_labels()
        start = time.monotonic()
        while time.monotonic() < start + delay and not all(map(self.source.peek, requests)):
            progress.check()
            time.sleep(0.01)
        return [self.source.compute(request) for request in requests]

    def _finish(self, requests: list[MapRequest], maps: list[ScoreMap]) -> None:
        self._show(requests, maps)
        if self._ahead.rushing or not self._workspace.live:  # else a click would make them useless
            self._read_ahead()

    def _show(self, requests: list[MapRequest], maps: list[ScoreMap]) -> None:
        self.shown = list(zip(requests, maps, strict=False))
        self._draw()

    def _draw(self) -> None:
        for number, side in enumerate(self.sides):
            drawing = self._drawing(number)
            for kind in KINDS:
                side.set_visible(kind, kind in self.kinds)
                if drawing is None or not self._is_wanted(kind, drawing):
                    side.blank(kind)
                elif side.layer(kind) is not None:
                    side.draw(kind, drawing)
                else:
                    self._workspace.turns.add(side, self._add_layers(number))
        self.changed.emit()

    def _is_wanted(self, kind: str, drawing: Drawing) -> bool:
        return kind in self.kinds and drawing.offers(kind)

    def _add_layers(self, number: int) -> Iterator[None]:
        side = self.sides[number]
        while True:
            if not self._add_missing_layer(number):
                if not side.arriving:
                    return
                side.reveal_next(self.kinds)
            yield

    def _add_missing_layer(self, number: int) -> bool:
        side, drawing = self.sides[number], self._drawing(number)
        for kind in KINDS:
            if drawing and self._is_wanted(kind, drawing) and side.layer(kind) is None:
                side.draw(kind, drawing)
                return True
        return False

    def _drawing(self, side: int) -> Drawing | None:
        if side >= len(self.shown):
            return None
        request, scores = self.shown[side]
        card, tau = request.model.card, self._workspace.tau
        return Drawing(card, scores, tau, self.class_name, self.numbers(card), self.left_of(side))

    def _show_second_frame(self, wanted: bool) -> None:
        canvas, name = self._workspace.canvas, FRAMES + SECOND
        if canvas.get(name) is None:
            if wanted:
                self._workspace.turns.add(name, self._add_second_frame())
        elif wanted and canvas.get(FRAMES) is not None:
            self._draw_second_frame()
        else:
            canvas.remove(name)
            canvas.fit()

    def _add_second_frame(self) -> Iterator[None]:
        if len(self.models) > 1 and self._workspace.canvas.get(FRAMES) is not None:
            self._draw_second_frame()
            self._workspace.canvas.fit()
            yield

    def _draw_second_frame(self) -> None:
        canvas = self._workspace.canvas
        first = canvas.get(FRAMES)
        assert first is not None
        pixels = first.data[self._workspace.frame]
        place = Grid((0, self.left_of(1)), (1, 1), (1, 1), pixels.shape[:2])
        canvas.show_image(FRAMES + SECOND, pixels, place).contrast_limits = first.contrast_limits
