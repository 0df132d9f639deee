"""What to label next, and which labels to look at again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_endoscc.features.embedding import TISSUE, Embedder
from napari_endoscc.imaging.geometry import PATCH_SIZE, Box, Disc
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Modality, prepare_frame
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.embedded_examples import embed_examples
from napari_endoscc.methods.embedding import Embedding
from napari_endoscc.methods.model import Device, Model
from napari_endoscc.methods.score_map import ScoreMap
from napari_endoscc.methods.training import begin_training
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples
from napari_endoscc.study.placing import overlaps

SHORTLIST = 4  # uncertain candidates for each one that is proposed


class SearchFrame(NamedTuple):
    path: Path
    frame: int = 0
    taken: Sequence[Box] = ()  # patches that are labelled, waiting or skipped
    disc: Disc | None = None


class Suggestion(NamedTuple):
    source: SearchFrame
    box: Box
    label: str | None  # the model's guess


@dataclass(frozen=True)
class Doubt:
    index: int  # of the example
    likeliest: str
    support: float  # the probability of the label that it has


def propose_patches(
    frames: Sequence[SearchFrame],
    count: int,
    progress: Progress,
    *,
    modality: Modality,
    model: Model | None = None,
    patch_size: int = PATCH_SIZE,
    device: Device = "auto",
) -> list[Suggestion]:
    """Up to `count` varied, free patches: uncertain ones, or typical ones if there is no model."""
    embedder, random = Embedder(device), np.random.default_rng(0)
    embedder.load(progress)
    candidates, descriptors, margins = [], [], []
    for source in progress.track(frames, "Searching frames", len(frames)):
        image = read_frame(source.path, source.frame)
        prepared = prepare_frame(image, modality, source.disc)
        windows = embedder.windows(prepared, patch_size)
        cells = np.argwhere(windows.assessable)
        guesses, margin = [None] * len(cells), random.random(len(cells))
        if model is not None:
            probabilities = _at_windows(model.score_frame(image, source.disc), windows.grid, cells)
            margin = margin_of(probabilities)
            guesses = [model.card.classes[k] for k in probabilities.argmax(axis=1)]
        boxes = [windows.grid.box(*map(int, cell))._replace(size=patch_size) for cell in cells]
        order = [
            index
            for index in np.argsort(margin)
            if np.isfinite(margin[index])
            and boxes[index].fits(image.shape)
            and prepared.field[boxes[index].slices].all()
        ]
        for index in _apart(boxes, order, source.taken, SHORTLIST * count):
            candidates.append(Suggestion(source, boxes[index], guesses[index]))
            descriptors.append(windows.features[tuple(cells[index])].copy())
            margins.append(margin[index])
    if not candidates:
        return []
    chosen = choose(np.array(descriptors), None if model is None else np.array(margins), count)
    return [candidates[index] for index in chosen]


def margin_of(probabilities: np.ndarray) -> np.ndarray:
    """The lead of the likeliest class over the next. Small means uncertain."""
    ranked = np.sort(probabilities, axis=-1)
    return ranked[..., -1] - ranked[..., -2]


def choose(
    descriptors: np.ndarray, margins: np.ndarray | None, count: int, seed: int = 0
) -> np.ndarray:
    """Cluster the most uncertain candidates, and take the most typical of each cluster."""
    from sklearn.cluster import KMeans

    shortlist = np.arange(len(descriptors))
    if margins is not None:
        shortlist = np.argsort(margins, kind="stable")[: SHORTLIST * count]
    features = descriptors[:, TISSUE]
    points = (features[shortlist] - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)
    # A frozen picture repeats its windows, and one of each is enough.
    distinct = np.sort(np.unique(points, axis=0, return_index=True)[1])
    shortlist, points = shortlist[distinct], points[distinct]
    if len(shortlist) <= count:
        return shortlist
    distances = KMeans(count, n_init=1, random_state=seed).fit_transform(points)
    return shortlist[np.unique(distances.argmin(axis=0))]


def doubt_labels(examples: Examples, progress: Progress, device: Device = "auto") -> list[Doubt]:
    """Examples whose label a fit on other patients disagrees with, the least supported first."""
    method = Embedding()
    examples, card = begin_training(method, examples, seed=0)
    embedded = embed_examples(examples, card, Embedder(device), progress)
    trial = method.try_out(examples, card, embedded, progress)
    probabilities, labels = trial.predictions.probabilities, trial.predictions.labels
    support, likeliest = probabilities[np.arange(len(labels)), labels], probabilities.argmax(axis=1)
    if untested := len(examples) - len(labels):
        progress.note(f"{untested} labels could not be checked against other patients.")
    return [
        Doubt(int(trial.rows[row]), card.classes[likeliest[row]], float(support[row]))
        for row in np.argsort(support)
        if likeliest[row] != labels[row]
    ]


def _at_windows(scores: ScoreMap, grid: Grid, cells: np.ndarray) -> np.ndarray:
    """Any model's probabilities at the centres of our windows, NaN where it has none."""
    padded = np.pad(scores.cells.probabilities, [(0, 1), (0, 1), (0, 0)], constant_values=np.nan)
    rows, columns = (scores.grid.cells_at(axis, grid.centres(axis)) for axis in (0, 1))
    return padded[rows[cells[:, 0]], columns[cells[:, 1]]]


def _apart(boxes: list[Box], order: list[int], taken: Sequence[Box], limit: int) -> list[int]:
    """The first boxes in `order` that overlap neither a taken box nor each other."""
    kept: list[int] = []
    used = list(taken)
    for index in order:
        if len(kept) < limit and not overlaps(boxes[index], used):
            kept.append(index)
            used.append(boxes[index])
    return kept
