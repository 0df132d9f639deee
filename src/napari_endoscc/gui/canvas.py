"""Our layers in the viewer. All are placed in frame pixels, whatever the scale bar measures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer

from napari_endoscc.gui.frames import Frames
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
        self._layers: dict[str, Layer] = {}
        self._withheld: set[str] = set()
        self._microns: float | None = None

    def get(self, name: str) -> Layer | None:
        layer = self._layers.get(name)
        return layer if layer is not None and layer in self._viewer.layers else None

    def add(self, layer: Layer) -> Layer:
        """Add a layer, keeping the selection. Pictures go beneath shapes and points."""
        self.remove(layer.name)
        self._layers[layer.name] = layer
        self._calibrate(layer)
        layers = self._viewer.layers
        layers._activate_on_insert = False  # selecting it and back doubles the cost
        layers.insert(self._depth_for(layer.name), layer)
        layers._activate_on_insert = True
        return layer

    def adopt(self, name: str, layer: Layer) -> None:
        """Take over a layer that is already in the viewer, and move it beneath the others."""
        self.remove(name)
        self._layers[name] = layer
        self._calibrate(layer)
        self._viewer.layers.move(self._viewer.layers.index(layer), 0)

    def remove(self, name: str) -> None:
        layer = self.get(name)
        self._layers.pop(name, None)
        self._withheld.discard(name)
        if layer is not None:
            self._viewer.layers.remove(layer)

    def remove_all_but_frames(self) -> None:
        for name in self._layers.keys() - {FRAMES}:
            self.remove(name)

    def withhold(self, name: str) -> None:
        """Hide a layer that belongs to another frame, until it is next shown."""
        layer = self.get(name)
        if layer is not None and layer.visible:
            layer.visible = False
            self._withheld.add(name)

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

    def show_frames(self, frames: Frames, index: int) -> None:
        viewer, layer, rgb = self._viewer, self.get(FRAMES), frames.ndim == 4
        reframe = layer is None or layer.data.shape[1:] != frames.shape[1:]
        self._set_microns(frames.recording.microns_per_pixel)
        if layer is not None and (layer.rgb, layer.data.dtype) == (rgb, frames.dtype):
            layer.data = frames
        else:
            layer = self.add(Image(frames, name=FRAMES, visible=False, **frames_style(frames)))
            self._turns.add(layer, self._reveal(layer))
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
            layer = kind(data.copy(), name=name, scale=scale, translate=translate, **style)
            for overlay in layer._overlays.values():  # painting tools, which are slow to build
                overlay.visible = False
            return self.add(layer)
        if (layer.data.shape, layer.data.dtype) == (data.shape, data.dtype):
            refill(layer, data)
        else:
            layer.data = data.copy()
        if (tuple(layer.scale), tuple(layer.translate)) != (scale, translate):
            layer.scale, layer.translate = scale, translate
        if name in self._withheld:
            self._withheld.remove(name)
            layer.visible = True
        return layer

    def _reveal(self, layer: Layer) -> Iterator[None]:
        layers = self._viewer.layers
        layer.visible = True
        yield
        if layer in layers and not layers.selection:
            layers.selection.active = layer

    def _depth_for(self, name: str) -> int:
        layers, rank = self._viewer.layers, _rank(name, self._layers[name])
        above = [one for key, one in self._layers.items() if _rank(key, one) > rank]
        return min((layers.index(one) for one in above if one in layers), default=len(layers))

    def _set_microns(self, microns: float | None) -> None:
        if microns == self._microns:
            return
        self._microns = microns
        for layer in self._layers.values():
            self._calibrate(layer)
        self._viewer.canvas.overlays.scale_bar.visible = microns is not None
        self.fit()

    def _calibrate(self, layer: Layer) -> None:
        """The affine comes after scale and translate, so those stay in pixels."""
        stacked, size = layer.ndim - 2, self._microns or 1.0
        layer.affine = np.diag([1.0] * stacked + [size, size, 1.0])
        layer.units = ["pixel"] * stacked + ["µm" if self._microns else "pixel"] * 2


def refill(layer: Layer, data: np.ndarray) -> None:
    """Change a layer's pixels in place: assigning `data` has napari measure every layer anew."""
    bits = f"u{data.itemsize}"  # compared as bits, so that NaN equals NaN
    if not np.array_equal(layer.data.view(bits), data.view(bits)):
        layer.data[...] = data
        layer.refresh(thumbnail=False, extent=False, highlight=False)


def frames_style(frames: Frames) -> dict[str, Any]:
    return {
        "rgb": frames.ndim == 4,
        "multiscale": False,
        "projection_mode": "none",
        "contrast_limits": (0, np.iinfo(frames.dtype).max),
        "auto_contrast": frames.dtype != np.uint8,  # raw brightness varies twentyfold
    }


def _rank(name: str, layer: Layer) -> int:
    """From the bottom: the frames, opaque pictures, translucent ones, labels, then drawings."""
    if isinstance(layer, Image):
        return 0 if name == FRAMES else 1 + (layer.opacity < 1)
    return 3 if isinstance(layer, Labels) else 4


def _placement(grid: Grid | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    if grid is None:
        return (1.0, 1.0), (0.0, 0.0)
    return tuple(grid.step), tuple(float(grid.centres(axis)[0]) for axis in (0, 1))
