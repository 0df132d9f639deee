"""The two things that a method's file defines: its options and the model that it fits."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Literal

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import PATCH_SIZE, Box, Disc, is_patch_sized
from napari_endoscc.imaging.prepare import Prepared, prepare_frame, prepare_patch, shows_colour
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.confidence import Scores
from napari_endoscc.methods.regions import BATCH_SIZE, batches, prepare_image, read_regions
from napari_endoscc.methods.score_map import ScoreMap
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples
from napari_endoscc.threads import one_blas_thread

Device = Literal["auto", "cpu", "cuda", "mps"]
Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class HeldOut:
    """Predictions for training examples by a fit that never saw their patient."""

    probabilities: np.ndarray  # (examples, classes)
    labels: np.ndarray
    groups: np.ndarray  # patients or folds, as anonymous numbers


class Model(ABC):
    """Takes raw frames and prepares them itself, exactly as it did in training."""

    def __init__(self, card: ModelCard, held_out: HeldOut | None) -> None:
        self.card = card
        self.held_out = held_out  # None when there were too few patients to hold any out

    @abstractmethod
    def map_prepared(self, frame: Prepared) -> ScoreMap: ...

    @abstractmethod
    def score_prepared_patches(self, patches: Sequence[Prepared]) -> Scores: ...

    @abstractmethod
    def arrays(self) -> Arrays:
        """All that `Method.restore` needs besides the card."""

    @one_blas_thread()
    def score_frame(self, frame: np.ndarray, disc: Disc | None = None) -> ScoreMap:
        """Map a frame. `disc` overrides the detected field of view."""
        scores = self.map_prepared(prepare_frame(frame, self.card.modality, disc))
        return replace(
            scores,
            cells=self._doubt_modality(scores.cells, frame),
            frame=self._doubt_modality(scores.frame, frame),
        )

    @one_blas_thread()
    def score_image(self, image: np.ndarray, disc: Disc | None = None) -> Scores:
        """One result for an image: as a patch if it has a patch's size, else as a frame."""
        if not is_patch_sized(image.shape, self.card.patch_size or PATCH_SIZE):
            return self.score_frame(image, disc).frame
        patch = prepare_patch(image, self.card.modality)
        return self._doubt_modality(self.score_prepared_patches([patch])[0], image)

    @one_blas_thread()
    def score_boxes(
        self, frame: np.ndarray, boxes: Sequence[Box], disc: Disc | None = None
    ) -> Scores:
        """Cut patches from a frame, and classify each on its own."""
        prepared = prepare_image(frame, self.card.modality, boxes[0].size, disc)
        parts = [boxes[start : start + BATCH_SIZE] for start in range(0, len(boxes), BATCH_SIZE)]
        scores = [self.score_prepared_patches([prepared.crop(b) for b in part]) for part in parts]
        return self._doubt_modality(Scores.concatenate(scores), frame)

    @one_blas_thread()
    def score_examples(self, examples: Examples, progress: Progress) -> Scores:
        """One result for each example, in order. Labels are not looked at."""
        scores = Scores.blank((len(examples),), len(self.card.classes))
        regions = read_regions(examples, self.card.modality, self.card.patch_size or PATCH_SIZE)
        for batch in batches(progress.track(regions, "Predicting", len(examples))):
            indices = [region.index for region in batch]
            if batch[0].is_patch:
                scores[indices] = self.score_prepared_patches([r.prepared for r in batch])
            else:
                scores[indices[0]] = self.map_prepared(batch[0].prepared).frame
        return scores

    def _doubt_modality(self, scores: Scores, image: np.ndarray) -> Scores:
        """A model that learnt from colour knows nothing about a grey image, and the reverse."""
        if shows_colour(image, self.card.modality) != self.card.in_colour:
            return Scores(scores.probabilities, np.zeros_like(scores.familiar))
        return scores


@dataclass(frozen=True)
class Method(ABC):
    """A method's typed options: the GUI form, the command line and the model file all use them.

    Fields are bool, int, float, str, Literal or one of these or None. Each has a default, and
    is declared with `option`.
    """

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            low, high = option.metadata.get("min"), option.metadata.get("max")
            if value is not None and low is not None and not value >= low:
                raise EndosccError(f"{self.name}: {option.name} must be at least {low}.")
            if value is not None and high is not None and not value <= high:
                raise EndosccError(f"{self.name}: {option.name} must be at most {high}.")

    @abstractmethod
    def fit(
        self, examples: Examples, progress: Progress, seed: int = 0, device: Device = "auto"
    ) -> Model:
        """Learn from `examples` alone. The model's classes are those that have examples."""

    @abstractmethod
    def restore(
        self, card: ModelCard, held_out: HeldOut | None, arrays: Arrays, device: Device
    ) -> Model: ...
