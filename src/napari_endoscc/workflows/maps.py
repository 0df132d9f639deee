"""Writing one recording's maps: TIFF values, their place in the frame, and an overlay."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from napari_endoscc.files import atomic_path
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.methods.confidence import Status
from napari_endoscc.methods.model import Model
from napari_endoscc.methods.overlay import render_overlay
from napari_endoscc.methods.score_map import ScoreMap


class MapWriter(ExitStack):
    """A context that writes `<stem>.*` a frame at a time. Nothing in them names the source.

    The overlay is a PNG for one frame and an MP4, timed by `timestamps`, for several.
    """

    def __init__(
        self, stem: Path, model: Model, tau: float, frames: int, timestamps: np.ndarray | None
    ) -> None:
        super().__init__()
        self._stem, self._model, self._tau = stem, model, tau
        self._is_video, self._timestamps = frames > 1, timestamps
        self._tiffs: dict[str, tifffile.TiffWriter] = {}
        self._write_overlay: Callable[[np.ndarray], None] | None = None
        self._pages: list[dict[str, Any]] = []

    def add(self, number: int, frame: np.ndarray, disc: Disc | None = None) -> ScoreMap:
        """Map a frame, write the result and return it."""
        card, scores = self._model.card, self._model.score_frame(frame, disc)
        image = prepare_frame(frame, card.modality, disc).image
        self._write_overlay = self._write_overlay or self._open_overlay()
        self._write_overlay(render_overlay(image, scores, card, self._tau))
        if scores.cells.assessable.any():
            page = {"frame": number, "grid": asdict(scores.grid)}
            self._append("probabilities", _classes_first(scores.cells.probabilities))
            self._append("status", scores.cells.status(self._tau))
            if scores.activation:
                page["activation_grid"] = asdict(scores.activation.grid)
                self._append("activation", _classes_first(scores.activation.logits))
            self._pages.append(page)
        return scores

    def __exit__(self, *failure: Any) -> bool:
        suppressed = bool(super().__exit__(*failure))
        if failure[0] is None:
            self._write_index()
            for kind in {"probabilities", "status", "activation"} - set(self._tiffs):
                self._path(f"{kind}.tif").unlink(missing_ok=True)  # an earlier model's
        return suppressed

    def _write_index(self) -> None:
        index = {
            "classes": self._model.card.classes,
            "statuses": [str(status) for status in Status],
            "tau": self._tau,
            "maps": self._pages,
        }
        with atomic_path(self._path("json")) as partial:
            partial.write_text(json.dumps(index, default=lambda n: n.item()), encoding="utf-8")

    def _append(self, kind: str, values: np.ndarray) -> None:
        if kind not in self._tiffs:
            partial = self.enter_context(atomic_path(self._path(f"{kind}.tif")))
            self._tiffs[kind] = self.enter_context(
                tifffile.TiffWriter(partial, bigtiff=self._is_video)
            )
        self._tiffs[kind].write(values, photometric="minisblack", contiguous=True)

    def _open_overlay(self) -> Callable[[np.ndarray], None]:
        if self._is_video:
            from napari_endoscc.media.video_writer import video_writer

            return self.enter_context(video_writer(self._path("overlay.mp4"), self._timestamps))
        partial = self.enter_context(atomic_path(self._path("overlay.png")))
        return lambda picture: Image.fromarray(picture).save(partial, compress_level=1)

    def _path(self, ending: str) -> Path:
        return self._stem.with_name(f"{self._stem.name}.{ending}")


def _classes_first(values: np.ndarray) -> np.ndarray:
    return np.moveaxis(values, -1, 0).astype(np.float32)
