"""Pretrained descriptors of patches, of a frame's windows and of whole frames."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING

import cv2
import numpy as np

from napari_endoscc.cache import BoundedCache
from napari_endoscc.features.windows import MIN_USABLE_SHARE, Windows, half_overlapping
from napari_endoscc.imaging.extrapolation import extent_of, extrapolate, field_at
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Prepared, as_rgb
from napari_endoscc.imaging.speculars import specular_mask
from napari_endoscc.progress import Progress

if TYPE_CHECKING:
    from napari_endoscc.features.backbone import Backbone

# Early layers tell one instrument from another and deep ones the tissue. The middle serves both.
APPEARANCE, TISSUE = slice(0, 384), slice(144, None)
LENGTH = 1056
PATCH_SIDE = 64  # in pixels, as the network sees it
OVERVIEW_SIDE, STRUCTURE_SIDE = 160, 224  # the two views of a whole frame
CELLS = 14  # along each side of a whole frame's map
_WINDOWS_AT_ONCE = 1024

MAPS: BoundedCache[Windows] = BoundedCache(256 * 2**20)


@dataclass(frozen=True)
class Embedder:
    """Holds no network itself, so it is cheap to make and can be sent to another process."""

    device: str = "auto"

    def load(self, progress: Progress) -> Hashable:
        """Have the weights ready. Returns all that descriptors depend on besides the pixels."""
        return self._backbone(progress).identity

    def patches(self, patches: Sequence[Prepared]) -> tuple[np.ndarray, np.ndarray]:
        """Each patch's descriptor, and whether it can be assessed."""
        shrunk = np.stack([_shrink(patch, (PATCH_SIDE, PATCH_SIDE)) for patch in patches])
        assessable = [_usable(patch).mean() >= MIN_USABLE_SHARE for patch in patches]
        return self._means(shrunk), np.array(assessable)

    def windows(self, frame: Prepared, patch_size: int) -> Windows:
        """Half-overlapping windows. The network sees each alone, exactly as if it were cut out."""
        grid = half_overlapping(frame.image.shape, patch_size)
        return self._cached(frame, grid, lambda: self._windows(frame, grid))

    def cells(self, frame: Prepared) -> Windows:
        """The whole field at once. The mean of the assessable cells describes the frame."""
        return self._cached(frame, frame.disc, lambda: self._cells(frame))

    def _cached(self, frame: Prepared, layout: Hashable, compute: Callable[[], Windows]) -> Windows:
        content = hashlib.sha256(np.ascontiguousarray(frame.image).data)
        content.update(np.packbits(frame.field).data)
        key = self._backbone().identity, frame.image.shape, content.digest(), layout
        windows = MAPS.get(key)
        if windows is None:
            windows = compute()
            MAPS.put(key, windows, windows.nbytes)
        return windows

    def _windows(self, frame: Prepared, grid: Grid) -> Windows:
        features = np.zeros((*grid.shape, LENGTH), dtype=np.float32)
        if 0 in grid.shape:
            return Windows(grid, features, np.zeros(grid.shape, dtype=bool))
        first, last = grid.box(0, 0), grid.box(grid.shape[0] - 1, grid.shape[1] - 1)
        covered = np.s_[first.y : last.y + last.size, first.x : last.x + last.size]
        rows, columns = grid.shape[0] + 1, grid.shape[1] + 1  # of tiles, half a window wide
        tiles = _resized(_usable(frame)[covered], (columns, rows))
        assessable = _views(tiles, 2).mean(axis=(2, 3)) >= MIN_USABLE_SHARE

        # Tiles shrink to whole pixels, so shrinking once equals shrinking window by window.
        half = PATCH_SIDE // 2
        part = Prepared(frame.image[covered], frame.field[covered])
        views = _views(_shrink(part, (columns * half, rows * half)), PATCH_SIDE)
        places = np.argwhere(assessable)
        for start in range(0, len(places), _WINDOWS_AT_ONCE):
            chosen = tuple(places[start : start + _WINDOWS_AT_ONCE].T)
            features[chosen] = self._means(views[chosen].transpose(0, 2, 3, 1))
        return Windows(grid, features, assessable)

    def _cells(self, frame: Prepared) -> Windows:
        extent, shape = extent_of(frame), (CELLS, CELLS)
        grid = Grid(extent.origin, extent.scale(CELLS), extent.scale(CELLS), shape)
        assessable = _resized(field_at(frame, STRUCTURE_SIDE), shape) >= MIN_USABLE_SHARE
        if not assessable.any() or _usable(frame).sum() < MIN_USABLE_SHARE * frame.field.sum():
            return Windows(grid, np.zeros((*shape, LENGTH), np.float32), np.zeros(shape, bool))
        # Extrapolating at full size and then averaging keeps noise from aliasing into texture.
        large = extrapolate(frame, STRUCTURE_SIDE * ceil(min(extent.sides) / STRUCTURE_SIDE))
        image = _resized(as_rgb(large), (STRUCTURE_SIDE, STRUCTURE_SIDE))
        # The network's padding tints the outer cells. Evening that out leaves the mean as it is.
        blank = _blank_cells(self._backbone())
        features = _frame_cells(self._backbone(), image) - blank + blank[assessable].mean(axis=0)
        return Windows(grid, features, assessable)

    def _means(self, shrunk: np.ndarray) -> np.ndarray:
        """What lies outside the field, such as burned-in text, takes the window's mean colour."""
        images, inside = np.ascontiguousarray(shrunk[..., :3]), shrunk[..., 3] / 255
        for index in np.flatnonzero(inside.min(axis=(1, 2)) < 0.999):
            colour = images[index].sum(axis=(0, 1)) / max(inside[index].sum(), 1)
            images[index] += (1 - inside[index, ..., None]) * colour
        return self._backbone().means(images)

    def _backbone(self, progress: Progress | None = None) -> "Backbone":
        from napari_endoscc.features.backbone import load_backbone

        return load_backbone(self.device, progress or Progress())


