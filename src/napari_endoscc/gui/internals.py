"""Every use of napari's private parts, so that a new napari has one file to be checked against."""

from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QWidget

_MEASURED_LETTERS = "ÅÉÑŐjgpqy "  # vispy takes the height of any text from these
_LETTERS_AT_ONCE = 4


def canvas_widget(viewer: Viewer) -> QWidget:
    return viewer.window._qt_viewer.canvas.native


def hide_tools(layer: Layer) -> None:
    """Do without the painting tools' overlays, which are slow to build."""
    for overlay in layer._overlays.values():
        overlay.visible = False


def set_opacity(layer: Layer, opacity: float) -> None:
    """Without a new thumbnail. Hiding a layer is slower still: napari builds its scene anew."""
    layer._opacity = opacity
    layer.events.opacity()


def redraw_pixels(viewer: Viewer, layer: Layer) -> None:
    """After a change in place. Where it can, this skips slicing and placing the layer anew."""
    visual = viewer.window._qt_viewer.canvas.layer_to_visual[layer]
    on_screen = getattr(visual.node, "_data", None)
    if layer.visible and on_screen is not None and np.may_share_memory(on_screen, layer.data):
        visual.node.set_data(on_screen)
        visual.node.update()
    else:
        layer.refresh(thumbnail=False, extent=False, highlight=False)


def learn_letters(viewer: Viewer, text: str) -> Iterator[None]:
    """In steps, since napari takes 10 ms to prepare each letter that it has not drawn before."""
    info = viewer.window._qt_viewer.canvas.font_info()
    font = info.font_manager.get_font(info.face)
    new = sorted(set(_MEASURED_LETTERS + text) - set(font._glyphs))
    for count, letter in enumerate(new, start=1):
        font[letter]
        if count % _LETTERS_AT_ONCE == 0 or count == len(new):
            yield


def insert_lightly(viewer: Viewer, index: int, layer: Layer) -> None:
    """Neither select the layer nor build its controls. Each costs as much as adding it."""
    layers, container = viewer.layers, viewer.window._qt_viewer.controls
    if not isinstance(container.widgets, _ControlsOnDemand):
        container.widgets = _ControlsOnDemand(container)
    layers._activate_on_insert = False
    try:
        with layers.events.inserted.blocker(container._add):
            layers.insert(index, layer)
    finally:
        layers._activate_on_insert = True


def build_controls(viewer: Viewer, layer: Layer) -> None:
    """Spare the moment at which the layer is first selected."""
    if isinstance(controls := viewer.window._qt_viewer.controls.widgets, _ControlsOnDemand):
        controls[layer].ensurePolished()


class _ControlsOnDemand(dict):
    def __init__(self, container: Any) -> None:
        super().__init__(container.widgets)
        self._container = container

    def __missing__(self, layer: Layer) -> QWidget:
        if layer in self._container.viewer.layers:
            self._container._add(SimpleNamespace(value=layer))
        # napari also asks for the controls of a layer that has gone, only to delete them.
        return self.get(layer) or self.setdefault(layer, QWidget(self._container))


class PlaybackGate(QObject):
    """Holds napari's playback before any frame that `must_wait`, and asks again at each tick."""

    def __init__(self, viewer: Viewer, must_wait: Callable[[int, int, int], bool]) -> None:
        """`must_wait` is given the axis, the step on it, and 1 or -1 for the direction."""
        super().__init__()
        self._sliders, self._must_wait = viewer.window._qt_viewer.dims, must_wait
        self._layers = viewer.layers
        self._list = viewer.window._qt_viewer.layers.model().sourceModel()
        self._set_frame = type(self._sliders)._set_frame
        self._reroute(self._ask)

    def remove(self) -> None:
        self._reroute(self._set_frame.__get__(self._sliders))

    def _reroute(self, receiver: Callable[[int, int], None]) -> None:
        requests = self._sliders._animation_thread.frame_requested
        requests.connect(receiver)  # disconnecting fails where nothing is connected
        requests.disconnect()
        requests.connect(receiver)
        self._sliders._set_frame = receiver  # napari connects this each time that it plays

    def _ask(self, axis: int, step: int) -> None:
        clock = self._sliders._animation_thread
        if self._sliders.is_playing and self._must_wait(axis, step, clock.step):
            clock.current = step - clock.step
            return
        # A new thumbnail would have the whole layer list painted again, at every frame.
        with self._layers.events.blocker(self._list._process_event):
            self._set_frame(self._sliders, axis, step)
