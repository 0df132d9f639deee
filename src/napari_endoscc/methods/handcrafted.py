"""What `texture` and `vessels` share: describe windows, classify them and fuse the results."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_endoscc.features.windows import Windows, half_overlapping, whole_image
from napari_endoscc.imaging.geometry import PATCH_SIZE
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.classifiers.base import Classifier, Table
from napari_endoscc.methods.classifiers.forest import Forest
from napari_endoscc.methods.classifiers.gaussian import LinearDiscriminant, NaiveBayes
from napari_endoscc.methods.classifiers.neighbours import NearestNeighbours
from napari_endoscc.methods.classifiers.svm import Svm
from napari_endoscc.methods.confidence import Scores
from napari_endoscc.methods.familiarity import Gate
from napari_endoscc.methods.feature_cache import cached_features
from napari_endoscc.methods.model import Arrays, Device, HeldOut, Method, Model
from napari_endoscc.methods.options import option
from napari_endoscc.methods.packing import pack, unpack
from napari_endoscc.methods.regions import Region
from napari_endoscc.methods.score_map import ScoreMap, fuse_windows
from napari_endoscc.methods.training import (
    balanced_sample,
    begin_training,
    check_assessable,
    mean_by_example,
    training_groups,
)
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples

CLASSIFIERS: dict[str, type[Classifier]] = {
    "svm": Svm,
    "knn": NearestNeighbours,
    "bayes": NaiveBayes,
    "forest": Forest,
    "lda": LinearDiscriminant,
}
WINDOWS_PER_FRAME = 16


@dataclass(frozen=True)
class Scaler:
    """Picks the classifier's columns from a descriptor, and standardises them."""

    columns: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    def __post_init__(self) -> None:
        if self.columns.ndim != 1:
            raise ValueError("the columns must be a list")

    @classmethod
    def fit(cls, features: np.ndarray, columns: np.ndarray) -> "Scaler":
        chosen = features[:, columns].astype(np.float64)
        spread = chosen.std(axis=0)
        return cls(columns, chosen.mean(axis=0), np.where(spread > 1e-9, spread, 1))

    def apply(self, features: np.ndarray) -> np.ndarray:
        return (features[:, self.columns] - self.mean) / self.spread


