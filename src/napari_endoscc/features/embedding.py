"""Pretrained descriptors of patches, of a frame's windows and of whole frames."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_endoscc.cache import BoundedCache
from napari_endoscc.features.windows import MIN_USABLE_SHARE, Windows, half_overlapping
from napari_endoscc.imaging.extrapolation import extent_of, extrapolate, field_at
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Prepared, as_rgb
from napari_endoscc.imaging.speculars import specular_mask
from napari_endoscc.progress import Progress

# A descriptor's two parts. Early layers tell one instrument from another, deep ones the tissue.
APPEARANCE, TISSUE = slice(0, 144), slice(144, None)
LENGTH = 1056
PATCH_SIDE, FRAME_SIDE = 64, 224  # as the network sees them
_WINDOWS_AT_ONCE = 1024

MAPS: BoundedCache[Windows] = BoundedCache(256 * 2**20)


@dataclass(frozen=True)
class Embedder:
    """Holds no network itself, so it is cheap to make and can be sent to another process."""

    device: str = "auto"

    def load(self, progress: Progress) -> Hashable:
        """Have the weights ready. Returns all that descriptors depend on besides the pixels."""
        from napari_endoscc.features.backbone import load_backbone

        return load_backbone(self.device, progress).identity

    def patches(self, patches: Sequence[Prepared]) -> tuple[np.ndarray, np.ndarray]:
        """Each patch's descriptor, and whether it can be assessed."""
        shrunk = np.stack([_shrink(patch, (PATCH_SIDE, PATCH_SIDE)) for patch in patches])
        assessable = [_usable(patch).mean() >= MIN_USABLE_SHARE for patch in patches]
        return self._means(shrunk), np.array(assessable)

    def windows(self, frame: Prepared, patch_size: int) -> Windows:
        """Half-overlapping windows. The network sees each alone, exactly as if it were cut out."""
        key = self._key(frame, patch_size)
        windows = MAPS.get(key)
        if windows is None:
            windows = self._windows(frame, half_overlapping(frame.image.shape, patch_size))
            MAPS.put(key, windows, windows.nbytes)
        return windows

    def cells(self, frame: Prepared) -> Windows:
        """The whole field in one view. The mean of the assessable cells describes the frame."""
        key = self._key(frame, frame.disc)
        cells = MAPS.get(key)
        if cells is None:
            cells = self._cells(frame)
            MAPS.put(key, cells, cells.nbytes)
        return cells

    def _key(self, frame: Prepared, layout: Hashable) -> Hashable:
        content = hashlib.sha256(np.ascontiguousarray(frame.image))
        content.update(np.packbits(frame.field))
        return self.load(Progress()), frame.image.shape, content.digest(), layout

    def _windows(self, frame: Prepared, grid: Grid) -> Windows:
        features = np.zeros((*grid.shape, LENGTH), dtype=np.float32)
        if 0 in grid.shape:
            return Windows(grid, features, np.zeros(grid.shape, dtype=bool))
        first, last = grid.box(0, 0), grid.box(grid.shape[0] - 1, grid.shape[1] - 1)
        covered = np.s_[first.y : last.y + last.size, first.x : last.x + last.size]
        rows, columns = grid.shape[0] + 1, grid.shape[1] + 1  # of tiles, half a window wide
        usable = _usable(frame)[covered].astype(np.float32)
        tiles = cv2.resize(usable, (columns, rows), interpolation=cv2.INTER_AREA)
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
        from napari_endoscc.features.backbone import CELL, load_backbone

        side = FRAME_SIDE // CELL
        extent = extent_of(frame)
        grid = Grid(extent.origin, extent.scale(side), extent.scale(side), (side, side))
        usable = field_at(frame, FRAME_SIDE)
        assessable = usable.reshape(side, CELL, side, CELL).mean(axis=(1, 3)) >= MIN_USABLE_SHARE
        if not assessable.any() or _usable(frame).sum() < MIN_USABLE_SHARE * frame.field.sum():
            return Windows(grid, np.zeros((side, side, LENGTH), np.float32), assessable & False)
        # Extrapolating at full size and then averaging keeps noise from aliasing into texture.
        large = extrapolate(frame, FRAME_SIDE * int(np.ceil(min(extent.sides) / FRAME_SIDE)))
        image = cv2.resize(as_rgb(large), (FRAME_SIDE, FRAME_SIDE), interpolation=cv2.INTER_AREA)
        return Windows(grid, load_backbone(self.device, Progress()).cells(image), assessable)

    def _means(self, shrunk: np.ndarray) -> np.ndarray:
        """What lies outside the field, such as burned-in text, takes the window's mean colour."""
        from napari_endoscc.features.backbone import load_backbone

        images, inside = np.ascontiguousarray(shrunk[..., :3]), shrunk[..., 3] / 255
        for index in np.flatnonzero(inside.min(axis=(1, 2)) < 0.999):
            colour = images[index].sum(axis=(0, 1)) / max(inside[index].sum(), 1)
            images[index] += (1 - inside[index, ..., None]) * colour
        return load_backbone(self.device, Progress()).means(images)


def altered_copies(patch: Prepared) -> list[Prepared]:
    """Copies to train on, so that direction, exposure and compression do not decide the class."""
    darker = cv2.convertScaleAbs(
        patch.image[..., ::-1] if patch.image.ndim == 3 else patch.image, alpha=0.75
    )
    saved = cv2.imencode(".jpg", darker, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    compressed = cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)
    return [
        Prepared(np.rot90(compressed, 2), np.rot90(patch.field, 2)),
        Prepared(patch.image.swapaxes(0, 1), patch.field.T),
    ]


def _usable(prepared: Prepared) -> np.ndarray:
    return prepared.field & ~specular_mask(np.ascontiguousarray(prepared.image))


def _shrink(prepared: Prepared, size: tuple[int, int]) -> np.ndarray:
    """Float RGBA, where alpha is the field and the colours are zero outside it."""
    rgba = cv2.cvtColor(as_rgb(prepared.image), cv2.COLOR_RGB2RGBA)
    rgba.view(np.uint32)[..., 0] *= prepared.field
    return cv2.resize(rgba.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def _views(image: np.ndarray, side: int) -> np.ndarray:
    """Half-overlapping squares as (rows, columns, [channels,] side, side), without a copy."""
    views = np.lib.stride_tricks.sliding_window_view(image, (side, side), axis=(0, 1))
    return views[:: side // 2, :: side // 2]
