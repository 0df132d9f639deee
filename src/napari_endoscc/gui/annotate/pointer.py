"""What the mouse does on the canvas while the Annotate step is open."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from napari import Viewer
from qtpy.QtCore import QPointF, QRectF

from napari_endoscc.gui.annotate.patch_layer import PatchLayer
from napari_endoscc.gui.annotate.preview import Preview
from napari_endoscc.gui.annotate.reading import NEUTRAL, Reading, Spot
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.progress import Progress
from napari_endoscc.study.annotations import place_box
from napari_endoscc.study.consensus import Place
from napari_endoscc.study.placing import Ground, overlaps
from napari_endoscc.study.records import NewAnnotation

LEFT, RIGHT = 1, 2
DRAG_DISTANCE = 5  # screen pixels; a hand that moves less than this has clicked
SURVEYING = "Looking for glare"


class _At(NamedTuple):
    """The pointer, in frame pixels and on the screen."""

    y: float
    x: float
    screen: QPointF


class Pointer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._reading, self._layer = Reading.of(workspace), PatchLayer.of(workspace)
        self.preview = Preview(workspace.canvas.widget)
        self._at: _At | None = None
        self._ground: Ground | None = None
        self._active = False
        self.preview.left.connect(self._forget)
        camera = workspace.viewer.scene.camera
        camera.events.center.connect(self._follow_camera)
        camera.events.zoom.connect(self._follow_camera)
        workspace.frame_changed.connect(self._survey)
        workspace.study_edited.connect(self._update)
        self._reading.class_changed.connect(self._update)

    def set_active(self, active: bool) -> None:
        if active != self._active:
            viewer, change = self._workspace.viewer, list.append if active else list.remove
            change(viewer.mouse_drag_callbacks, self._press)
            change(viewer.mouse_move_callbacks, self._move)
            self._active, self._at = active, None
            self._survey()

    def delete(self) -> None:
        """Delete the patch under the pointer: only the reader's own label, if they gave one."""
        spot, patch = self._reading.spot, self._patch()
        if spot and patch:
            labels = patch.as_read_by(self._reading.reader).opinions or patch.opinions
            self._workspace.edit(lambda: spot.study.delete(one.id for one in labels))
        else:
            self._workspace.say("Point at a patch to delete it.")

    def relabel(self) -> None:
        spot, patch, label = self._reading.spot, self._patch(), self._reading.label
        if spot and patch and label:
            self._workspace.edit(lambda: spot.study.correct([patch], label))

    def _patch(self) -> Place | None:
        return self._layer.patch_at(self._at.y, self._at.x) if self._at else None

    def _locate(self, event: Any) -> _At:
        y, x = self._workspace.canvas.pixel_at(event.position)
        self._at = _At(y, x, QPointF(*map(float, event.pos)))
        return self._at

    def _forget(self) -> None:
        self._at = None
        self.preview.hide()

    def _follow_camera(self) -> None:
        """Other tissue now lies under a pointer that has not moved."""
        if self._at is not None and not self._workspace.closed:
            self._at = _At(*self._workspace.canvas.pixel_under(self._at.screen), self._at.screen)
            self._update()

    def _move(self, viewer: Viewer, event: Any) -> None:
        # napari passes moves on late, so one can arrive after the pointer has left.
        if not event.is_dragging and self._reading.spot and self.preview.has_pointer:
            self._locate(event)
            self._update()

    def _press(self, viewer: Viewer, event: Any) -> Iterator[None]:
        spot, active = self._reading.spot, viewer.layers.selection.active
        if spot is None or "Alt" in event.modifiers or (active and active.mode != "pan_zoom"):
            return
        start, button = self._locate(event), event.button
        outlining, forced = (
            "Shift" in event.modifiers,
            {"Control", "Meta"} & {key.name for key in event.modifiers},
        )
        patch = None if forced else self._patch()
        holding = button == LEFT and (outlining or bool(patch and patch.opinions))
        could_pan, path = viewer.scene.camera.mouse_pan, [start]
        viewer.scene.camera.mouse_pan = could_pan and not holding
        try:
            yield
            while event.type == "mouse_move":
                path.append(self._locate(event))
                if holding:
                    self._show_drag(spot, None if outlining else patch, path)
                yield
        finally:
            viewer.scene.camera.mouse_pan = could_pan
        path.append(self._locate(event))
        if all((at.screen - start.screen).manhattanLength() < DRAG_DISTANCE for at in path):
            self._at = start
            self._workspace.edit(partial(self._click, spot, patch, button))
        elif holding and outlining:
            self._fill(spot, path)
        elif holding and patch:
            self._workspace.edit(partial(self._drop, spot, patch, path))
        self._update()

    def _click(self, spot: Spot, patch: Place | None, button: int) -> None:
        label = self._reading.label
        if button == RIGHT:
            self.delete()
        elif label is None:
            self._workspace.warn("The study has no classes. Add one under Edit classes.")
        elif button == LEFT and (patch is None or self._is_unread(patch)):
            box = patch.box if patch else self._new_box(spot)
            if box is not None:
                new = NewAnnotation(spot.recording.id, label, spot.frame, box)
                spot.study.add_annotations([new], "Add patch")

    def _is_unread(self, patch: Place) -> bool:
        return not patch.as_read_by(self._reading.reader).opinions

    def _new_box(self, spot: Spot) -> Box | None:
        at, (height, width), size = self._at, spot.recording.shape, spot.study.patch_size
        if at is None or not (-0.5 <= at.y < height and -0.5 <= at.x < width):
            return None
        return place_box(spot.recording, at.x - size // 2, at.y - size // 2, size)

    def _dragged(self, spot: Spot, box: Box, path: list[_At]) -> Box:
        x, y = box.x + path[-1].x - path[0].x, box.y + path[-1].y - path[0].y
        return place_box(spot.recording, x, y, box.size)

    def _drop(self, spot: Spot, patch: Place, path: list[_At]) -> None:
        assert patch.box
        box = self._dragged(spot, patch.box, path)
        with spot.study.edit("Move patch"):
            for opinion in patch.opinions:
                spot.study.move_patch(opinion.id, box.x, box.y)

    def _fill(self, spot: Spot, path: list[_At]) -> None:
        workspace, label, taken = self._workspace, self._reading.label, self._layer.boxes
        survey, size = self._surveyor(spot), spot.study.patch_size

        def store(boxes: list[Box]) -> None:
            new = [NewAnnotation(spot.recording.id, label or "", spot.frame, box) for box in boxes]
            if workspace.edit(lambda: spot.study.add_annotations(new, "Fill region")):
                workspace.say(f"Patches added: {len(new)}.")
            elif not new:
                workspace.say("No patch fits in that outline, clear of glare and other patches.")

        outline = [at[:2] for at in path]
        name = f"Filling the outline at {path[0].x:.0f}, {path[0].y:.0f}"
        workspace.jobs.start(
            name, lambda progress: survey(progress).fill(outline, size, taken), store
        )

    def _surveyor(self, spot: Spot) -> Callable[[Progress], Ground]:
        frames, index, modality = self._workspace.frames, self._workspace.frame, spot.study.modality

        def survey(_: Progress) -> Ground:
            assert frames is not None
            return Ground.of(frames.read(index), modality or "nbi", spot.recording.disc)

        return survey

    def _survey(self) -> None:
        def use(ground: Ground) -> None:
            self._ground = ground
            self._update()

        self._ground = None
        self._workspace.jobs.cancel(SURVEYING)
        if self._active and (spot := self._reading.spot):
            self._layer.prepare()  # made now, so that the first click is as quick as the rest
            self._workspace.jobs.latest(SURVEYING, self._surveyor(spot), use)
        self._update()

    def _update(self) -> None:
        spot, patch, label = self._reading.spot, self._patch(), self._reading.label
        if patch and patch.box and label and self._is_unread(patch):
            said = ", ".join(f"{one.reader}: {one.label}" for one in patch.opinions)
            self._show_box(patch.box, NEUTRAL, f"{said or 'Unread'} (click to say {label})", [])
        elif patch and patch.box:
            self._show_box(patch.box, NEUTRAL, patch.label or "Readers differ", [])
        elif (
            spot
            and label
            and min(spot.recording.shape) >= spot.study.patch_size
            and (box := self._new_box(spot))
        ):
            self._show_box(box, self._reading.colour_of(label), label, self._faults(box))
        else:
            self.preview.hide()

    def _show_drag(self, spot: Spot, patch: Place | None, path: list[_At]) -> None:
        if patch and patch.box:
            box = self._dragged(spot, patch.box, path)
            self._show_box(box, NEUTRAL, patch.label or "", self._faults(box, patch.box))
        else:
            colour = self._reading.colour_of(self._reading.label)
            self.preview.show_outline([at.screen for at in path], colour)

    def _faults(self, box: Box, itself: Box | None = None) -> list[str]:
        others = [other for other in self._layer.boxes if other != itself]
        faults = self._ground.faults(box) if self._ground else []
        return faults + ["overlap"] * overlaps(box, others)

    def _show_box(self, box: Box, colour: str, caption: str, faults: list[str]) -> None:
        assert self._at
        y, x, screen = self._at
        workspace = self._workspace
        scale = workspace.viewer.scene.camera.zoom * workspace.canvas.position_of(1, 1)[0]
        corner = screen + QPointF(box.x - 0.5 - x, box.y - 0.5 - y) * scale
        square = QRectF(corner.x(), corner.y(), box.size * scale, box.size * scale)
        self.preview.show_square(square, colour, caption, faults)