@dataclass(frozen=True)
class Handcrafted(Method):
    classifier: Literal["svm", "knn", "bayes", "forest", "lda"] = option(
        "svm", "SVM, nearest neighbours, naive Bayes, random forest or linear discriminant"
    )
    max_patches: int = option(
        3000, "Beyond this many patches, train on a balanced sample", minimum=100, maximum=10_000
    )

    @abstractmethod
    def describe(self, prepared: Prepared, grid: Grid) -> Windows: ...

    @property
    @abstractmethod
    def descriptor(self) -> Hashable:
        """Equal for methods whose `describe` gives the same, so that they share features."""

    @abstractmethod
    def columns(self, length: int, channels: int) -> np.ndarray:
        """The part of the descriptor to classify by. Familiarity is judged on all of it."""

    def fit(
        self, examples: Examples, progress: Progress, seed: int = 0, device: Device = "auto"
    ) -> Model:
        examples, card = begin_training(self, examples, seed)
        features, owners = self._training_windows(examples, card, progress)
        labels, groups = examples.labels[owners], training_groups(examples)[owners]
        channels = 3 if card.modality == "nbi" else 1
        scaler = Scaler.fit(features, self.columns(features.shape[1], channels))
        table = Table(scaler.apply(features), labels, groups, seed)
        if not table.folds:
            progress.note("Too few patients to tune on: expect the confidence to be too high.")
        classifier, probabilities = CLASSIFIERS[self.classifier].fit(table, progress)
        gate = Gate.fit(features, labels, groups)
        held_out = _held_out(examples, owners, probabilities)
        return HandcraftedModel(card, held_out, self, scaler, classifier, gate)

    def restore(
        self, card: ModelCard, held_out: HeldOut | None, arrays: Arrays, device: Device
    ) -> Model:
        scaler, gate = unpack(Scaler, "scaler", arrays), unpack(Gate, "gate", arrays)
        classifier = unpack(CLASSIFIERS[self.classifier], "classifier", arrays)
        return HandcraftedModel(card, held_out, self, scaler, classifier, gate)

    def describe_patch(self, patch: Prepared) -> Windows:
        return self.describe(patch, whole_image(patch.image.shape))

    def describe_frame(self, frame: Prepared, card: ModelCard) -> Windows:
        grid = half_overlapping(frame.image.shape, card.patch_size or PATCH_SIZE)
        if 0 in grid.shape:
            return Windows(grid, np.empty((*grid.shape, 0)), np.zeros(grid.shape, dtype=bool))
        return self.describe(frame, grid)

    def describe_examples(
        self, examples: Examples, card: ModelCard, progress: Progress
    ) -> Iterator[tuple[int, Windows]]:
        def describe(regions: list[Region]) -> list[Windows]:
            if regions[0].is_patch:
                return [self.describe_patch(region.prepared) for region in regions]
            return [self.describe_frame(regions[0].prepared, card)]

        return cached_features(examples, card, self.descriptor, describe, progress)

    def _training_windows(
        self, examples: Examples, card: ModelCard, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Assessable windows, and the example that each came from and takes its label from."""
        groups = training_groups(examples)
        chosen = balanced_sample(examples.labels, groups, self.max_patches, card.seed)
        if len(chosen) < len(examples):
            progress.note(f"Training on {len(chosen)} of {len(examples)} examples (max_patches).")
        per_frame = min(WINDOWS_PER_FRAME, self.max_patches // len(chosen))
        rows = {}
        for index, windows in self.describe_examples(examples.subset(chosen), card, progress):
            features = windows.features[windows.assessable]
            if len(features) > per_frame:
                # Seeded by row, because cached rows arrive first.
                features = np.random.default_rng([card.seed, index]).choice(
                    features, per_frame, False
                )
            if len(features):
                rows[int(chosen[index])] = features
        usable = np.array(sorted(rows), dtype=int)
        check_assessable(examples, usable, len(chosen), progress)
        owners = np.repeat(usable, [len(rows[index]) for index in usable])
        return np.concatenate([rows[index] for index in usable]), owners


class HandcraftedModel(Model):
    def __init__(
        self,
        card: ModelCard,
        held_out: HeldOut | None,
        method: Handcrafted,
        scaler: Scaler,
        classifier: Classifier,
        gate: Gate,
    ) -> None:
        super().__init__(card, held_out)
        self.method, self.scaler, self.classifier, self.gate = method, scaler, classifier, gate

    def map_prepared(self, frame: Prepared) -> ScoreMap:
        windows = self.method.describe_frame(frame, self.card)
        cells = self._score(windows)
        return ScoreMap(windows.grid, cells, fuse_windows(windows.grid, cells), frame.field)

    def score_prepared_patches(self, patches: Sequence[Prepared]) -> Scores:
        return Scores.concatenate([self._score(self.method.describe_patch(p))[0] for p in patches])

    def score_examples(self, examples: Examples, progress: Progress) -> Scores:
        scores = Scores.blank((len(examples),), len(self.card.classes))
        for index, windows in self.method.describe_examples(examples, self.card, progress):
            progress.check()
            scores[index] = fuse_windows(windows.grid, self._score(windows))
        return scores

    def arrays(self) -> Arrays:
        parts = {"scaler": self.scaler, "classifier": self.classifier, "gate": self.gate}
        return {k: array for name, part in parts.items() for k, array in pack(name, part).items()}

    def _score(self, windows: Windows) -> Scores:
        scores = Scores.blank(windows.grid.shape, len(self.card.classes))
        features = windows.features[windows.assessable]
        if len(features):
            judge = (
                self.gate.familiar if windows.assessable.size == 1 else self.gate.familiar_in_frame
            )
            probabilities = self.classifier.probabilities(self.scaler.apply(features))
            scores[windows.assessable] = Scores(probabilities, judge(features))
        return scores


def _held_out(examples: Examples, owners: np.ndarray, probabilities: np.ndarray) -> HeldOut | None:
    """Average each example's held-out windows. Only a split by patient or fold counts."""
    tested = ~np.isnan(probabilities[:, 0])
    if examples.groups is None or not tested.any():
        return None
    rows, means = mean_by_example(owners[tested], probabilities[tested])
    return HeldOut(means, examples.labels[rows], training_groups(examples)[rows])
