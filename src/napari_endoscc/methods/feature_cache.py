"""Features of examples, computed once for all folds, methods and refits."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, Protocol

from napari_endoscc.cache import BoundedCache
from napari_endoscc.imaging.geometry import PATCH_SIZE
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.regions import Region, batches, read_regions
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


FEATURES: BoundedCache[Any] = BoundedCache(768 * 2**20)


def cached_features[T: Sized](
    examples: Examples,
    card: ModelCard,
    settings: Hashable,
    describe: Callable[[list[Region]], Iterable[T]],
    progress: Progress,
) -> Iterator[tuple[int, T]]:
    """Yield (row number, features) in no fixed order.

    `describe` takes a batch of patches, or one whole frame, and gives a result for each.
    `settings` must hold everything besides the pixels that the results depend on.
    """
    patch_size = card.patch_size or PATCH_SIZE
    contents = {path: fingerprint(path) for path in {example.path for example in examples}}
    keys = [
        (settings, card.modality, patch_size, contents[row.path], row.frame, row.box, row.disc)
        for row in examples
    ]
    missing = []
    for index, key in enumerate(keys):
        features = FEATURES.get(key)
        if features is None:
            missing.append(index)
        else:
            yield index, features
    if not missing:
        return
    regions = read_regions(examples.subset(missing), card.modality, patch_size)
    for batch in batches(progress.track(regions, "Computing features", len(missing))):
        for region, features in zip(batch, describe(batch), strict=True):
            index = missing[region.index]
            FEATURES.put(keys[index], features, features.nbytes)
            yield index, features
