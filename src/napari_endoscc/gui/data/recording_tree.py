"""The study's sequences, each of which opens to show its files."""

from collections.abc import Callable, Mapping, Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidget, QTreeWidgetItem

from napari_endoscc.gui.widgets import plain_tip
from napari_endoscc.study.records import FrameSequence, StudyRecording

SHOWN_DETAILS = ("patient", "site", "cohort")
MIXED = "(several)"
_WIDTHS = (46, 62, 44, 48)


def shared_value(files: Sequence[StudyRecording], detail: str) -> str:
    values = {getattr(file, detail) or "" for file in files}
    return MIXED if len(values) > 1 else "".join(values)


class _Item(QTreeWidgetItem):
    def __init__(
        self, name: str, files: Sequence[StudyRecording], problems: Mapping[str, str]
    ) -> None:
        states = sorted({problems[file.id] for file in files if file.id in problems})
        title = f"⚠ {', '.join(states)}: {name}" if states else name
        frames = str(sum(file.frames for file in files))
        super().__init__([title, frames, *(shared_value(files, one) for one in SHOWN_DETAILS)])
        self.files = files
        self.setToolTip(0, plain_tip(str(files[0].path.parent if files[1:] else files[0].path)))
        if files[1:]:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


class RecordingTree(QTreeWidget):
    def __init__(self, on_open: Callable[[StudyRecording], object]) -> None:
        super().__init__()
        self._problems: Mapping[str, str] = {}
        self._items: list[_Item] = []
        self.setHeaderLabels(["Sequence", "Frames", *map(str.title, SHOWN_DETAILS)])
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setUniformRowHeights(True)
        self.setExpandsOnDoubleClick(False)
        self.setIndentation(14)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setMinimumHeight(170)
        self.setStyleSheet("QHeaderView::section { padding: 1px }")
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, width in enumerate(_WIDTHS, start=1):
            self.setColumnWidth(column, width)
        self.itemExpanded.connect(self._list_files)
        self.itemDoubleClicked.connect(lambda item, _: on_open(item.files[0]))

    def selected(self) -> list[StudyRecording]:
        return list(
            {file.id: file for item in self.selectedItems() for file in item.files}.values()
        )

    def fill(self, sequences: Sequence[FrameSequence], problems: Mapping[str, str]) -> None:
        """List the sequences anew, keeping what was open, selected and in view."""
        chosen = {file.id for file in self.selected()}
        opened = {file.id for item in self._items if item.isExpanded() for file in item.files}
        position = self.verticalScrollBar().value()
        self.blockSignals(True)
        self.clear()
        self._problems = problems
        self._items = [_Item(one.name, one.recordings, problems) for one in sequences]
        self.addTopLevelItems(self._items)
        for item in self._items:
            if item.files[0].id in opened:
                self._list_files(item)
                item.setExpanded(True)
            self._select_within(item, chosen)
        self.blockSignals(False)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(position)
        self.itemSelectionChanged.emit()

    def _select_within(self, item: _Item, chosen: set[str]) -> None:
        if all(file.id in chosen for file in item.files):
            item.setSelected(True)
        else:
            for index in range(item.childCount()):
                self._select_within(item.child(index), chosen)

    def _list_files(self, item: _Item) -> None:
        if item.files[1:] and not item.childCount():
            item.addChildren([_Item(file.path.name, [file], self._problems) for file in item.files])
