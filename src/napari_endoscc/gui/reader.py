"""File > Open: recordings become layers, and studies and models go to the dock."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import show_warning

from napari_endoscc.gui.canvas import frames_style
from napari_endoscc.gui.dock import find_dock, open_dock
from napari_endoscc.gui.opening import can_open, is_model, open_sequence, sequence_files
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import is_table

LayerData = list[tuple[Any, ...]]
NO_LAYERS: LayerData = [(None,)]


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], LayerData] | None:
    return read if all(map(can_open, _paths(path))) else None


def read(path: str | list[str]) -> LayerData:
    paths, viewer = _paths(path), napari.current_viewer()
    dock = viewer and find_dock(viewer)
    joins_study = dock is not None and dock.workspace.study is not None
    if joins_study or any(is_table(path) or is_model(path) for path in paths):
        open_dock(viewer).workspace.open_paths(paths)
        return NO_LAYERS
    return layers_of(paths)


def layers_of(paths: list[Path]) -> LayerData:
    sequences = map(open_sequence, sequence_files(paths, Progress(on_note=show_warning)))
    return [
        (frames, {"name": frames.name, **frames_style(frames)}, "image") for frames in sequences
    ]


def _paths(path: str | list[str]) -> list[Path]:
    return [Path(name) for name in (path if isinstance(path, list) else [path])]
