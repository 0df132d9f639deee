"""Class maps that follow the borders in the tissue instead of the model's grid."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_endoscc.imaging.prepare import as_rgb
from napari_endoscc.methods.confidence import Scores, Status
from napari_endoscc.methods.score_map import ScoreMap

_WORKING_SIDE = 640  # larger frames are segmented at this size
_MAX_SUPERPIXELS = 1500
_COMPACTNESS = 10


@dataclass(frozen=True)
class Superpixels:
    segments: np.ndarray  # (height, width): each pixel's superpixel, and 0 outside the field
    scores: Scores  # (superpixels,), of which the first is never assessable

    def classes(self, tau: float) -> np.ndarray:
        """uint8 (height, width): 1 + the class's number where it is accepted, and 0 elsewhere."""
        return self._accepted(tau)[self.segments]

    def statuses(self, tau: float) -> np.ndarray:
        return self.scores.status(tau)[self.segments]

    def areas(self, tau: float) -> np.ndarray:
        """Each class's accepted area, in pixels."""
        sizes = np.bincount(self.segments.ravel(), minlength=len(self.scores.familiar))
        count = self.scores.probabilities.shape[-1]
        return np.bincount(self._accepted(tau), sizes, count + 1)[1:].astype(np.int64)

    def _accepted(self, tau: float) -> np.ndarray:
        accepted = self.scores.status(tau) == Status.ACCEPTED
        return np.where(accepted, self.scores.predicted + 1, 0).astype(np.uint8)


def superpixel_map(image: np.ndarray, scores: ScoreMap) -> Superpixels:
    """Give each SLIC superpixel of a prepared image the mean of the cells under it."""
    from scipy.sparse import coo_array

    height, width = scores.field.shape
    segments = _segment(image, float(np.prod(scores.grid.step)))
    segments = cv2.resize(segments, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    segments *= scores.field

    count, classes = int(np.prod(scores.grid.shape)), scores.cells.probabilities.shape[-1]
    numbers = np.arange(count, dtype=np.int32).reshape(scores.grid.shape)
    cell_of = scores.grid.paint(numbers, (height, width), -1)
    shared = (cell_of >= 0) & (segments > 0)
    overlap = coo_array(
        (np.ones(shared.sum(), np.float32), (segments[shared], cell_of[shared])),
        shape=(segments.max() + 1, count),
    )
    cells = scores.cells
    columns = [
        np.nan_to_num(cells.probabilities),
        cells.assessable[..., None] & cells.familiar[..., None],
    ]
    sums = overlap @ np.concatenate(columns, axis=-1).reshape(count, classes + 1)
    assessed = sums[:, :-1].sum(axis=1)
    enough = (assessed > 0) & (2 * assessed >= np.bincount(segments.ravel()))

    result = Scores.blank((len(assessed),), classes)
    means = sums[enough] / assessed[enough, None]
    result[enough] = Scores(means[:, :-1], means[:, -1] >= 0.5)
    return Superpixels(segments, result)


def _segment(image: np.ndarray, cell_area: float) -> np.ndarray:
    """Superpixels of about one cell each, numbered from 1, at the working size."""
    from skimage.segmentation import slic

    height, width = image.shape[:2]
    scale = min(1, _WORKING_SIDE / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    small = cv2.resize(as_rgb(image), size, interpolation=cv2.INTER_AREA)
    count = int(np.clip(height * width / cell_area, 1, _MAX_SUPERPIXELS))
    # Grey has one channel of noise and no colour to hold a superpixel together.
    sigma, compactness = (1, _COMPACTNESS) if image.ndim == 3 else (2, 2 * _COMPACTNESS)
    return slic(small, count, compactness, sigma=sigma, start_label=1).astype(np.int32)
