"""The dock: one small scrolling panel for each step of the work."""

from importlib import import_module
from pathlib import Path

from napari import Viewer
from napari.qt import QtViewer
from qtpy.QtCore import QEvent, QObject, QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QButtonGroup,
    QGridLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from napari_endoscc.gui.opening import can_open
from napari_endoscc.gui.process import prepare_process, warm_up_labels
from napari_endoscc.gui.status_bar import StatusBar
from napari_endoscc.gui.workspace import Workspace

# Each panel is imported and built when its step is first opened, to keep napari's start short.
PANELS: dict[str, str] = {
    "Data": "data.panel.DataPanel",
    "Quality": "quality.panel.QualityPanel",
    "Annotate": "annotate.panel.AnnotatePanel",
    "Review": "review.panel.ReviewPanel",
    "Train": "train.panel.TrainPanel",
    "Evaluate": "evaluate.panel.EvaluatePanel",
    "Inspect": "inspect.panel.InspectPanel",
}
STEPS_IN_A_ROW = 4
WIDTH = 380
WARM_UP_AFTER_MS = 500


class Dock(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        prepare_process()
        # napari's guard against private access would slow every event during playback.
        self.workspace = Workspace(getattr(napari_viewer, "__wrapped__", napari_viewer))
        self.status = StatusBar(self.workspace.jobs)
        self.buttons: dict[str, QPushButton] = {}
        self._pages: dict[str, QScrollArea] = {}
        self._stack = QStackedWidget()
        self._window: QWidget | None = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.addLayout(self._step_buttons())
        layout.addWidget(self._stack, stretch=1)
        layout.addWidget(self.status)
        self.setMinimumWidth(WIDTH)
        # Or napari pads every dock but its first with empty space.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.workspace.message.connect(self.status.show_message)
        self.workspace.step_requested.connect(self.open_step)
        self.open_step(next(iter(PANELS)))

    def open_step(self, step: str) -> QWidget:
        """Bring a step's panel to the front, and return it."""
        if step not in self._pages:
            module, name = PANELS[step].rsplit(".", 1)
            panel = getattr(import_module(f"{__package__}.{module}"), name)(self.workspace)
            page = self._pages[step] = QScrollArea()
            page.setWidgetResizable(True)
            page.setWidget(panel)
            self._stack.addWidget(page)
        self.buttons[step].setChecked(True)
        self._stack.setCurrentWidget(self._pages[step])
        return self._pages[step].widget()

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 600)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show and self._window is None:
            self._watch_window()
            QTimer.singleShot(WARM_UP_AFTER_MS, self._warm_up)
        elif event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.workspace.close()  # how napari closes a dock
            self.workspace.canvas.remove_all_but_frames()
        return bool(super().event(event))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if self.workspace.closed:
            return False
        if watched is not self._window:
            return bool(event.type() == QEvent.Type.Drop and self._take_drop(event))
        if event.type() == QEvent.Type.Hide and not event.spontaneous():  # closed, not minimised
            self.workspace.close()
        return False

    def _take_drop(self, event: QEvent) -> bool:
        """Left to itself, napari would ask which of two readers to use."""
        urls = event.mimeData().urls()
        paths = [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]
        if not paths or not all(map(can_open, paths)):
            return False
        self.workspace.open_paths(paths)
        event.acceptProposedAction()
        return True

    def _warm_up(self) -> None:
        """Have napari's late imports done while the user is still looking around."""
        if not self.workspace.jobs.active and self.workspace.frames is None:
            self.workspace.jobs.latest("Warming up", lambda _: warm_up_labels(), unseen=True)

    def _watch_window(self) -> None:
        self._window = self.window()
        self._window.installEventFilter(self)
        for view in self._window.findChildren(QtViewer):
            for widget in (view, *view.findChildren(QWidget)):
                if widget.acceptDrops():
                    widget.installEventFilter(self)
        # napari frees a removed layer's buffers in whichever OpenGL context is current.
        # If that is not the canvas's, a later drawing crashes.
        surface = self.workspace.canvas.widget
        self.workspace.viewer.layers.events.removing.connect(lambda _: surface.makeCurrent())

    def _step_buttons(self) -> QGridLayout:
        grid, group = QGridLayout(), QButtonGroup(self)
        grid.setSpacing(2)
        for number, step in enumerate(PANELS):
            button = self.buttons[step] = QPushButton(f"{number + 1} {step}")
            button.setCheckable(True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.clicked.connect(lambda _=False, step=step: self.open_step(step))
            group.addButton(button)
            grid.addWidget(button, *divmod(number, STEPS_IN_A_ROW))
        return grid


def find_dock(viewer: Viewer) -> Dock | None:
    docks = viewer.window.dock_widgets.values()
    return next((dock for dock in docks if isinstance(dock, Dock)), None)


def open_dock(viewer: Viewer) -> Dock:
    """The viewer's dock, opened if need be."""
    return find_dock(viewer) or viewer.window.add_plugin_dock_widget("napari-endoscc", "EndoSCC")[1]
