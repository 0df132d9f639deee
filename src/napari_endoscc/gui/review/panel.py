"""The Review step."""

from functools import partial
from typing import NamedTuple

from qtpy.QtGui import QHideEvent, QShowEvent

from napari_endoscc.gui.annotate.bare_tissue import BareTissue
from napari_endoscc.gui.annotate.class_list import ClassButtons
from napari_endoscc.gui.annotate.keys import Keys, class_keys
from napari_endoscc.gui.annotate.patch_layer import PatchLayer
from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.annotate.undo import UndoButtons
from napari_endoscc.gui.review.advice import Advice
from napari_endoscc.gui.review.answers import Answers
from napari_endoscc.gui.review.filters import Filters
from napari_endoscc.gui.review.gallery import Gallery
from napari_endoscc.gui.review.tiles import Query, Tile, View, find_tiles
from napari_endoscc.gui.widgets import Button, Panel, Text, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.progress import Progress
from napari_endoscc.study.consensus import Agreement, agreements
from napari_endoscc.study.store import Study

LISTING = "Listing labels"
HINTS = {
    View.LABELS: "Select, then a class key or Delete.",
    View.PROPOSALS: "Enter, a class key, or Delete to skip.",
    View.ERRORS: "Likeliest first. Enter takes the suggestion (?).",
    View.MODEL: "Enter takes the model's class (?).",
    View.DISPUTED: "Left out of training. A class key settles.",
    View.UNREAD: "A class key adds your own reading.",
}


class _Listed(NamedTuple):
    tiles: list[Tile]
    readers: list[str]
    agreements: list[Agreement]


class ReviewPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._reading = workspace, Reading.of(workspace)
        self._keep_place = False
        self._tissue = BareTissue(workspace)
        self.filters = Filters(self._reading)
        self.advice = Advice(workspace)
        self.gallery = Gallery(self._reading)
        self.summary, self.about = Text(), Text()
        answers, undo = Answers(self._reading, self.gallery), UndoButtons(workspace)
        self.accept = Button("Accept", answers.accept, "Take the suggested class (Enter)")
        self.delete = Button("Delete", answers.delete, "Delete key")
        self.add(self.filters, self.advice, self.summary)
        self.add(self.gallery, stretch=1)
        classes = ClassButtons(self._reading, answers.give_class, marked=False)
        self.add(self.about, classes, row(self.accept, self.delete, undo))
        accepting = dict.fromkeys(("Return", "Enter"), answers.accept)
        deleting = dict.fromkeys(("Del", "Backspace"), answers.delete)
        Keys(
            self,
            workspace.canvas.widget,
            {
                **class_keys(answers.give_class),
                **accepting,
                **deleting,
                **undo.keys,
                "M": self._tissue.toggle,
            },
            self.gallery,
        )
        self.gallery.chosen.connect(self._show_in_frame)
        self.gallery.selectionModel().selectionChanged.connect(self._follow_selection)
        self.filters.changed.connect(self._follow_filters)
        self.advice.arrived.connect(self._follow_filters)
        self._reading.reader_changed.connect(self._start_afresh)
        workspace.study_changed.connect(self._start_afresh)
        workspace.study_edited.connect(self._list)
        self._start_afresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._list()

    def hideEvent(self, event: QHideEvent) -> None:
        self._tissue.restore_maps()
        if not self._workspace.closed:
            PatchLayer.of(self._workspace).point_out(None)

    def _start_afresh(self) -> None:
        """Nothing of another study, or that blind mode hides, stays up while the list is made."""
        self._workspace.jobs.cancel(LISTING)
        self.gallery.fill([], keep_place=False)
        self.filters.offer([])
        self.summary.setText("" if self._workspace.study else "Open a study in the Data step.")
        self._follow_selection()
        self._list()

    def _follow_filters(self) -> None:
        self._keep_place = False
        self._list()
        self.gallery.setFocus()

    def _list(self) -> None:
        study, view = self._workspace.study, self.filters.shown
        query = self.filters.query(self.advice.doubts.get(view, {}))
        self.advice.set_view(view, query.patient)
        self.accept.setVisible(view in (View.PROPOSALS, View.ERRORS, View.MODEL))
        self.delete.setText("Skip" if view is View.PROPOSALS else "Delete")
        if study is not None and self.isVisible():
            self._workspace.jobs.latest(LISTING, partial(_listed, study, query), self._show)

    def _show(self, listed: _Listed) -> None:
        assert self._workspace.study
        files = self._workspace.study.recordings()
        self.gallery.patients = {file.id: file.patient or "" for file in files}
        self.gallery.fill(listed.tiles, self._keep_place)
        self._keep_place = True
        hint = f"Shown: {len(listed.tiles):,}. {HINTS[self.filters.shown]}"
        self.summary.setText("\n".join([hint, *map(_agreement_line, listed.agreements)]))
        self.filters.offer(listed.readers)
        self._follow_selection()

    def _follow_selection(self) -> None:
        tiles = self.gallery.selected()
        for button in (self.accept, self.delete):
            button.require("" if tiles else "Select tiles first.")
        about = _about(tiles[0]) if len(tiles) == 1 else f"Selected: {len(tiles):,}"
        self.about.setText(about)

    def _show_in_frame(self) -> None:
        study, tile = self._workspace.study, self.gallery.current
        if study and tile and tile.place.recording in self.gallery.patients:
            key, frame, box = tile.where
            self._tissue.hide_maps()
            PatchLayer.of(self._workspace).point_out(tile.place)
            self._workspace.edit(
                lambda: self._workspace.show(study.recording(key).path, frame, box)
            )


def _listed(study: Study, query: Query, progress: Progress) -> _Listed:
    tiles = find_tiles(study, query)
    progress.check()
    readers = [] if query.blind else study.readers()
    return _Listed(tiles, readers, agreements(study.places()) if len(readers) > 1 else [])


def _agreement_line(agreement: Agreement) -> str:
    kappa = "undefined" if agreement.kappa is None else f"{agreement.kappa:.2f}"
    names = " and ".join(agreement.readers)
    return f"{names}: Cohen's κ {kappa}, agreeing on {agreement.agreed:,} of {agreement.places:,}."


def _about(tile: Tile) -> str:
    lines = []
    for one in tile.place.opinions:
        notes = [one.basis, one.time[:10], *["proposed"] * one.proposed, *["settled"] * one.verdict]
        lines.append(f"{one.reader}: {one.label} ({', '.join(notes)})")
    lines += [f"Suggested: {tile.suggested}"] * bool(tile.suggested)
    return "\n".join(lines) or "Not labelled by you yet."
