"""The pretrained descriptors of labelled examples, computed once for every fold and refit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_endoscc.features.embedding import LENGTH, Embedder, altered_copies
from napari_endoscc.features.windows import Windows
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.feature_cache import cached_features
from napari_endoscc.methods.regions import Region
from napari_endoscc.methods.training import mean_by_example
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples

WINDOWS_PER_FRAME = 16  # that stand for a labelled frame among labelled patches


@dataclass(frozen=True)
class Embedded:
    """One row for each view of an example. Examples that cannot be assessed have none."""

    descriptors: np.ndarray
    owners: np.ndarray  # each row's example, ascending
    unaltered: np.ndarray  # False for the altered copies, which serve training alone

    @property
    def nbytes(self) -> int:
        return self.descriptors.nbytes

    def per_example(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The examples that have rows, and each one's mean of `values` over its unaltered rows."""
        return mean_by_example(self.owners[self.unaltered], values[self.unaltered])


def embed_examples(
    examples: Examples, card: ModelCard, embedder: Embedder, progress: Progress
) -> Embedded:
    def describe(regions: list[Region]) -> Iterator[Embedded]:
        if card.patch_size is None:
            for region in regions:
                yield _single(frame_descriptor(embedder.cells(region.prepared)))
        elif regions[0].is_patch:
            yield from _with_copies(regions, embedder)
        else:
            windows = embedder.windows(regions[0].prepared, card.patch_size)
            descriptors = windows.features[windows.assessable]
            yield _single(
                np.random.default_rng(0).permutation(descriptors)[:WINDOWS_PER_FRAME].copy()
            )

    settings = embedder.load(progress), card.patch_size
    found = dict(cached_features(examples, card, settings, describe, progress))
    parts = [found[index] for index in range(len(examples))]
    return Embedded(
        np.concatenate([part.descriptors for part in parts]),
        np.repeat(np.arange(len(parts)), [len(part.owners) for part in parts]),
        np.concatenate([part.unaltered for part in parts]),
    )


def frame_descriptor(cells: Windows) -> np.ndarray:
    """The mean of the assessable cells as one row, or no row if there are none."""
    if not cells.assessable.any():
        return np.empty((0, LENGTH), dtype=np.float32)
    return cells.features[cells.assessable].mean(axis=0, keepdims=True)


def _with_copies(regions: list[Region], embedder: Embedder) -> Iterator[Embedded]:
    views = [view for r in regions for view in (r.prepared, *altered_copies(r.prepared))]
    descriptors, assessable = embedder.patches(views)
    count = len(views) // len(regions)
    for first in range(0, len(views), count):
        rows = np.arange(count if assessable[first] else 0)
        yield Embedded(descriptors[first + rows], np.zeros_like(rows), rows == 0)


def _single(descriptors: np.ndarray) -> Embedded:
    count = len(descriptors)
    return Embedded(descriptors, np.zeros(count, dtype=np.intp), np.ones(count, dtype=bool))
