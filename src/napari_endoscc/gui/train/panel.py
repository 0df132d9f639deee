"""The Train step: live mode, training on request, and saving and loading models."""

import copy
from collections import defaultdict
from typing import get_args

import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QLineEdit, QSpinBox

from napari_endoscc.gui.plot import Axis, Plot, Series
from napari_endoscc.gui.train.card_text import card_text
from napari_endoscc.gui.train.options_form import OptionsForm
from napari_endoscc.gui.train.trainer import TRAINING
from napari_endoscc.gui.widgets import (
    Button,
    Choice,
    Fold,
    Heading,
    Panel,
    Stack,
    Text,
    ask_open,
    ask_save,
    form,
    row,
)
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.methods.model import Device, Method
from napari_endoscc.methods.model_file import MODEL_SUFFIX, save_model
from napari_endoscc.methods.registry import DEFAULT_METHOD, METHOD_NAMES, method_class
from napari_endoscc.progress import Update

LIVE_TIP = "Refit and redraw the map after every edit."
ORIGINS = {"live": "Live model", "trained": "Trained model", "loaded": "Loaded model"}


class TrainPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._trainer = workspace, workspace.trainer
        self.options: OptionsForm | None = None
        self.live = QCheckBox("Live mode: learn as I click")
        self.live_note = Text()
        self.method = Choice(*METHOD_NAMES)
        self.method.setCurrentText(DEFAULT_METHOD)
        self.about = Text()
        self.device = Choice(*get_args(Device))
        self.seed = QSpinBox(maximum=2**31 - 1)
        self._options_holder = Stack(form({"device": self.device, "seed": self.seed}))
        self.train = Button("Train", self._train)
        self.curves = Curves()
        self.heading, self.card = Heading(""), Text()
        self.licence = QLineEdit(placeholderText="Saved with the model")
        self.save = Button("Save model…", self._save)
        self.add(self.live, self.live_note, form({"Method": self.method}), self.about)
        self.add(Fold("Options", self._options_holder), self.train, self.curves)
        self.add(row(self.save, Button("Load model…", self._load)))
        self.add(form({"Licence note": self.licence}), self.heading, self.card)
        self._connect()
        self._show_model()
        self._fetch_options()

    def _connect(self) -> None:
        workspace = self._workspace
        self.live.clicked.connect(workspace.set_live)
        self.method.currentTextChanged.connect(self._fetch_options)
        self.device.currentTextChanged.connect(lambda name: setattr(workspace, "device", name))
        self.seed.valueChanged.connect(lambda seed: setattr(self._trainer, "seed", seed))
        self._trainer.updated.connect(self.curves.extend)
        self._trainer.live_note_changed.connect(self._show_state)
        workspace.model_changed.connect(self._show_model)
        for signal in (workspace.live_changed, workspace.study_changed, workspace.jobs.changed):
            signal.connect(self._show_state)

    def _fetch_options(self) -> None:
        """Importing a method can take a while, so its form arrives a moment later."""
        name = self.method.currentText()
        if self.options is not None:
            self.options.native.hide()
            self.options.native.deleteLater()
            self.options = None
        self._show_state()
        self._workspace.jobs.latest(
            "Reading the options", lambda _: method_class(name), self._show_options, unseen=True
        )

    def _show_options(self, kind: type[Method]) -> None:
        self.options = OptionsForm(kind)
        self._options_holder.layout().insertWidget(0, self.options.native)
        self.about.setText((kind.__doc__ or "").partition("\n")[0])
        self.options.changed.connect(self._choose)
        self._choose()
        self._show_state()

    def _choose(self) -> None:
        if self.options is not None and (method := self._workspace.edit(self.options.build)):
            self._trainer.choose(method)

    def _train(self) -> None:
        assert self.options is not None
        if method := self._workspace.edit(self.options.build):
            self.curves.clear()
            self._trainer.train(method)

    def _save(self) -> None:
        workspace, model = self._workspace, copy.copy(self._workspace.model)
        assert model is not None
        model.card = model.card.model_copy(update={"licence": self.licence.text().strip()})
        if path := ask_save(self, "Save model", MODEL_SUFFIX):
            workspace.jobs.start(
                f"Saving {path.name}",
                lambda _: save_model(model, path),
                lambda _: workspace.say(f"Saved {path}."),
            )

    def _load(self) -> None:
        if path := ask_open(self, "Load model", f"*{MODEL_SUFFIX}"):
            self._workspace.open_model(path)

    def _show_model(self) -> None:
        model = self._workspace.model
        self.card.setText(card_text(model) if model else "Train one, or load a colleague's.")
        if (model and model.card.licence) or not self.licence.isModified():
            self.licence.setText(model.card.licence if model else "")  # never another model's
        self._show_state()

    def _show_state(self) -> None:
        workspace = self._workspace
        self.heading.setText(ORIGINS[workspace.model_origin] if workspace.model else "No model yet")
        self.live.setChecked(workspace.live)
        if workspace.live:
            self.live_note.setText(self._trainer.live_note or LIVE_TIP)
        elif workspace.model_origin == "live":
            self.live_note.setText(LIVE_TIP)
        else:
            self.live_note.setText(f"Ticking this replaces the {workspace.model_origin} model.")
        self.save.require("" if workspace.model else "Train a model first.")
        self.train.require(self._missing_for_training())

    def _missing_for_training(self) -> str:
        if self._workspace.study is None:
            return "Open or create a study in the Data step first."
        if self._workspace.jobs.running(TRAINING):
            return "Training is under way."
        return "The method is still loading." if self.options is None else ""


class Curves(Plot):
    """Whatever values training reports, against the work done."""

    def __init__(self) -> None:
        super().__init__(Axis("examples shown", whole=True), Axis(), height=170)
        self._points: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self._pause = QTimer(self, interval=200, singleShot=True)
        self._pause.timeout.connect(self._draw)
        self.hide()

    def clear(self) -> None:
        self._points.clear()
        self.hide()

    def extend(self, update: Update) -> None:
        for name, value in update.values.items():
            self._points[name].append((update.done, value))
        if not self._pause.isActive():
            self._pause.start()

    def _draw(self) -> None:
        self.set_series(
            [
                Series(name.replace("_", " "), *np.array(points).T)
                for name, points in self._points.items()
            ]
        )
        self.setVisible(bool(self._points))
