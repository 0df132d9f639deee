"""No patient crosses the splits that real methods make for tuning, calibration and stopping."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from evaluation_builders import manifest, patch_rows

from napari_endoscc.errors import EndosccError
from napari_endoscc.evaluation.splits import make_experiment
from napari_endoscc.methods import familiarity, folds
from napari_endoscc.methods.networks import schedule
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import load_examples


@pytest.fixture
def inner_splits(monkeypatch):
    """Each split that a method makes, as the groups that it gave and the part each row got."""
    made = []

    def watch(module, name):
        split = getattr(module, name)

        def spy(labels, groups, *rest, **named):
            made.append((groups, split(labels, groups, *rest, **named)))
            return made[-1][1]

        monkeypatch.setattr(module, name, spy)

    watch(folds, "assign_folds")
    watch(familiarity, "assign_folds")
    watch(schedule, "validation_rows")
    return made


@pytest.mark.parametrize(
    ("seed", "method"),
    list(
        enumerate(
            [
                *(f"texture:classifier={name}" for name in ("svm", "knn", "bayes", "forest")),
                *("vessels", "embedding", "ppf:epochs=1"),
            ]
        )
    ),
)
def test_inner_splits_keep_the_training_patients_whole(tmp_path, inner_splits, seed, method):
    rng = np.random.default_rng(seed)
    # Each patient has a different number of patches, so a group's size says who it is.
    rows = [
        row
        for n, each in enumerate(rng.permutation(6) + 1)
        for row in patch_rows(tmp_path / str(n), [f"p{n}"], each=each, seed=10 * seed + n)
    ]
    examples = load_examples(manifest(tmp_path / "manifest.csv", list(rng.permutation(rows))))
    training = examples.subset(make_experiment(examples, 3, seed).splits[0].train)
    inner_splits.clear()
    with suppress(EndosccError):  # one epoch may collapse, but only after the split is made
        parse_method(method).fit(training, Progress(), seed, "cpu")

    sizes = set(Counter(row.patient for row in training).values())
    assert inner_splits
    for groups, parts in inner_splits:
        views = len(groups) / len(training)  # a method may describe a patch several times
        assert {size / views for size in Counter(groups.tolist()).values()} == sizes
        assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
