"""Batches of images, read from the recordings as they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_endoscc.imaging.geometry import PATCH_SIZE
from napari_endoscc.methods.networks.schedule import PATCHES_PER_FRAME
from napari_endoscc.methods.networks.views import Cutter, Views
from napari_endoscc.methods.regions import read_regions
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples

_EXAMPLES_MIXED = 96  # read together and shuffled; only their images are ever in memory


class Batch(NamedTuple):
    images: np.ndarray
    masks: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    done: float  # examples that the stream has served, this batch included


@dataclass(frozen=True)
class Stream:
    examples: Examples
    cutter: Cutter
    progress: Progress

    def views(
        self, rows: np.ndarray, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[int, Views]]:
        """The place in `rows` and the images of each assessable example, in file order.

        With `rng`, whole frames are turned by any angle where the cutter does that.
        """
        card = self.cutter.card
        chosen = self.examples.subset(rows)
        for region in read_regions(chosen, card.modality, card.patch_size or PATCH_SIZE):
            self.progress.check()
            if not region.is_patch:
                views = self.cutter.frame(region.prepared, rng.uniform(0, 360) if rng else 0)
            elif card.patch_size:
                views = self.cutter.patch(region.prepared)
            else:  # a stray small image among whole frames
                views = self.cutter.frame(region.prepared)
            if len(views.images):
                yield region.index, views

    def batches(
        self, rows: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator
    ) -> Iterator[Batch]:
        """Shuffled, turned and flipped images. An example's images share its weight."""
        served = 0
        for part in np.array_split(np.arange(len(rows)), -(-len(rows) // _EXAMPLES_MIXED)):
            items = []
            for place, views in self.views(rows[part], rng):
                label = self.examples.labels[rows[part[place]]]
                kept = rng.permutation(len(views.images))[:PATCHES_PER_FRAME]
                weight = weights[part[place]] / len(kept)
                masks = views.masks
                items += [(*_turned(views.images[k], masks[k], rng), label, weight) for k in kept]
            count = -(-len(items) // size)
            order = rng.permutation(len(items))
            for number in range(count):
                columns = zip(*(items[k] for k in order[number::count]), strict=True)
                done = served + len(part) * (number + 1) / count
                images, masks, labels, shares = map(np.stack, columns)
                yield Batch(images, masks, labels, shares, done)
            served += len(part)


def _turned(
    image: np.ndarray, mask: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Copies, under one of the square's eight symmetries."""
    down, across, transposed = rng.integers(2, size=3)
    flips = slice(None, None, 1 - 2 * down), slice(None, None, 1 - 2 * across)
    image, mask = (array[flips].swapaxes(0, transposed).copy() for array in (image, mask))
    return image, mask
