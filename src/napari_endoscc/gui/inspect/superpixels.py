"""A class map that follows the tissue's borders, with the area of each class."""

from functools import partial

from qtpy.QtWidgets import QCheckBox

from napari_endoscc.gui.maps.layers import CLASSES, class_colormap
from napari_endoscc.gui.maps.source import MapRequest
from napari_endoscc.gui.widgets import Readout, Stack
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.methods.score_map import ScoreMap
from napari_endoscc.methods.superpixels import Superpixels, superpixel_map
from napari_endoscc.progress import Progress

LAYER, SEGMENTING = "Superpixels", "Finding superpixels"


class SuperpixelView(Stack):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._maps = workspace, workspace.maps
        self.wanted = QCheckBox("Superpixel map")
        self.areas = Readout()
        super().__init__(self.wanted, self.areas)
        self._scores: ScoreMap | None = None
        self._found: Superpixels | None = None
        self._colours: list[str] = []
        self._replaced_classes = False
        self.wanted.toggled.connect(self._toggle)
        self._maps.changed.connect(self._follow_map)

    def _toggle(self, wanted: bool) -> None:
        """It takes the class map's place, since one over the other shows neither."""
        if wanted:
            self._replaced_classes = CLASSES in self._maps.kinds
        if self._replaced_classes:
            self._maps.set_kind(CLASSES, not wanted)
        self._follow_map()

    def _follow_map(self) -> None:
        workspace = self._workspace
        shown = self._maps.shown[0] if self._maps.shown and self.wanted.isChecked() else None
        if (scores := shown[1] if shown else None) is not self._scores:
            self._scores, self._found = scores, None
            workspace.jobs.cancel(SEGMENTING)
            workspace.canvas.withhold(LAYER)
            self.areas.clear()
            if shown:
                workspace.jobs.latest(SEGMENTING, partial(_segment, *shown), self._use)
        if not self.wanted.isChecked() or not self._maps.models:
            workspace.canvas.remove(LAYER)
        elif self._found is not None:
            self._use(self._found)

    def _use(self, found: Superpixels) -> None:
        self._found = found
        request, scores = self._maps.shown[0]
        card, tau = request.model.card, self._workspace.tau
        canvas, colormap = self._workspace.canvas, class_colormap(card)
        is_new, colours = canvas.get(LAYER) is None, [card.colours[name] for name in card.classes]
        layer = canvas.show_labels(LAYER, found.classes(tau), opacity=1.0, colormap=colormap)
        if not is_new and colours != self._colours:  # restyling is slow
            layer.colormap = colormap
        self._colours = colours
        field, microns = scores.field.sum(), request.frames.recording.microns_per_pixel
        areas = found.areas(tau)
        lines = [*zip(card.classes, areas, strict=True), ("rejected", field - areas.sum())]
        self.areas.show_text("\n".join(_area(*line, field, microns) for line in lines))


def _segment(request: MapRequest, scores: ScoreMap, progress: Progress) -> Superpixels:
    pixels = request.frames.read(request.index)
    prepared = prepare_frame(pixels, request.model.card.modality, request.disc)
    return superpixel_map(prepared.image, scores)


def _area(name: str, pixels: int, field: int, microns: float | None) -> str:
    size = f"{pixels * microns**2:,.0f} µm²" if microns else f"{pixels:,} pixels"
    return f"{name}: {size}, {pixels / max(field, 1):.0%} of the field"