def altered_copies(patch: Prepared) -> list[Prepared]:
    """Copies to train on, so that direction, exposure and compression do not decide the class."""
    darker = cv2.convertScaleAbs(as_rgb(patch.image)[..., ::-1], alpha=0.75)
    saved = cv2.imencode(".jpg", darker, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    compressed = cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)
    return [
        Prepared(np.rot90(compressed, 2), np.rot90(patch.field, 2)),
        Prepared(patch.image.swapaxes(0, 1), patch.field.T),
    ]


def _frame_cells(backbone: "Backbone", image: np.ndarray) -> np.ndarray:
    overview = _resized(image, (OVERVIEW_SIDE, OVERVIEW_SIDE))
    return (backbone.cells(overview, CELLS) + backbone.cells(_structure(image), CELLS)) / 2


@lru_cache(maxsize=2)
def _blank_cells(backbone: "Backbone") -> np.ndarray:
    return _frame_cells(backbone, np.full((STRUCTURE_SIDE, STRUCTURE_SIDE, 3), 120, np.float32))


def _structure(image: np.ndarray) -> np.ndarray:
    """Without tint, shading, contrast and grain, which tell patients apart more than classes."""
    grey = cv2.GaussianBlur((image[..., 0] + image[..., 1] + image[..., 2]) / 3, (0, 0), 0.8)
    small = _resized(grey, (len(grey) // 4, len(grey) // 4))
    light = cv2.resize(cv2.GaussianBlur(small, (0, 0), len(small) / 8), grey.shape)
    relative = (grey - light) / (light + 13)  # the offsets keep dark or flat noise from blowing up
    return np.dstack([115 + 51 * relative / (relative.std() + 0.03)] * 3)


def _resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """By area, in floats: rounding would band the smooth shading of healthy tissue."""
    return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def _usable(prepared: Prepared) -> np.ndarray:
    return prepared.field & ~specular_mask(np.ascontiguousarray(prepared.image))


def _shrink(prepared: Prepared, size: tuple[int, int]) -> np.ndarray:
    """Float RGBA, where alpha is the field and the colours are zero outside it."""
    rgba = cv2.cvtColor(as_rgb(prepared.image), cv2.COLOR_RGB2RGBA)
    rgba.view(np.uint32)[..., 0] *= prepared.field
    return _resized(rgba, size)


def _views(image: np.ndarray, side: int) -> np.ndarray:
    """Half-overlapping squares as (rows, columns, [channels,] side, side), without a copy."""
    views = np.lib.stride_tricks.sliding_window_view(image, (side, side), axis=(0, 1))
    return views[:: side // 2, :: side // 2]
