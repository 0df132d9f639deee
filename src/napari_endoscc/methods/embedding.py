"""`embedding`: a frozen pretrained network and a linear head that refits at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_endoscc.features.embedding import APPEARANCE, TISSUE, Embedder
from napari_endoscc.features.windows import Windows
from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.classifiers.base import INNER_FOLDS, softmax
from napari_endoscc.methods.confidence import Scores
from napari_endoscc.methods.embedded_examples import Embedded, embed_examples, frame_descriptor
from napari_endoscc.methods.familiarity import Gate
from napari_endoscc.methods.folds import grouped_folds
from napari_endoscc.methods.linear_head import (
    LinearHead,
    calibrating_factor,
    held_out_logits,
    steadied_factor,
)
from napari_endoscc.methods.model import Arrays, Device, HeldOut, Method, Model
from napari_endoscc.methods.options import option
from napari_endoscc.methods.packing import pack, unpack
from napari_endoscc.methods.score_map import ActivationMap, ScoreMap, fuse_windows
from napari_endoscc.methods.training import (
    balanced_weights,
    begin_training,
    check_assessable,
    training_groups,
)
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples


@dataclass(frozen=True)
class Trial:
    """Calibrated predictions for training examples, by fits that left them out."""

    rows: np.ndarray  # the examples that could be left out
    predictions: HeldOut
    head: LinearHead  # fitted on all examples, and calibrated by these predictions
    by_patient: bool


@dataclass(frozen=True)
class Embedding(Method):
    """A pretrained network with a light classifier. The most accurate, and learns as you click."""

    name = "embedding"

    shrinkage: float = option(
        1.0, "Larger values give a simpler classifier", minimum=0.01, maximum=100
    )

    def fit(
        self, examples: Examples, progress: Progress, seed: int = 0, device: Device = "auto"
    ) -> "EmbeddingModel":
        examples, card = begin_training(self, examples, seed)
        embedder = Embedder(device)
        embedded = embed_examples(examples, card, embedder, progress)
        trial = self.try_out(examples, card, embedded, progress)
        labels, groups = _row_labels(examples, embedded)
        gate = Gate.fit(embedded.descriptors[:, APPEARANCE], labels, groups)
        held_out = trial.predictions if trial.by_patient else None
        return EmbeddingModel(card, held_out, embedder, trial.head, gate)

    def try_out(
        self, examples: Examples, card: ModelCard, embedded: Embedded, progress: Progress
    ) -> Trial:
        """Predict each example without its patient or, failing that, at least without itself."""
        check_assessable(examples, np.unique(embedded.owners), len(examples), progress)
        labels, groups = _row_labels(examples, embedded)
        features = embedded.descriptors[:, TISSUE]
        head = LinearHead.fit(features, labels, groups, self.shrinkage)

        def leaving_out(units: np.ndarray) -> np.ndarray:
            splits = grouped_folds(labels, units, INNER_FOLDS, card.seed)
            tracked = progress.track(splits, "Calibrating", len(splits))
            return held_out_logits(features, labels, groups, tracked, self.shrinkage)

        logits = leaving_out(groups)
        by_patient = examples.groups is not None
        if np.isnan(logits).all():
            progress.note("Too few patients to calibrate on: expect the confidence to be too high.")
            logits, by_patient = leaving_out(embedded.owners), False
        if np.isnan(logits).all():
            logits = head.logits(features)
        rows, logits = embedded.per_example(logits)
        tested = ~np.isnan(logits[:, 0])
        rows, logits = rows[tested], logits[tested]
        cases = examples.labels[rows], training_groups(examples)[rows]
        factor = calibrating_factor(logits, cases[0], balanced_weights(*cases))
        if card.patch_size is None:
            factor = steadied_factor(factor, head.logits(features), logits, *cases)
        predictions = HeldOut(softmax(factor * logits), *cases)
        return Trial(rows, predictions, head.sharpened(factor), by_patient)

    def restore(
        self, card: ModelCard, held_out: HeldOut | None, arrays: Arrays, device: Device
    ) -> Model:
        head, gate = unpack(LinearHead, "head", arrays), unpack(Gate, "gate", arrays)
        return EmbeddingModel(card, held_out, Embedder(device), head, gate)


class EmbeddingModel(Model):
    """Trained on patches, it classifies a frame window by window; trained on frames, as a whole."""

    def __init__(
        self,
        card: ModelCard,
        held_out: HeldOut | None,
        embedder: Embedder,
        head: LinearHead,
        gate: Gate,
    ) -> None:
        super().__init__(card, held_out)
        self.embedder, self.head, self.gate = embedder, head, gate

    def map_prepared(self, frame: Prepared) -> ScoreMap:
        if self.card.patch_size is None:
            return self._map_cells(self.embedder.cells(frame), frame.field)
        return self._map_windows(self.embedder.windows(frame, self.card.patch_size), frame.field)

    def score_prepared_patches(self, patches: Sequence[Prepared]) -> Scores:
        scores = Scores.blank((len(patches),), len(self.card.classes))
        if self.card.patch_size is None:
            for index, patch in enumerate(patches):
                scores[index] = self.map_prepared(patch).frame
        elif patches:
            descriptors, assessable = self.embedder.patches(patches)
            scores[assessable] = self.score_descriptors(descriptors[assessable])
        return scores

    def score_examples(self, examples: Examples, progress: Progress) -> Scores:
        if self.card.patch_size is not None:
            return super().score_examples(examples, progress)
        # Whole frames are slow to describe, and cross-validation has met most of them before.
        scores = Scores.blank((len(examples),), len(self.card.classes))
        if len(examples):
            embedded = embed_examples(examples, self.card, self.embedder, progress)
            scores[embedded.owners] = self.score_descriptors(embedded.descriptors)
        return scores

    def score_descriptors(self, descriptors: np.ndarray) -> Scores:
        probabilities = softmax(self.head.logits(descriptors[:, TISSUE]))
        return Scores(probabilities, self.gate.familiar(descriptors[:, APPEARANCE]))

    def arrays(self) -> Arrays:
        return pack("head", self.head) | pack("gate", self.gate)

    def _map_windows(self, windows: Windows, field: np.ndarray) -> ScoreMap:
        activation = self._activation(windows)
        familiar = np.ones(windows.grid.shape, dtype=bool)
        appearance = windows.features[..., APPEARANCE][windows.assessable]
        familiar[windows.assessable] = self.gate.familiar_in_frame(appearance)
        cells = Scores(softmax(activation.logits), familiar)
        return ScoreMap(windows.grid, cells, fuse_windows(windows.grid, cells), field, activation)

    def _map_cells(self, cells: Windows, field: np.ndarray) -> ScoreMap:
        activation = self._activation(cells)
        frame = Scores.blank((), len(self.card.classes))
        if cells.assessable.any():
            frame = self.score_descriptors(frame_descriptor(cells))[0]
        familiar = np.full(cells.grid.shape, frame.familiar)
        local = Scores(softmax(_smoothed(activation.logits, cells.assessable)), familiar)
        return ScoreMap(cells.grid, local, frame, field, activation)

    def _activation(self, windows: Windows) -> ActivationMap:
        logits = self.head.logits(windows.features[..., TISSUE])
        logits[~windows.assessable] = np.nan
        return ActivationMap(windows.grid, logits)


def _row_labels(examples: Examples, embedded: Embedded) -> tuple[np.ndarray, np.ndarray]:
    return examples.labels[embedded.owners], training_groups(examples)[embedded.owners]


def _smoothed(logits: np.ndarray, assessable: np.ndarray) -> np.ndarray:
    """The head was fitted to means, so a single cell's logits are too noisy to read as a class."""
    from scipy.ndimage import gaussian_filter

    inside = assessable[..., None].astype(float)
    total, share = (gaussian_filter(a, (1.5, 1.5, 0)) for a in (np.nan_to_num(logits), inside))
    return np.where(inside, total / np.maximum(share, 1e-9), np.nan)


METHOD = Embedding
