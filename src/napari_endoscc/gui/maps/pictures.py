"""A score map as pictures with the frame's own pixels, empty outside the field of view."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from napari_endoscc.imaging.grid import Grid
from napari_endoscc.methods.card import MAX_CLASSES
from napari_endoscc.methods.confidence import Status
from napari_endoscc.methods.score_map import ScoreMap

FAINT = MAX_CLASSES  # added to the label of a class that the model is unsure of
INK = 255
HATCHES_ACROSS = 50
NUMBERS_ACROSS = 6


def probability_picture(scores: ScoreMap, class_index: int) -> np.ndarray:
    return _paint_values(scores, scores.grid, scores.cells.probabilities[..., class_index])


def evidence(logits: np.ndarray, class_index: int) -> np.ndarray:
    """A class's logit less the others' mean: softmax ignores whatever they all share."""
    return logits[..., class_index] - np.delete(logits, class_index, axis=-1).mean(axis=-1)


def activation_picture(scores: ScoreMap, class_index: int) -> np.ndarray:
    activation = scores.activation
    assert activation is not None
    return _paint_values(scores, activation.grid, evidence(activation.logits, class_index))


def class_picture(scores: ScoreMap, tau: float, numbers: Sequence[int]) -> np.ndarray:
    """Labels from 1, with each class's number written on it for those who see no colour."""
    status, predicted = scores.cells.status(tau), scores.cells.predicted
    cells = np.select(
        [status == Status.ACCEPTED, status == Status.UNSURE], [predicted + 1, predicted + 1 + FAINT]
    )
    picture = scores.grid.paint(cells.astype(np.uint8), scores.field.shape, 0)
    _write_numbers(picture, scores.grid, np.where(cells, np.take(numbers, predicted), 0))
    return np.multiply(picture, scores.field, out=picture)


def rejection_picture(scores: ScoreMap, tau: float) -> np.ndarray:
    """Each `Status` as its own hatching. Nothing was judged beyond the grid either."""
    flags = np.left_shift(1, scores.cells.status(tau), dtype=np.uint8)
    picture = scores.grid.paint(flags, scores.field.shape, 1 << Status.NOT_ASSESSABLE)
    picture &= hatching(scores.field.shape, max(8, min(scores.field.shape) // HATCHES_ACROSS))
    picture *= scores.field
    return cv2.LUT(picture, _STATUS_OF_FLAG)


_STATUS_OF_FLAG = np.log2(np.arange(256).clip(min=1)).astype(np.uint8)


@lru_cache(maxsize=4)
def hatching(shape: tuple[int, ...], period: int) -> np.ndarray:
    """Bit n is set on the pattern of `Status` n: stripes, a mesh, and dots."""
    y, x = np.mgrid[:period, :period]
    width = max(1, period // 5)
    rising, falling = (x + y) % period < width, (x - y) % period < width
    patterns = {
        Status.UNSURE: rising,
        Status.UNFAMILIAR: rising | falling,
        Status.NOT_ASSESSABLE: (x <= width) & (y <= width),
    }
    tile = np.sum([pattern << status for status, pattern in patterns.items()], axis=0)
    repeats = [side // period + 1 for side in shape]
    return np.tile(tile.astype(np.uint8), repeats)[: shape[0], : shape[1]].copy()


def _paint_values(scores: ScoreMap, grid: Grid, values: np.ndarray) -> np.ndarray:
    picture = grid.paint(values.astype(np.float32), scores.field.shape, np.nan)
    picture[~scores.field] = np.nan
    return picture


def _write_numbers(picture: np.ndarray, grid: Grid, numbers: np.ndarray) -> None:
    spacing = min(picture.shape) / NUMBERS_ACROSS
    every = max(1, round(spacing / min(grid.step)))
    height = max(1, round(min(spacing / 5, 0.7 * min(grid.step))))
    ys, xs = (grid.centres(axis)[every // 2 :: every].astype(int) - height for axis in (0, 1))
    for (row, column), number in np.ndenumerate(numbers[every // 2 :: every, every // 2 :: every]):
        under = picture[max(ys[row], 0) :, max(xs[column], 0) :][: 2 * height, : 2 * height]
        if number and under.shape == (2 * height, 2 * height):
            under[_glyph(number, height)] = INK


@lru_cache(maxsize=256)
def _glyph(number: int, height: int) -> np.ndarray:
    """A mask: smooth edges drawn straight onto labels would be other classes."""
    glyph = np.zeros((2 * height, 2 * height), np.uint8)
    corner = round(height * (1 - 0.45 * len(str(number)))), round(1.5 * height)
    weight = max(1, round(height / 8))
    cv2.putText(glyph, str(number), corner, cv2.FONT_HERSHEY_SIMPLEX, height / 22, 255, weight)
    return glyph > 127
