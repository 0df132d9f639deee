"""The first steps of every method's `fit`."""

from collections import Counter
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import PATCH_SIZE, is_patch_sized
from napari_endoscc.imaging.prepare import shows_colour
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.card import MAX_CLASSES, ModelCard
from napari_endoscc.methods.model import Method
from napari_endoscc.progress import Progress
from napari_endoscc.study.classes import colours_for
from napari_endoscc.study.examples import Example, Examples
from napari_endoscc.study.settings import PATCH_SIZES

_LIBRARIES = ("napari-endoscc", "numpy", "numba", "scikit-learn", "torch")
_IMAGES_SAMPLED = 3


def begin_training(method: Method, examples: Examples, seed: int) -> tuple[Examples, ModelCard]:
    """Refuse data that nothing can be learnt from, drop empty classes and describe the rest."""
    counts = Counter(example.label for example in examples)
    classes = tuple(name for name in examples.classes if counts[name])
    _check_classes(classes)
    if not 0 <= seed < 2**32:
        raise EndosccError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    examples = replace(
        examples,
        classes=classes,
        positive=examples.positive if examples.positive in classes else None,
    )
    sampled = [
        examples[(2 * part + 1) * len(examples) // (2 * _IMAGES_SAMPLED)]
        for part in range(_IMAGES_SAMPLED)
    ]
    images = [read_frame(example.path, example.frame) for example in sampled]
    patch_size = _patch_size(examples.rows, images)
    if patch_size is not None and patch_size not in PATCH_SIZES:
        raise EndosccError(
            f"The patches are {patch_size} pixels wide. Training takes patches of "
            f"{PATCH_SIZES[0]} to {PATCH_SIZES[-1]} pixels."
        )
    colours = {**colours_for(classes), **examples.colours}
    card = ModelCard(
        method=method.name,
        options=asdict(method),
        classes=classes,
        positive=examples.positive,
        colours={name: colours[name] for name in classes},
        modality=examples.modality,
        in_colour=2 * sum(shows_colour(i, examples.modality) for i in images) > len(images),
        patch_size=patch_size,
        resolution=Counter(image.shape[:2] for image in images).most_common(1)[0][0],
        patients=len(examples.patients),
        examples={name: counts[name] for name in classes},
        seed=seed,
        versions=library_versions(),
        trained_on=tuple(sorted(map(fingerprint, {example.path for example in examples}))),
    )
    return examples, card


def training_groups(examples: Examples) -> np.ndarray:
    """A number for each row's patient or fold. A file stands in for an unknown patient."""
    names = examples.groups
    if names is None:
        names = np.array([example.patient or str(example.path) for example in examples])
    return np.unique(names, return_inverse=True)[1]


def check_assessable(
    examples: Examples, usable: np.ndarray, tried: int, progress: Progress
) -> None:
    """Of `tried` examples only the rows `usable` can be assessed. Every class needs one."""
    if lost := set(range(len(examples.classes))) - set(examples.labels[usable]):
        raise EndosccError(
            f"No example of '{examples.classes[min(lost)]}' can be assessed: each is mostly "
            "glare, outside the field of view or smaller than a patch."
        )
    if len(usable) < tried:
        progress.note(f"Left out {tried - len(usable)} examples that cannot be assessed.")


def mean_by_example(owners: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The examples among the ascending `owners`, and each one's mean of its rows of `values`."""
    examples, starts, counts = np.unique(owners, return_index=True, return_counts=True)
    return examples, np.add.reduceat(values, starts) / counts[:, None]


def balanced_weights(labels: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Weights with mean 1 that make classes count equally, and groups within each class."""
    weights = np.ones(len(labels))
    if groups is not None:
        cell = np.unique(np.stack([labels, groups]), axis=1, return_inverse=True)[1].ravel()
        weights /= np.bincount(cell)[cell]
    weights /= np.bincount(labels, weights)[labels]
    return weights / weights.mean()


def balanced_sample(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Up to `count` row numbers, in order. Rare classes and small groups keep more of theirs."""
    rows = np.arange(len(labels))
    if len(rows) <= count:
        return rows
    chances = balanced_weights(labels, groups) / len(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, count, replace=False, p=chances))


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "not installed"
    return versions


def _check_classes(classes: tuple[str, ...]) -> None:
    if not classes:
        raise EndosccError("There is nothing to train on yet. Label some patches or frames first.")
    if len(classes) == 1:
        raise EndosccError(
            f"Every training example is '{classes[0]}'. Training needs at least two classes."
        )
    if len(classes) > MAX_CLASSES:
        raise EndosccError(f"The data has {len(classes)} classes. The limit is {MAX_CLASSES}.")


def _patch_size(rows: tuple[Example, ...], images: list[np.ndarray]) -> int | None:
    sizes = Counter(row.box.size for row in rows if row.box)
    if sizes:
        return sizes.most_common(1)[0][0]
    side = int(np.median([max(image.shape[:2]) for image in images]))
    if is_patch_sized((side, side), PATCH_SIZE):
        return PATCH_SIZE
    return side if side < PATCH_SIZE else None
