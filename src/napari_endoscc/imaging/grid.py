"""A regular grid of windows, and its place in a frame."""

from dataclasses import dataclass

import numpy as np

from napari_endoscc.imaging.geometry import Box


@dataclass(frozen=True)
class Grid:
    """Pairs are (y, x), in frame pixels. `origin` is the first window's top-left corner.

    A cell is judged from its window and drawn as a tile, one step wide, at the window's centre.
    """

    origin: tuple[float, float]
    step: tuple[float, float]
    window: tuple[float, float]
    shape: tuple[int, int]

    @classmethod
    def centred(cls, frame_shape: tuple[int, ...], window: int, step: int) -> "Grid":
        """As many whole windows as fit, with what is left over shared between both edges."""
        height, width = frame_shape[:2]
        rows, columns = (max(0, (side - window) // step + 1) for side in (height, width))
        origin = ((height - window) % step // 2, (width - window) % step // 2)
        return cls(origin, (step, step), (window, window), (rows, columns))

    @property
    def span(self) -> int:
        """How many steps wide a window is."""
        return round(self.window[0] / self.step[0])

    @property
    def tiles(self) -> "Grid":
        """The same area as cells one step wide, for windows that are whole numbers of steps."""
        rows, columns = (count + self.span - 1 for count in self.shape)
        return Grid(self.origin, self.step, self.step, (rows, columns))

    def centres(self, axis: int) -> np.ndarray:
        """Cell centres along one axis, where pixel centres lie on whole numbers."""
        first = self.origin[axis] + (self.window[axis] - 1) / 2
        return first + self.step[axis] * np.arange(self.shape[axis])

    def box(self, row: int, column: int) -> Box:
        return Box(
            round(self.origin[1] + column * self.step[1]),
            round(self.origin[0] + row * self.step[0]),
            round(self.window[0]),
        )

    def slices(self, row: int, column: int) -> tuple[slice, slice]:
        x, y, height = self.box(row, column)
        return slice(y, y + height), slice(x, x + round(self.window[1]))

    def cells_at(self, axis: int, pixels: np.ndarray) -> np.ndarray:
        """The cell whose tile holds each pixel along one axis, or -1 where there is none."""
        edge = self.origin[axis] + (self.window[axis] - self.step[axis]) / 2
        cells = np.floor((pixels + 0.5 - edge) / self.step[axis]).astype(np.intp)
        return np.where((cells >= 0) & (cells < self.shape[axis]), cells, -1)

    def paint(self, values: np.ndarray, frame_shape: tuple[int, ...], fill: float) -> np.ndarray:
        """Enlarge per-cell values to the frame's pixels, with `fill` beyond the grid."""
        padding = [(0, 1), (0, 1)] + [(0, 0)] * (values.ndim - 2)
        padded = np.pad(values, padding, constant_values=fill)
        rows, columns = (self.cells_at(axis, np.arange(frame_shape[axis])) for axis in (0, 1))
        return padded.take(columns, axis=1).take(rows, axis=0)
