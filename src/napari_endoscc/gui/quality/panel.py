"""The Quality step."""

from functools import partial

from qtpy.QtCore import QSignalBlocker, QTimer
from qtpy.QtGui import QHideEvent, QShowEvent

from napari_endoscc.gui.annotate.keys import Bindings, Keys
from napari_endoscc.gui.quality.disc_editor import DiscEditor
from napari_endoscc.gui.quality.exclusion import FLAG_NAMES, Exclusion
from napari_endoscc.gui.quality.layers import PreparationLayers
from napari_endoscc.gui.quality.plots import SequencePlot, SiteHistograms
from napari_endoscc.gui.quality.suggestions import FrameSuggestions
from napari_endoscc.gui.quality.survey import Survey
from napari_endoscc.gui.quality.table import Table
from napari_endoscc.gui.widgets import Button, Choice, Fold, Heading, Panel, Text, form, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.study.classes import CLE_CLASSES

SEQUENCE, STUDY = "This sequence", "Whole study"
ALL_FRAMES = "All frames"


class QualityPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.survey = Survey(workspace)
        self.layers = PreparationLayers(workspace)
        self.disc = DiscEditor(workspace)
        self.plot = SequencePlot()
        self.frame_text = Text()
        self.scope = Choice(SEQUENCE, STUDY)
        self.measure = Button("Go on measuring", self.survey.refresh)
        self.exclusion = Exclusion(workspace, self.survey)
        self.flag_text = Text()
        self.histograms = SiteHistograms()
        self.histogram_class = Choice(ALL_FRAMES)
        self.sites = Fold(
            "Histograms by site", form({"Frames of": self.histogram_class}), self.histograms
        )
        self._scroll_later = QTimer(self, singleShot=True, interval=100)  # once it is laid out
        self.suggestions = FrameSuggestions(workspace)
        self.add(
            Fold("Show as layers", self.layers, self.disc, expanded=True),
            self.plot,
            self.frame_text,
            self.measure,
            row(Heading("Exclude frames of"), self.scope),
            self.exclusion,
            self.flag_text,
            self.sites,
            self.suggestions,
            Text("Keys: A and D step through frames; X excludes the frame or takes it back."),
        )
        self._connect()
        keys: Bindings = {
            "A": partial(workspace.step, -1),
            "D": partial(workspace.step, 1),
            "X": self.exclusion.toggle_frame,
        }
        Keys(self, workspace.canvas.widget, {**keys, **self.exclusion.history.keys})

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.survey.watch(True)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous() and not self._workspace.closed:
            self.survey.watch(False)

    def _connect(self) -> None:
        self.scope.currentTextChanged.connect(lambda to: self.survey.set_whole_study(to == STUDY))
        self._scroll_later.timeout.connect(self._scroll_to_histograms)
        self.sites.toggle.toggled.connect(self._show_sites)
        self.histogram_class.currentIndexChanged.connect(self._draw_histograms)
        self.survey.changed.connect(self._show_table)
        self.exclusion.previewed.connect(self._show_preview)
        self.plot.frame_clicked.connect(self._workspace.go_to)
        for plot in (self.plot, self.histograms):
            plot.threshold_moved.connect(self.exclusion.set_threshold)
        self._workspace.frame_changed.connect(self._show_frame)

    def _show_sites(self, expanded: bool) -> None:
        if expanded:
            self.scope.setCurrentText(STUDY)  # one sequence has only one site
            self._scroll_later.start()

    def _scroll_to_histograms(self) -> None:
        page = self.parentWidget().parentWidget()
        page.ensureWidgetVisible(self.histograms, 0, 0)

    def _show_table(self) -> None:
        table = self.survey.table
        self.measure.setVisible(self.survey.interrupted)
        self.flag_text.setText(_flag_counts(table) if table else "")
        if table is not None:
            self._list_classes([name for name, members in table.classes.items() if members.any()])
        self._draw_histograms()
        self._show_frame()

    def _list_classes(self, names: list[str]) -> None:
        """The CLE paper plots normal frames only, so a healthy class is the first choice."""
        choice = self.histogram_class
        listed = [choice.itemText(index) for index in range(1, choice.count())]
        if names != listed:
            with QSignalBlocker(choice):
                choice.clear()
                choice.addItems([ALL_FRAMES, *names])
                choice.setCurrentText(CLE_CLASSES[0])

    def _draw_histograms(self) -> None:
        choice = self.histogram_class
        label = choice.currentText() if choice.currentIndex() > 0 else None
        self.histograms.show_table(self.survey.table, label)

    def _show_preview(self) -> None:
        table = self.survey.table
        threshold = None if table is None else self.exclusion.threshold.value()
        self.plot.set_threshold(threshold)
        self.histograms.set_threshold(None if threshold is None else max(threshold, 1), "x")
        self.plot.show_table(table, self.exclusion.chosen)

    def _show_frame(self) -> None:
        table, frame = self.survey.table, self._workspace.frame
        self.plot.set_cursor(frame)
        if self._workspace.frames is None:
            self.frame_text.setText("Open a recording to see the quality of its frames.")
        else:
            self.frame_text.setText(f"Frame {frame}: {_describe(table, frame)}")


def _describe(table: Table | None, frame: int) -> str:
    if table is None or not table.is_measured(frame):
        return "not measured"
    quality = table.qualities[frame]
    parts = [] if quality.median is None else [f"median {quality.median:g}"]
    parts += [FLAG_NAMES[flag].lower() for flag in quality.flags]
    return ", ".join(parts + ["excluded"] * bool(table.excluded[frame]))


def _flag_counts(table: Table) -> str:
    counts = {name.lower(): table.flags[flag].sum() for flag, name in FLAG_NAMES.items()}
    raised = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    return f"Flags: {raised or 'none'}"
