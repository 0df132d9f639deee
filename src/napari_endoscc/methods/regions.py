"""Reading the prepared pixels of examples, each frame once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import Disc, is_patch_sized
from napari_endoscc.imaging.prepare import Modality, Prepared, prepare_frame, prepare_patch
from napari_endoscc.media.opening import read_frame
from napari_endoscc.study.examples import Examples

BATCH_SIZE = 64


@dataclass(frozen=True)
class Region:
    index: int  # of the example
    prepared: Prepared
    is_patch: bool


def prepare_image(
    image: np.ndarray, modality: Modality, patch_size: int, disc: Disc | None
) -> Prepared:
    """Prepare a frame, or a patch that was cut beforehand and so has no field of view to find."""
    if is_patch_sized(image.shape, patch_size):
        return prepare_patch(image, modality)
    return prepare_frame(image, modality, disc)


def read_regions(examples: Examples, modality: Modality, patch_size: int) -> Iterator[Region]:
    """Stream every example in file and frame order, so that videos are read forwards."""
    on_frame: dict[tuple[Path, int, Disc | None], list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        on_frame[example.path, example.frame, example.disc].append(index)
    for path, number, disc in sorted(on_frame, key=lambda key: key[:2]):
        image = read_frame(path, number)
        indices = on_frame[path, number, disc]
        box = examples[indices[0]].box
        prepared = prepare_image(image, modality, box.size if box else patch_size, disc)
        for index in indices:
            box = examples[index].box
            if box is None:
                yield Region(index, prepared, is_patch_sized(image.shape, patch_size))
            elif box.fits(image.shape):
                yield Region(index, prepared.crop(box), True)
            else:
                raise EndosccError(
                    f"{path}: the {box.size}×{box.size} patch at x={box.x}, y={box.y} does not "
                    f"fit in its {image.shape[1]}×{image.shape[0]} frame."
                )


def batches(regions: Iterable[Region]) -> Iterator[list[Region]]:
    """Gather patches into batches. A whole frame is a batch of its own."""
    patches: list[Region] = []
    for region in regions:
        if not region.is_patch:
            yield [region]
            continue
        patches.append(region)
        if len(patches) == BATCH_SIZE:
            yield patches
            patches = []
    if patches:
        yield patches
