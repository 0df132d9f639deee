"""The current frame's patches as a Shapes layer. It is only a view: edits go to the study."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from napari.layers import Shapes
from qtpy.QtCore import QObject

from napari_endoscc.gui.annotate.reading import NEUTRAL, Reading
from napari_endoscc.gui.internals import learn_letters
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.consensus import Place, places

PATCHES = "Patches"
EDGE_SHARE = 0.04
UNDECIDED = "#707070"  # not white, which singles out the selected patch
PALE = 150  # a caption is black on tissue brighter than this
CAPTION_AT = np.array([0.92, 0.04])  # low in the patch, to leave the tissue in view
_TEXT = {"string": "{caption}", "color": {"feature": "ink"}, "size": 7, "anchor": "upper_left"}


class _Mark(NamedTuple):
    box: Box
    colour: str
    caption: str


class PatchLayer(QObject):
    @classmethod
    def of(cls, workspace: Workspace) -> PatchLayer:
        return workspace.findChild(cls) or cls(workspace)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._reading = workspace, Reading.of(workspace)
        self.patches: list[Place] = []
        self._marks: list[_Mark] = []
        self._wanted: list[_Mark] = []
        self._pointed_out: Place | None = None
        workspace.frame_changed.connect(self.refresh)
        workspace.study_edited.connect(self.refresh)
        self._reading.reader_changed.connect(self.refresh)
        self.refresh()

    @property
    def boxes(self) -> list[Box]:
        return [patch.box for patch in self.patches if patch.box]

    def patch_at(self, y: float, x: float) -> Place | None:
        """Of the patches that hold a pixel, the one whose centre is nearest."""

        def reach(patch: Place) -> float:
            assert patch.box
            left, top, size = patch.box
            return max(abs(x + 0.5 - left - size / 2), abs(y + 0.5 - top - size / 2)) / size

        nearest = min(self.patches, key=reach, default=None)
        return nearest if nearest and reach(nearest) <= 0.5 else None

    def point_out(self, place: Place | None) -> None:
        """Outline a patch in white, even a proposal, which has no label."""
        self._pointed_out = place
        self.refresh()

    def refresh(self) -> None:
        spot = self._reading.spot
        labels = spot.study.annotations_on(spot.recording.id, spot.frame) if spot else []
        self.patches = [self._reading.visible(one) for one in places(a for a in labels if a.box)]
        marks = {patch.box: self._mark(patch) for patch in self.patches}
        extra = self._pointed_out
        if spot and extra and extra.box and extra[:2] == (spot.recording.id, spot.frame):
            if extra.box in marks:
                marks[extra.box] = marks[extra.box]._replace(colour=NEUTRAL)
            elif not extra.opinions:
                marks[extra.box] = self._mark(extra)._replace(colour=NEUTRAL)
        self._wanted = list(marks.values())
        layer = self._workspace.canvas.get(PATCHES)
        if self._workspace.frames is None:
            self._workspace.canvas.remove(PATCHES)
        elif layer is None and marks:
            self.prepare()
        elif layer is not None and PATCHES not in self._workspace.turns:
            self._draw(layer, self._wanted)

    def prepare(self) -> None:
        """Have the layer made, also if the user has deleted it."""
        if self._workspace.canvas.get(PATCHES) is None:
            self._workspace.turns.add(PATCHES, self._arrive())

    def _arrive(self) -> Iterator[None]:
        """napari is slow to draw shapes, text and each letter for the first time."""
        workspace = self._workspace
        yield from learn_letters(workspace.viewer, "".join(m.caption for m in self._wanted))
        while workspace.frames is not None:
            if (layer := workspace.canvas.get(PATCHES)) is not None:
                self._draw(layer, self._wanted)
                return
            layer = self._add_layer()
            yield
            layer.text.visible, layer.visible = False, True
            yield
            layer.text.visible = True
            yield

    def _add_layer(self) -> Shapes:
        # Given no shape to start with, napari spends a second warming up kernels.
        self._marks = [_Mark(Box(0, 0, 1), NEUTRAL, "")]
        start, features = [_corners(Box(0, 0, 1))], self._captions(self._marks)
        layer = Shapes(start, name=PATCHES, features=features, text=_TEXT, opacity=1, visible=False)
        self._workspace.canvas.add(layer)
        # napari's own tools would change the picture and not the study.
        layer.events.editable.connect(lambda: setattr(layer, "editable", False))
        layer.editable = False
        return layer

    def _mark(self, patch: Place) -> _Mark:
        assert patch.box
        label = patch.label
        if label is None:
            return _Mark(patch.box, UNDECIDED, "differ" if patch.opinions else "?")
        caption = f"{self._reading.key_of(label)} {label[:4]}"
        return _Mark(patch.box, self._reading.colour_of(label), caption)

    def _draw(self, layer: Shapes, marks: list[_Mark]) -> None:
        """A click only adds its own rectangle: each call to napari costs several milliseconds."""
        if len(self._marks) != layer.nshapes or not set(self._marks) <= set(marks):
            layer.data, self._marks = [], []
        drawn = set(self._marks)
        if new := [mark for mark in marks if mark not in drawn]:
            self._marks += new
            layer.text.translation = CAPTION_AT * new[0].box.size
            # They lie inside the frame, so napari need not measure the scene again.
            with layer.events.blocker_all(), layer.block_thumbnail_update():
                layer.add_rectangles(
                    [_corners(mark.box) for mark in new],
                    edge_color=[mark.colour for mark in new],
                    edge_width=[EDGE_SHARE * mark.box.size for mark in new],
                    face_color="transparent",
                )
                layer.features = self._captions(self._marks)
            layer.refresh(thumbnail=False, extent=False, highlight=False)

    def _captions(self, marks: list[_Mark]) -> dict[str, np.ndarray]:
        frames = self._workspace.frames
        assert frames is not None
        pixels = frames[self._workspace.frame]
        inks = [_ink(pixels[mark.box.slices]) for mark in marks]
        captions = [mark.caption for mark in marks]
        return {"caption": np.array(captions, dtype=object), "ink": np.array(inks, dtype=object)}


def _ink(patch: np.ndarray) -> str:
    is_pale = patch.size and patch.dtype == np.uint8 and patch[-1].mean() > PALE
    return "black" if is_pale else "white"


def _corners(box: Box) -> np.ndarray:
    square = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
    edge = EDGE_SHARE * box.size  # drawn inside the patch, so that neighbours both show
    return square * (box.size - edge) + (box.y - 0.5 + edge / 2, box.x - 0.5 + edge / 2)
