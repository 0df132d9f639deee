"""A model whose map can be read off the frame, and frames painted for it."""

import threading

import numpy as np
import tifffile

from napari_endoscc.imaging.grid import Grid
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.confidence import Scores
from napari_endoscc.methods.model import Model
from napari_endoscc.methods.score_map import ActivationMap, ScoreMap, fuse_windows

SHAPE, TILE, MARGIN = (200, 300), 50, 10
UNFAMILIAR, BLANK = 201, 202
CARD = ModelCard(
    method="texture",
    options={},
    classes=("healthy", "carcinoma"),
    positive="carcinoma",
    colours={"healthy": "#00ff00", "carcinoma": "#ff0000"},
    modality="cle",
    in_colour=False,
    patch_size=None,
    resolution=SHAPE,
    patients=2,
    examples={"healthy": 1, "carcinoma": 1},
    seed=0,
    versions={},
    trained_on=(),
)


def write_frames(path, *frames):
    """Each frame is one grey level, or one for each of its 4 by 6 tiles."""
    tiles = [np.broadcast_to(np.array(frame, np.uint8), (4, 6)) for frame in frames]
    stack = np.stack(tiles).repeat(TILE, axis=1).repeat(TILE, axis=2)
    tifffile.imwrite(path, stack, photometric="minisblack", metadata={"axes": "TYX"})
    return path


class PaintedModel(Model):
    """p(carcinoma) is a tile's grey level over 200. The leftmost pixels are outside the field."""

    def __init__(self, inverted=False):
        super().__init__(CARD, None)
        self.inverted = inverted
        self.calls = 0
        self.threads = set()
        self.may_run = threading.Event()
        self.may_run.set()

    def score_frame(self, frame, disc=None):
        self.calls += 1
        self.threads.add(threading.current_thread())
        assert self.may_run.wait(30)
        levels = frame[::TILE, ::TILE]
        share = np.where(levels == BLANK, np.nan, np.minimum(levels / 200, 1))
        probabilities = np.dstack([share, 1 - share] if self.inverted else [1 - share, share])
        grid, cells = Grid.centred(SHAPE, TILE, TILE), Scores(probabilities, levels != UNFAMILIAR)
        field = np.broadcast_to(np.arange(SHAPE[1]) >= MARGIN, SHAPE).copy()
        activation = ActivationMap(grid, 4 * probabilities)
        return ScoreMap(grid, cells, fuse_windows(grid, cells), field, activation)

    def score_examples(self, examples, progress):
        frames = [tifffile.imread(row.path)[row.frame] for row in examples]
        return Scores.concatenate([self.score_frame(frame).frame[None] for frame in frames])

    def map_prepared(self, frame):
        return self.score_frame(frame.image)

    def score_prepared_patches(self, patches):
        raise NotImplementedError

    def arrays(self):
        raise NotImplementedError
