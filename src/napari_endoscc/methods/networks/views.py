"""Cutting a prepared frame or patch into the square images that a network reads."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_endoscc.features.windows import MIN_USABLE_SHARE, half_overlapping, whole_image
from napari_endoscc.imaging.extrapolation import extent_of, extrapolate, field_at
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.methods.card import ModelCard


@dataclass(frozen=True)
class Views:
    """Either one image for each assessable cell, in reading order, or one for the whole grid."""

    grid: Grid
    assessable: np.ndarray  # (rows, columns)
    images: np.ndarray  # (count, side, side, channels), uint8
    whole: bool = False

    @property
    def masks(self) -> np.ndarray:
        """For each image, the cells that the network averages."""
        return (
            self.assessable[None][: len(self.images)]
            if self.whole
            else np.ones((len(self.images), 1, 1), dtype=bool)
        )


@dataclass(frozen=True)
class Cutter:
    """How one model cuts its input, in training and afterwards.

    A model of drawn patches reads frames in windows of their size. A model of whole frames reads
    them with `cut_frame`, and reads a patch at the scale that its frames had.
    """

    card: ModelCard
    patch_side: int
    frame_side: int
    cut_frame: Callable[[Prepared, float], Views]

    def frame(self, frame: Prepared, angle: float = 0.0) -> Views:
        if self.card.patch_size:
            return sliding_views(frame, self.card.patch_size, self.patch_side)
        return self.cut_frame(frame, angle)

    def patch(self, patch: Prepared) -> Views:
        scale = None if self.card.patch_size else self.frame_side / min(self.card.resolution)
        return patch_view(patch, self.patch_side, scale)


def patch_view(patch: Prepared, side: int, scale: float | None = None) -> Views:
    """A patch resized to `side`, or by `scale` and then mirrored or trimmed to `side`."""
    grid = whole_image(patch.field.shape)
    if patch.field.mean() < MIN_USABLE_SHARE:
        return Views(grid, np.array([[False]]), _with_channels(patch, [], side))
    image = patch.image
    if image.ndim == 2 and not patch.field.all():  # in colour, what is unlit may be a vessel
        image = image.copy()
        image[~patch.field] = image[patch.field].mean()
    scaled = side if scale is None else max(2, round(len(image) * scale))
    image = cv2.resize(image, (scaled, scaled), interpolation=cv2.INTER_AREA)
    if scaled != side:
        chosen = np.pad(np.arange(scaled), side, "reflect")[(scaled + side) // 2 :][:side]
        image = image[np.ix_(chosen, chosen)]
    return Views(grid, np.array([[True]]), _with_channels(patch, [image], side))


def sliding_views(frame: Prepared, size: int, side: int) -> Views:
    """Half-overlapping windows, each exactly as it would be read as a patch."""
    grid = half_overlapping(frame.field.shape, size)
    windows = [patch_view(frame.crop(grid.box(*cell)), side) for cell in np.ndindex(grid.shape)]
    assessable = np.array([len(window.images) for window in windows], dtype=bool)
    images = [window.images[0] for window in windows if len(window.images)]
    return Views(grid, assessable.reshape(grid.shape), _with_channels(frame, images, side))


def grid_views(frame: Prepared, size: int, side: int, corners: bool) -> Views:
    """A centred 5×5 grid of half-overlapping patches on the frame extrapolated to `size`."""
    step = side // 2
    margin = (size - 6 * step) // 2
    covered = slice(margin, size - margin)
    image = extrapolate(frame, size)[covered, covered]
    field = field_at(frame, size)[covered, covered]
    tiles = cv2.resize(field.astype(np.float32), (6, 6), interpolation=cv2.INTER_AREA)
    assessable = sliding_window_view(tiles, (2, 2)).mean(axis=(2, 3)) >= MIN_USABLE_SHARE
    assessable[::4, ::4] &= corners
    images = [image[y : y + side, x : x + side] for y, x in step * np.argwhere(assessable)]
    grid = _grid_in_frame(frame, size, margin, step, side, 5)
    return Views(grid, assessable, _with_channels(frame, images, side))


def whole_view(frame: Prepared, size: int, centres: range, angle: float) -> Views:
    """The frame extrapolated to `size`, for a network whose cells are centred on `centres`."""
    assessable = field_at(frame, size, angle)[np.ix_(centres, centres)]
    images = [extrapolate(frame, size, angle)] if assessable.any() else []
    corner = centres.start - (centres.step - 1) / 2
    grid = _grid_in_frame(frame, size, corner, centres.step, centres.step, len(centres))
    return Views(grid, assessable, _with_channels(frame, images, size), whole=True)


def _grid_in_frame(
    frame: Prepared, size: int, corner: float, step: int, window: int, count: int
) -> Grid:
    """Place a square grid of the extrapolated image in the frame."""
    extent = extent_of(frame)
    down, across = extent.scale(size)
    origin = extent.origin[0] + corner * down, extent.origin[1] + corner * across
    return Grid(
        origin, (step * down, step * across), (window * down, window * across), (count, count)
    )


def _with_channels(source: Prepared, images: list[np.ndarray], side: int) -> np.ndarray:
    channels = 1 if source.image.ndim == 2 else 3
    return np.asarray(images, dtype=np.uint8).reshape(-1, side, side, channels)
