"""The descriptors of every window of an image. A patch is a grid of one window."""

from dataclasses import dataclass

import numpy as np

from napari_endoscc.imaging.grid import Grid

MIN_USABLE_SHARE = 0.5


@dataclass(frozen=True)
class Windows:
    grid: Grid
    features: np.ndarray  # (rows, columns, length)
    assessable: np.ndarray  # (rows, columns), False where mostly glare or outside the field

    @property
    def nbytes(self) -> int:
        return self.features.nbytes


def whole_image(shape: tuple[int, ...]) -> Grid:
    return Grid((0, 0), (shape[0], shape[1]), (shape[0], shape[1]), (1, 1))


def half_overlapping(shape: tuple[int, ...], patch_size: int) -> Grid:
    step = patch_size // 2
    return Grid.centred(shape, 2 * step, step)
