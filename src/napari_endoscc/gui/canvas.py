"""Our layers in the viewer. All are placed in frame pixels, whatever the scale bar measures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QPointF, QRectF

from napari_endoscc.gui.frames import Frames
from napari_endoscc.gui.internals import (
    build_controls,
    canvas_widget,
    hide_tools,
    insert_lightly,
    learn_letters,
    redraw_pixels,
    set_opacity,
)
from napari_endoscc.gui.turns import Turns
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.imaging.grid import Grid

FRAMES = "Frames"
FRAME_AXIS = -3
BOX_SHARE = 0.25  # of the canvas's shorter side, when zooming to a patch


class Canvas:
    """Knows layers by the name that they were added under: the user may rename or delete any."""

    def __init__(self, viewer: Viewer, turns: Turns) -> None:
        self._viewer, self._turns = viewer, turns
        self.widget = canvas_widget(viewer)
        self._layers: dict[str, Layer] = {}
        self._leaving: dict[str, Layer] = {}
        self._withheld: dict[str, float] = {}  # with the opacity that each had
        self._microns: float | None = None
        self._expect_frames()

    def get(self, name: str) -> Layer | None:
        layer = self._layers.get(name)
        return layer if layer is not None and layer in self._viewer.layers else None

    def add(self, layer: Layer) -> Layer:
        """Add a layer, keeping the selection. Pictures go beneath shapes and points."""
        self._remove_now(layer.name)
        self._layers[layer.name] = layer
        self._calibrate(layer)
        insert_lightly(self._viewer, self._depth_for(layer.name), layer)
        return layer

    def adopt(self, name: str, layer: Layer) -> None:
        """Take over a layer that is already in the viewer, and move it beneath the others."""
        self._remove_now(name)
        self._layers[name] = layer
        self._calibrate(layer)
        self._viewer.layers.move(self._viewer.layers.index(layer), 0)

    def remove(self, name: str) -> None:
        """Clear a layer from view at once, and take it out in its turn."""
        if name == FRAMES:
            self._remove_now(name)
            self._turns.add("leaving", self._see_off())
        elif (layer := self.get(name)) is not None:
            self._leaving[name] = self._layers.pop(name)
            set_opacity(layer, 0)
            self._turns.add("leaving", self._see_off())

    def forget_if_deleted(self, name: str) -> bool:
        """Whether the user has taken the layer out of the viewer since we added it."""
        return self.get(name) is None and self._layers.pop(name, None) is not None

    def remove_all_but_frames(self) -> None:
        for name in (self._layers | self._leaving).keys() - {FRAMES}:
            self._remove_now(name)

    def withhold(self, name: str) -> None:
        """Hide a layer that belongs to another frame, until it is next shown."""
        layer = self.get(name)
        if layer is not None and name not in self._withheld:
            self._withheld[name] = layer.opacity
            set_opacity(layer, 0)

    def show_image(
        self, name: str, data: np.ndarray, grid: Grid | None = None, **style: Any
    ) -> Image:
        """Add or update a grey, RGB or RGBA picture whose pixels are `grid`'s cells.

        `style` applies when the layer is made, so that the user's changes to it last.
        """
        limits = (0, 1 if data.dtype.kind == "f" else np.iinfo(data.dtype).max)
        style = {"rgb": data.ndim == 3, "contrast_limits": limits, **style}
        return self._show(Image, name, data, grid, style)

    def show_labels(
        self, name: str, data: np.ndarray, grid: Grid | None = None, **style: Any
    ) -> Labels:
        layer = self._show(Labels, name, data.astype(np.uint8, copy=False), grid, style)
        layer.editable = False
        return layer

    def refill(self, layer: Layer, data: np.ndarray) -> None:
        """Change pixels in place: assigning `data` has napari measure every layer anew."""
        bits = f"u{data.itemsize}"  # compared as bits, so that NaN equals NaN
        if not np.array_equal(layer.data.view(bits), data.view(bits)):
            layer.data[...] = data
            redraw_pixels(self._viewer, layer)

    def show_frames(self, frames: Frames, index: int) -> None:
        viewer, layer, rgb = self._viewer, self.get(FRAMES), frames.ndim == 4
        reframe = layer is None or layer.data.shape[1:] != frames.shape[1:]
        self._set_microns(frames.recording.microns_per_pixel)
        if layer is not None and (layer.rgb, layer.data.dtype) == (rgb, frames.dtype):
            layer.data = frames
        else:
            layer = self.add(Image(frames, name=FRAMES, visible=False, **frames_style(frames)))
            self._turns.add(layer, self._present(layer))
        viewer.dims.set_axis_label(FRAME_AXIS, "#")  # napari would clip a longer name
        self.set_frame(index)
        if reframe:
            self.fit()

    def fit(self) -> None:
        """Show the whole frame. Maps do not count: they may still have the last frame's size."""
        frames = [self.get(name) for name in self._layers if name.startswith(FRAMES)]
        self._viewer.fit_to_view(layers=[layer for layer in frames if layer is not None] or None)

    def frame(self) -> int:
        return round(self._viewer.dims.point[FRAME_AXIS])

    def set_frame(self, index: int) -> None:
        self._viewer.dims.set_point(FRAME_AXIS, index)

    def pixel_at(self, position: Sequence[float]) -> tuple[float, float]:
        """The frame's (y, x) at a position of the cursor. Pixel centres lie on whole numbers."""
        return position[-2] / (self._microns or 1), position[-1] / (self._microns or 1)

    def pixel_under(self, point: QPointF) -> tuple[float, float]:
        """The frame's (y, x) at a point of the canvas's widget."""
        camera, offset = self._viewer.scene.camera, point - QRectF(self.widget.rect()).center()
        y, x = camera.center[-2:]
        return self.pixel_at((y + offset.y() / camera.zoom, x + offset.x() / camera.zoom))

    def position_of(self, y: float, x: float) -> tuple[float, float]:
        return y * (self._microns or 1), x * (self._microns or 1)

    def zoom_to(self, box: Box) -> None:
        camera, middle = self._viewer.scene.camera, (box.size - 1) / 2
        camera.center = self.position_of(box.y + middle, box.x + middle)
        camera.zoom = BOX_SHARE * min(self._viewer.canvas.size) / box.size / (self._microns or 1)

    def _show(
        self, kind: type[Layer], name: str, data: np.ndarray, grid: Grid | None, style: dict
    ) -> Layer:
        scale, translate = _placement(grid)
        layer = self.get(name)
        if layer is None or not isinstance(layer, kind) or layer.data.ndim != data.ndim:
            placed = {"name": name, "scale": scale, "translate": translate, "visible": False}
            layer = kind(data.copy(), **style | placed)
            hide_tools(layer)
            self._turns.add(layer, _reveal(layer) if style.get("visible", True) else iter(()))
            return self.add(layer)
        if (layer.data.shape, layer.data.dtype) == (data.shape, data.dtype):
            self.refill(layer, data)
        else:
            layer.data = data.copy()
        if (tuple(layer.scale), tuple(layer.translate)) != (scale, translate):
            layer.scale, layer.translate = scale, translate
        if name in self._withheld:
            set_opacity(layer, self._withheld.pop(name))
        return layer

    def _see_off(self) -> Iterator[None]:
        while self._leaving:
            self._remove_now(next(iter(self._leaving)))
            yield
        self._expect_frames()

    def _expect_frames(self) -> None:
        """Have napari build its sliders now, which would otherwise add to showing the frames."""
        dims = self._viewer.dims
        if not self._viewer.layers and dims.ndim == 2:
            dims.ndim = 3
            dims.set_range(0, (0, 0, 1))  # a slider with one step is hidden

    def _remove_now(self, name: str) -> None:
        self._withheld.pop(name, None)
        layer = self._leaving.pop(name, None) or self._layers.pop(name, None)
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _present(self, layer: Layer) -> Iterator[None]:
        layers = self._viewer.layers
        yield from _reveal(layer)
        if layer in layers:
            build_controls(self._viewer, layer)
        yield
        if layer in layers and not layers.selection:
            layers.selection.active = layer

    def _depth_for(self, name: str) -> int:
        layers, rank = self._viewer.layers, self._rank(name)
        above = [one for key, one in self._layers.items() if self._rank(key) > rank]
        return min((layers.index(one) for one in above if one in layers), default=len(layers))

    def _rank(self, name: str) -> int:
        """From the bottom: the frames, opaque pictures, translucent ones, labels, drawings."""
        layer = self._layers[name]
        if isinstance(layer, Image):
            return 0 if name == FRAMES else 1 + (self._withheld.get(name, layer.opacity) < 1)
        return 3 if isinstance(layer, Labels) else 4

    def _set_microns(self, microns: float | None) -> None:
        if microns == self._microns:
            return
        self._microns = microns
        for layer in (self._layers | self._leaving).values():
            self._calibrate(layer)
        if microns is None:
            self._viewer.canvas.overlays.scale_bar.visible = False
        else:
            self._turns.add("scale bar", self._show_scale_bar())
        self.fit()

    def _show_scale_bar(self) -> Iterator[None]:
        yield from learn_letters(self._viewer, "01257µμm")
        bar = self._viewer.canvas.overlays.scale_bar
        bar.visible = True  # builds it, which is as slow as drawing it
        bar.visible = False
        yield
        bar.visible = self._microns is not None

    def _calibrate(self, layer: Layer) -> None:
        """The affine comes after scale and translate, so those stay in pixels."""
        stacked, size = layer.ndim - 2, self._microns or 1.0
        layer.affine = np.diag([1.0] * stacked + [size, size, 1.0])
        layer.units = ["pixel"] * stacked + ["µm" if self._microns else "pixel"] * 2


def _reveal(layer: Layer) -> Iterator[None]:
    layer.visible = True
    yield


def frames_style(frames: Frames) -> dict[str, Any]:
    return {
        "rgb": frames.ndim == 4,
        "multiscale": False,
        "projection_mode": "none",
        "contrast_limits": (0, np.iinfo(frames.dtype).max),
        "auto_contrast": frames.dtype != np.uint8,  # raw brightness varies twentyfold
    }


def _placement(grid: Grid | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    if grid is None:
        return (1.0, 1.0), (0.0, 0.0)
    return tuple(grid.step), tuple(float(grid.centres(axis)[0]) for axis in (0, 1))
