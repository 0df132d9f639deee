"""Thumbnails, cut in a worker for the tiles in view and kept while there is room."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import cv2
import numpy as np
from qtpy.QtCore import QObject, Signal
from qtpy.QtGui import QImage

from napari_endoscc.cache import BoundedCache
from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.review.tiles import Where
from napari_endoscc.gui.widgets import qt_image
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.regions import prepare_image
from napari_endoscc.progress import Progress
from napari_endoscc.study.relinking import require_intact
from napari_endoscc.study.store import Study

SIDE = 80  # four fit across the dock
CACHE_BYTES = 64 << 20


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._cache: BoundedCache[QImage] = BoundedCache(CACHE_BYTES)
        workspace.study_changed.connect(self._cache.clear)
        workspace.study_edited.connect(self._follow_edit)

    def get(self, where: Where) -> QImage | None:
        """None until it is loaded, and a null image if its file cannot be read."""
        return self._cache.get(where)

    def request(self, wanted: Iterable[Where]) -> None:
        """Load these, in place of any that were asked for before."""
        on_frame = defaultdict(list)
        for where in wanted:
            if self.get(where) is None:
                on_frame[where[:2]].append(where[2])
        if on_frame and (study := self._workspace.study):
            self._workspace.jobs.latest("Loading thumbnails", partial(self._load, study, on_frame))

    def _load(
        self, study: Study, on_frame: dict[tuple[str, int], list[Box | None]], progress: Progress
    ) -> None:
        for (key, frame), boxes in on_frame.items():
            progress.check()
            if all(self.get((key, frame, box)) is not None for box in boxes):
                continue  # the request that this one replaced got that far
            try:
                images = _cut(study, key, frame, boxes)
            except EndosccError:
                images = [QImage()] * len(boxes)
            for box, image in zip(boxes, images, strict=True):
                self._cache.put((key, frame, box), image, 3 * SIDE**2)
            self._workspace.jobs.post(self.arrived.emit)

    def _follow_edit(self) -> None:
        if self._workspace.edited_tables & {"recordings", "settings"}:
            self._cache.clear()


def _cut(study: Study, key: str, frame: int, boxes: list[Box | None]) -> list[QImage]:
    entry = study.recording(key)
    require_intact([entry])
    pixels = read_frame(entry.path, frame)
    image = prepare_image(pixels, study.modality or "nbi", study.patch_size, entry.disc).image
    return [_thumbnail(image[box.slices] if box else image) for box in boxes]


def _thumbnail(pixels: np.ndarray) -> QImage:
    width, height = (max(1, SIDE * side // max(pixels.shape[:2])) for side in pixels.shape[1::-1])
    return qt_image(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA))
