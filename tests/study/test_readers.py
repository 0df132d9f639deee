import random

import pytest
from sklearn.metrics import cohen_kappa_score
from study_builders import HEALTHY, PLAQUE, VESSELS, small_study

from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.consensus import agreements
from napari_endoscc.study.records import NewAnnotation


def read(study, reader, *labels):
    study.reader = reader
    study.add_annotations(labels)


@pytest.mark.parametrize("seed", range(3))
def test_kappa_equals_scikit_learns_and_only_agreed_patches_are_examples(tmp_path, seed):
    rng, (study, key, _) = random.Random(seed), small_study(tmp_path)
    spots = [(frame, Box(x, y)) for frame in range(10) for x in (0, 40, 200) for y in (0, 150)]
    first = rng.choices([HEALTHY, PLAQUE, VESSELS], [5, 2, 1], k=len(spots))
    second = [label if rng.random() < 0.6 else rng.choice([HEALTHY, PLAQUE]) for label in first]
    for reader, labels in (("A", first), ("B", second)):
        read(
            study,
            reader,
            *(NewAnnotation(key, c, *at) for c, at in zip(labels, spots, strict=True)),
        )
    agreed = [a for a, b in zip(first, second, strict=True) if a == b]
    assert [row.label for row in study.examples()] == agreed
    assert f"settled: {60 - len(agreed)}." in study.examples().notes[0]
    study.settle(study.disagreements(), VESSELS)
    assert (len(study.examples()), study.disagreements()) == (60, [])
    [agreement] = agreements(study.places())
    assert (agreement.places, agreement.agreed) == (60, len(agreed))
    assert agreement.kappa == pytest.approx(cohen_kappa_score(first, second))


def test_two_readers_clicks_on_the_same_tissue_are_one_place(tmp_path):
    study, key, _ = small_study(tmp_path)
    read(study, "A", *(NewAnnotation(key, HEALTHY, n, Box(100, 100)) for n in range(3)))
    read(
        study,
        "B",
        NewAnnotation(key, HEALTHY, 0, Box(108, 95)),
        NewAnnotation(key, PLAQUE, 1, Box(90, 110)),
        NewAnnotation(key, PLAQUE, 2, Box(170, 100)),
    )
    assert [row.frame for row in study.examples()] == [0, 2, 2]
    study.settle(study.disagreements(), PLAQUE)
    assert [row.label for row in study.examples() if row.frame == 1] == [PLAQUE]


def test_readers_of_ranges_disagree_only_where_they_overlap(tmp_path):
    study, key, _ = small_study(tmp_path)
    read(study, "A", NewAnnotation(key, HEALTHY), NewAnnotation(key, PLAQUE, 6, last=9))
    read(study, "B", NewAnnotation(key, PLAQUE, 4, last=7))
    [disputed] = study.disagreements()
    assert (disputed.frame, disputed.last) == (4, 5)
    assert [row.frame for row in study.examples()] == [0, 1, 2, 3, 6, 7, 8, 9]
    study.settle([disputed], HEALTHY)
    assert [row.label for row in study.examples()] == [HEALTHY] * 6 + [PLAQUE] * 4
    study.undo()
    assert study.disagreements() == [disputed]


def test_kappa_is_undefined_for_a_single_class(tmp_path):
    study, key, _ = small_study(tmp_path)
    for reader in "AB":
        read(study, reader, NewAnnotation(key, HEALTHY))
    assert agreements(study.places()) == [(("A", "B"), 10, 10, None)]
