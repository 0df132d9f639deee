"""Setting τ, directly or from the error rate that the user will accept."""

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QDoubleSpinBox, QLabel, QSlider

from napari_endoscc.gui.widgets import Button, Stack, Text, plain_tip, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.methods.confidence import DEFAULT_TAU
from napari_endoscc.methods.error_rate import ErrorThreshold, tau_for_error

STEPS = 100


class ThresholdControls(Stack):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.slider = QSlider(Qt.Orientation.Horizontal, maximum=STEPS)
        self.slider.setToolTip(plain_tip("A result is accepted when its confidence is at least τ."))
        self.value = QDoubleSpinBox(maximum=1, decimals=3, singleStep=1 / STEPS)
        self.rate = QDoubleSpinBox(minimum=0.1, maximum=50, decimals=1, value=2, suffix="% wrong")
        self.apply = Button("Set τ", self._ask, "Choose τ from the model's held-out patients.")
        self.promise = Text()
        self._chosen: float | None = None  # for an error rate
        super().__init__(
            row(QLabel("τ"), self.slider, self.value),
            row(QLabel("or at most"), self.rate, self.apply),
            self.promise,
        )
        self.slider.valueChanged.connect(lambda step: workspace.set_tau(step / STEPS))
        self.value.setKeyboardTracking(False)
        self.value.valueChanged.connect(workspace.set_tau)
        workspace.tau_changed.connect(self._refresh)
        workspace.model_changed.connect(self._follow_model)
        self._refresh()

    def _follow_model(self) -> None:
        """A low τ that was safe for one model would let another's guesses through."""
        if self._workspace.tau == self._chosen:
            self._workspace.set_tau(DEFAULT_TAU)
        self._chosen = None
        self._refresh()

    def _refresh(self) -> None:
        """What was promised holds only for that τ and that model."""
        workspace = self._workspace
        with QSignalBlocker(self.slider), QSignalBlocker(self.value):
            self.slider.setValue(round(workspace.tau * STEPS))
            self.value.setValue(workspace.tau)
        self.promise.hide()
        self.apply.require("" if workspace.model else "Train or load a model first.")

    def _ask(self) -> None:
        workspace, model, rate = self._workspace, self._workspace.model, self.rate.value() / 100
        assert model is not None

        def use(threshold: ErrorThreshold) -> None:
            if workspace.model is model:
                workspace.set_tau(threshold.tau)
                self._chosen = threshold.tau
                self.promise.setText(threshold.message)
                self.promise.show()

        workspace.jobs.latest("Choosing τ", lambda _: tau_for_error(model, rate), use)
