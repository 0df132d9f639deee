"""The layers that show one model's map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import Colormap, DirectLabelColormap

from napari_endoscc.gui.canvas import Canvas
from napari_endoscc.gui.maps import pictures
from napari_endoscc.gui.maps.colour_bars import ColourBars
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.confidence import Status
from napari_endoscc.methods.score_map import ScoreMap

CLASSES, PROBABILITY, ACTIVATION, REJECTION = "Classes", "Probability", "Activation", "Rejection"
KINDS = (CLASSES, PROBABILITY, ACTIVATION, REJECTION)
STATUS_COLOURS = {
    Status.UNSURE: "#ffffff",
    Status.UNFAMILIAR: "#ff66ff",
    Status.NOT_ASSESSABLE: "#c0c0c0",
}
EVIDENCE_COLOURS = ["#2166ac", "#f7f7f7", "#b2182b"]
SHADED = (PROBABILITY, ACTIVATION)
SOLID_ALPHA, FAINT_ALPHA = "70", "30"


@dataclass(frozen=True)
class Drawing:
    """Everything that decides how a map looks."""

    card: ModelCard
    scores: ScoreMap
    tau: float
    class_name: str
    numbers: Sequence[int]
    left: int  # the second model's map lies to the right of the first

    def offers(self, kind: str) -> bool:
        if kind in SHADED and self.class_name not in self.card.classes:
            return False
        return kind != ACTIVATION or self.scores.activation is not None

    @property
    def class_index(self) -> int:
        return self.card.classes.index(self.class_name)

    @property
    def place(self) -> Grid:
        return Grid((0, self.left), (1, 1), (1, 1), self.scores.field.shape)


class MapLayers:
    def __init__(
        self, canvas: Canvas, bars: ColourBars, suffix: str, on_toggle: Callable[[str, bool], None]
    ) -> None:
        self._canvas, self._bars, self._suffix, self._on_toggle = canvas, bars, suffix, on_toggle
        self._arriving: list[str] = []  # added, and still hidden
        self._drawn: set[str] = set()
        self._styled: dict[str, object] = {}
        self._named: dict[str, str] = {}  # after which class; the user's name lasts until another

    def layer(self, kind: str) -> Layer | None:
        return self._canvas.get(kind + self._suffix)

    def draw(self, kind: str, drawing: Drawing) -> None:
        is_new = self.layer(kind) is None
        style = self._new_style(kind, drawing, is_new)
        show = self._canvas.show_labels if kind in (CLASSES, REJECTION) else self._canvas.show_image
        fixed = {"opacity": 1.0 if kind == CLASSES else 0.55, "visible": False}
        layer = show(kind + self._suffix, _picture(kind, drawing), drawing.place, **fixed, **style)
        self._drawn.add(kind)
        if is_new:
            self._arriving.append(kind)
            layer.events.visible.connect(lambda _: self._notice_toggle(kind))
            if kind in SHADED:
                self._bars.follow(layer)
        else:
            for name, value in style.items():
                setattr(layer, name, value)
        if kind in SHADED and (is_new or self._named.get(kind) != drawing.class_name):
            self._named[kind] = drawing.class_name
            layer.name = f"{kind}{self._suffix}: {drawing.class_name}"

    @property
    def arriving(self) -> bool:
        return bool(self._arriving)

    def reveal_next(self, chosen: set[str]) -> None:
        """Rejection is first, or unsure maps would pass for results."""
        kind = self._arriving.pop()
        self.set_visible(kind, kind in chosen)

    def set_visible(self, kind: str, visible: bool) -> None:
        layer = self.layer(kind)
        if layer is not None and layer.visible != visible and kind not in self._arriving:
            layer.visible = visible

    def blank(self, kind: str) -> None:
        """Empty a layer without hiding it, which would undo the user's choice of layers."""
        if kind in self._drawn and (layer := self.layer(kind)) is not None:
            empty = np.nan if layer.data.dtype.kind == "f" else 0
            self._canvas.refill(layer, np.full_like(layer.data, empty))
        self._drawn.discard(kind)

    def remove(self) -> None:
        for kind in KINDS:
            self._canvas.remove(kind + self._suffix)

    def take_deleted(self) -> list[str]:
        """The kinds whose layers the user has deleted since the last call."""
        return [kind for kind in KINDS if self._canvas.forget_if_deleted(kind + self._suffix)]

    def _notice_toggle(self, kind: str) -> None:
        if (layer := self.layer(kind)) is not None:  # else it is on its way out
            self._on_toggle(kind, layer.visible)

    def _new_style(self, kind: str, drawing: Drawing, is_new: bool) -> dict[str, Any]:
        """Restyling is slow and undoes the user's changes, so a mere refit gets none."""
        card = drawing.card
        basis = (card.method, card.classes, card.colours)
        if not is_new and self._styled.get(kind) == basis:
            return {}
        self._styled[kind] = basis
        return _style(kind, drawing)


def class_colormap(card: ModelCard) -> DirectLabelColormap:
    colours: dict[int | None, str] = {None: "transparent", pictures.INK: "white"}
    for label, name in enumerate(card.classes, start=1):
        colours[label] = card.colours[name] + SOLID_ALPHA
        colours[label + pictures.FAINT] = card.colours[name] + FAINT_ALPHA
    return DirectLabelColormap(color_dict=colours)


def _picture(kind: str, drawing: Drawing) -> np.ndarray:
    if kind == CLASSES:
        return pictures.class_picture(drawing.scores, drawing.tau, drawing.numbers)
    if kind == REJECTION:
        return pictures.rejection_picture(drawing.scores, drawing.tau)
    if kind == PROBABILITY:
        return pictures.probability_picture(drawing.scores, drawing.class_index)
    return pictures.activation_picture(drawing.scores, drawing.class_index)


def _style(kind: str, drawing: Drawing) -> dict[str, Any]:
    if kind == CLASSES:
        return {"colormap": class_colormap(drawing.card)}
    if kind == REJECTION:
        colours: dict[int | None, str] = {
            int(status): colour for status, colour in STATUS_COLOURS.items()
        }
        return {"colormap": DirectLabelColormap(color_dict={None: "transparent", **colours})}
    if kind == PROBABILITY:
        return {"colormap": "viridis"}
    assert drawing.scores.activation is not None
    strength = np.abs(pictures.evidence(drawing.scores.activation.logits, drawing.class_index))
    limit = float(np.ceil(np.nanmax(strength, initial=1)))
    colormap = Colormap(EVIDENCE_COLOURS, name="evidence")
    return {"colormap": colormap, "contrast_limits": (-limit, limit)}
