"""The Inspect step: what the model makes of the frame on show, and of its sequence."""

from functools import partial

import numpy as np
from qtpy.QtCore import QEvent, QSignalBlocker
from qtpy.QtWidgets import QCheckBox

from napari_endoscc.gui.inspect.blanking import BlankingView
from napari_endoscc.gui.inspect.errors import ErrorFinder
from napari_endoscc.gui.inspect.legend import Legend, frame_verdict, verdict
from napari_endoscc.gui.inspect.similar import SimilarView
from napari_endoscc.gui.inspect.superpixels import SuperpixelView
from napari_endoscc.gui.inspect.threshold import ThresholdControls
from napari_endoscc.gui.inspect.timeline import Timeline
from napari_endoscc.gui.maps.layers import ACTIVATION, KINDS
from napari_endoscc.gui.maps.pictures import evidence
from napari_endoscc.gui.train.card_text import card_text
from napari_endoscc.gui.widgets import (
    Button,
    Choice,
    Fold,
    Panel,
    Readout,
    Stack,
    Text,
    ask_open,
    form,
    plain_tip,
    row,
)
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.model_file import MODEL_SUFFIX, load_model
from napari_endoscc.methods.score_map import ScoreMap


class InspectPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._maps = workspace, workspace.maps
        self.missing = Text()
        self.kinds = {kind: QCheckBox(kind) for kind in KINDS}
        self.class_name = Choice()
        self.legend = Legend()
        self.frame_result, self.under_cursor = Readout(), Readout()
        self.threshold = ThresholdControls(workspace)
        self.timeline = Timeline(workspace)
        self.errors = ErrorFinder(workspace)
        self.superpixels = SuperpixelView(workspace)
        self.similar, self.blanking = SimilarView(workspace), BlankingView(workspace)
        self.comparison = Comparison(workspace)
        boxes = list(self.kinds.values())
        self.controls = Stack(
            *(row(*boxes[:2]), row(*boxes[2:]), form({"Class": self.class_name}), self.legend),
            *(self.threshold, self.frame_result, self.timeline, self.under_cursor),
            Fold("Where model and label differ", self.errors),
            Fold("Superpixels and areas", self.superpixels),
            Fold("Similar training examples", self.similar),
            Fold("Blanking check", self.blanking),
            Fold("Compare with a second model", self.comparison),
        )
        self.add(self.missing, self.controls)
        for kind, box in self.kinds.items():
            box.clicked.connect(partial(self._choose_kind, kind))
        self.class_name.currentTextChanged.connect(self._maps.set_class)
        for signal in (workspace.model_changed, workspace.blind_changed, self._maps.choice_changed):
            signal.connect(self._show_choices)
        self._maps.changed.connect(self._show_values)
        workspace.viewer.mouse_move_callbacks.append(self._follow_cursor)
        self._show_choices()

    def showEvent(self, event: QEvent) -> None:
        self._show_values()

    def _choose_kind(self, kind: str, *_: object) -> None:
        self._maps.set_kind(kind, self.kinds[kind].isChecked())

    def _show_choices(self) -> None:
        models = self._maps.models
        self.missing.setText(
            "Maps are hidden in blind mode."
            if self._workspace.blind
            else "There is no model yet. Label two classes in live mode, or go to the Train step."
        )
        self.missing.setVisible(not models)
        self.controls.setVisible(bool(models))
        for kind, box in self.kinds.items():
            box.setChecked(kind in self._maps.kinds)
        if models:
            with QSignalBlocker(self.class_name):
                self.class_name.clear()
                self.class_name.addItems(models[0].card.classes)
                self.class_name.setCurrentText(self._maps.class_name)
            self.legend.show_classes(models[0].card, self._maps.numbers(models[0].card))

    def _show_values(self) -> None:
        if not self.isVisible():
            return
        shown, tau = self._maps.shown, self._workspace.tau
        results = [
            f"{title}: {frame_verdict(request.model.card, scores, tau)}"
            for title, (request, scores) in zip(("Frame", "Second model"), shown, strict=False)
        ]
        self.frame_result.show_text("\n".join(results))
        is_current = shown and [shown[0][0].model] == self._maps.models[:1]
        self.legend.show_shares(shown[0][1].cells if is_current else None, tau)
        if shown:
            offered = any(scores.activation for _, scores in shown)
            self.kinds[ACTIVATION].setEnabled(offered)
            tip = "" if offered else "This method has no activation map."
            self.kinds[ACTIVATION].setToolTip(plain_tip(tip))
        self._follow_cursor()

    def _follow_cursor(self, *_: object) -> None:
        if self._workspace.closed or not self.isVisible():
            return
        text = "Point at the frame to read its values."
        if (pointed := self._maps.under_cursor()) is not None:
            request, scores, pixel = pointed
            card, tau = request.model.card, self._workspace.tau
            text = describe_pixel(card, scores, pixel, tau, self._maps.class_name)
        self.under_cursor.show_text(text)


def describe_pixel(
    card: ModelCard, scores: ScoreMap, pixel: tuple[int, int], tau: float, class_name: str
) -> str:
    place = f"At x {pixel[1]}, y {pixel[0]}"
    if not scores.field[pixel]:
        return f"{place}: outside the field of view"
    cell = _cell(scores.grid, pixel)
    if cell is None or not scores.cells[cell].assessable:
        return f"{place}: not assessable"
    here, activation = scores.cells[cell], scores.activation
    ranked = np.argsort(-here.probabilities)
    values = ", ".join(f"{card.classes[n]} {here.probabilities[n]:.2f}" for n in ranked)
    if activation and class_name in card.classes and (cell := _cell(activation.grid, pixel)):
        strength = evidence(activation.logits[cell], card.classes.index(class_name))
        values += f"; activation for {class_name} {strength:+.1f}"
    return f"{place}: {verdict(card, here, tau)}\n{values}"


def _cell(grid: Grid, pixel: tuple[int, int]) -> tuple[int, int] | None:
    row, column = (int(grid.cells_at(axis, np.array(pixel[axis]))) for axis in (0, 1))
    return (row, column) if min(row, column) >= 0 else None


class Comparison(Stack):
    """A second model, whose map is drawn on a copy of the frame to the right."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.keep = Button(
            "Keep this one",
            lambda: workspace.set_second_model(workspace.model),
            "Keep the present model on the right, then train or load another.",
        )
        self.remove = Button("Remove", lambda: workspace.set_second_model(None))
        self.card = Text()
        super().__init__(row(Button("Load…", self._load), self.keep, self.remove), self.card)
        workspace.model_changed.connect(self._refresh)
        self._refresh()

    def _load(self) -> None:
        workspace = self._workspace
        if path := ask_open(self, "Load a second model", f"*{MODEL_SUFFIX}"):
            workspace.jobs.latest(
                "Loading the second model",
                lambda _: load_model(path, workspace.device),
                workspace.set_second_model,
            )

    def _refresh(self) -> None:
        second = self._workspace.second_model
        self.remove.require("" if second else "There is no second model.")
        self.card.setText(f"On the right:\n{card_text(second)}" if second else "")
