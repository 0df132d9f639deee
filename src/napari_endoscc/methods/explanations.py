"""Why a model says what it says: the examples behind a place, and a test of its own map."""

from dataclasses import dataclass

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.features.embedding import TISSUE, Embedder
from napari_endoscc.imaging.geometry import PATCH_SIZE, Box, Disc
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Prepared, prepare_frame
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.embedded_examples import embed_examples, frame_descriptor
from napari_endoscc.methods.model import Device, Model
from napari_endoscc.methods.regions import read_regions
from napari_endoscc.methods.score_map import ScoreMap
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Example, Examples

BLANKED_SHARE = 0.2  # of the assessable cells
RANDOM_TRIALS = 5


@dataclass(frozen=True)
class Match:
    example: Example
    similarity: float  # a cosine: 1 for the same pixels, near 0 for unrelated tissue
    image: np.ndarray  # uint8, as the model was given it


class SimilarExamples:
    """Searches a study's examples, since a model file holds no pixels.

    It compares patches if the card's model was trained on patches, and whole frames otherwise.
    """

    def __init__(
        self, examples: Examples, card: ModelCard, progress: Progress, device: Device = "auto"
    ) -> None:
        if not len(examples):
            raise EndosccError("There are no labelled examples to compare with.")
        self._examples, self._card, self._embedder = examples, card, Embedder(device)
        embedded = embed_examples(examples, card, self._embedder, progress)
        if not len(embedded.owners):
            raise EndosccError("None of the labelled examples can be assessed.")
        self._rows, features = embedded.per_example(embedded.descriptors[:, TISSUE])
        self._centre, self._spread = features.mean(axis=0), features.std(axis=0) + 1e-6
        self._directions = self._direction(features)

    def at(
        self, frame: np.ndarray, y: int, x: int, count: int = 6, disc: Disc | None = None
    ) -> list[Match]:
        """The best matches for the place around a pixel, or none if it cannot be assessed."""
        query = self._describe(prepare_frame(frame, self._card.modality, disc), y, x)
        if not len(query):
            return []
        similarity = self._directions @ self._direction(query[:, TISSUE])[0]
        best = np.argsort(-similarity)[:count]
        found = self._examples.subset(self._rows[best])
        regions = read_regions(found, self._card.modality, self._card.patch_size or PATCH_SIZE)
        return [
            Match(found[region.index], float(similarity[best[region.index]]), region.prepared.image)
            for region in sorted(regions, key=lambda region: region.index)
        ]

    def _describe(self, frame: Prepared, y: int, x: int) -> np.ndarray:
        size = self._card.patch_size
        if size is None:
            return frame_descriptor(self._embedder.cells(frame))
        top, left = (
            max(0, min(centre - size // 2, side - size))
            for centre, side in zip((y, x), frame.field.shape, strict=True)
        )
        descriptors, assessable = self._embedder.patches([frame.crop(Box(left, top, size))])
        return descriptors[assessable]

    def _direction(self, features: np.ndarray) -> np.ndarray:
        standard = (features - self._centre) / self._spread
        return standard / (np.linalg.norm(standard, axis=1, keepdims=True) + 1e-12)


@dataclass(frozen=True)
class Blanking:
    """A class's probability for one frame: as it is, and with regions blanked."""

    label: str
    intact: float
    hottest: float
    random: np.ndarray  # one for each trial
    mask: np.ndarray  # (height, width), True on the hottest regions

    @property
    def passed(self) -> bool:
        """Not compared with `intact`: to some models a blank region itself looks like a class."""
        return self.hottest < float(np.median(self.random))

    @property
    def summary(self) -> str:
        verdict = "supports" if self.passed else "does not support"
        return (
            f"The probability of {self.label} is {self.intact:.3f}. It is {self.hottest:.3f} with "
            f"the hottest {BLANKED_SHARE:.0%} blanked, and {np.median(self.random):.3f} with as "
            f"much blanked at random. This {verdict} the map."
        )


def check_by_blanking(
    model: Model,
    frame: np.ndarray,
    progress: Progress,
    label: str | None = None,
    disc: Disc | None = None,
) -> Blanking:
    """Does the map show what the score rests on? `label` defaults to the likeliest class."""
    prepared = prepare_frame(frame, model.card.modality, disc)
    scores = model.map_prepared(prepared)
    if not scores.frame.assessable:
        raise EndosccError("This frame cannot be assessed, so there is no map to check.")
    target = model.card.classes.index(label) if label else int(scores.frame.predicted)
    grid, heat = _heat(scores, target)
    if np.isfinite(heat).sum() < 2:
        raise EndosccError("This image has one cell only, so no region is hotter than another.")

    # Moving the map keeps the regions' shapes. Scattered cells would add many more edges.
    shifts = np.random.default_rng(0).integers(1, heat.size, RANDOM_TRIALS)
    moved = [np.roll(heat, np.unravel_index(shift, heat.shape), (0, 1)) for shift in shifts]
    masks = [_hottest(grid, h, np.isfinite(heat), prepared.field) for h in (heat, *moved)]
    hottest, *random = (
        float(model.map_prepared(_blanked(prepared, mask)).frame.probabilities[target])
        for mask in progress.track(masks, "Blanking regions", len(masks))
    )
    intact = float(scores.frame.probabilities[target])
    return Blanking(model.card.classes[target], intact, hottest, np.array(random), masks[0])


def _heat(scores: ScoreMap, target: int) -> tuple[Grid, np.ndarray]:
    """The class's lead over its best rival in the activation map, or else its probability."""
    if scores.activation is None:
        return scores.grid, scores.cells.probabilities[..., target]
    logits = scores.activation.logits
    return scores.activation.grid, logits[..., target] - np.delete(logits, target, -1).max(axis=-1)


def _hottest(grid: Grid, heat: np.ndarray, assessable: np.ndarray, field: np.ndarray) -> np.ndarray:
    cells = np.flatnonzero(assessable)
    order = np.argsort(-heat.ravel()[cells])  # NaN comes last
    chosen = np.zeros(heat.size, dtype=bool)
    chosen[cells[order[: max(1, round(BLANKED_SHARE * len(cells)))]]] = True
    return grid.paint(chosen.reshape(heat.shape), field.shape, False) & field


def _blanked(prepared: Prepared, mask: np.ndarray) -> Prepared:
    """The field's mean colour, because black would look like the edge of the field."""
    image = prepared.image.copy()
    image[mask] = image[prepared.field].mean(axis=0).round()
    return Prepared(image, prepared.field, prepared.disc)
