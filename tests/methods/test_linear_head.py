import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from napari_endoscc.methods.classifiers.base import softmax
from napari_endoscc.methods.folds import grouped_folds
from napari_endoscc.methods.linear_head import (
    LinearHead,
    calibrating_factor,
    held_out_logits,
    steadied_factor,
)


def table(length=6, rows=120):
    random = np.random.default_rng(0)
    labels = np.arange(rows) % 3
    features = random.normal(size=(rows, length)) @ random.normal(size=(length, length)) + 3
    features += np.eye(length)[labels]
    return features, labels, np.arange(rows) // 30


def test_without_shrinkage_it_is_scikit_learns_discriminant():
    features, labels, groups = table()
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(features, labels)

    head = LinearHead.fit(features, labels, groups, shrinkage=0)

    np.testing.assert_allclose(
        softmax(head.logits(features)), expected.predict_proba(features), atol=1e-3
    )


@pytest.mark.parametrize("length", [6, 200])  # 200 lies between the two fits' row counts
def test_neither_units_nor_a_patients_repeated_rows_change_the_fit(length):
    features, labels, groups = table(length)
    expected = LinearHead.fit(features, labels, groups, 1).logits(features)
    rows = np.r_[np.arange(120), np.tile(np.arange(30), 9)]
    scaled = features * np.geomspace(0.5, 5, length)

    head = LinearHead.fit(scaled[rows], labels[rows], groups[rows], 1)

    np.testing.assert_allclose(head.logits(scaled), expected, atol=0.01)


def test_a_patients_own_labels_do_not_reach_their_held_out_logits():
    features, labels, groups = table()
    splits = grouped_folds(labels, groups, 4, seed=0)
    changed = np.where(groups == 0, (labels + 1) % 3, labels)

    before, after = (held_out_logits(features, y, groups, splits, 1) for y in (labels, changed))

    np.testing.assert_allclose(before[groups == 0], after[groups == 0])
    assert not np.allclose(before[groups != 0], after[groups != 0])


def test_calibration_finds_the_factor_that_made_the_labels():
    random = np.random.default_rng(0)
    logits = random.normal(0, 10, (5000, 3))
    labels = (0.2 * logits + random.gumbel(size=logits.shape)).argmax(axis=1)

    assert calibrating_factor(logits, labels, np.ones(5000)) == pytest.approx(0.2, rel=0.07)


def test_few_right_answers_give_less_confidence_than_many():
    def confidence(count):
        labels = np.arange(count) % 2
        logits = np.eye(2)[labels]
        return softmax(logits * calibrating_factor(logits, labels, np.ones(count)))[0, 0]

    assert confidence(2) < 0.95 < confidence(20) < confidence(200) < 1


def test_the_fitted_factor_counts_when_patients_are_many_or_the_outcome_clear():
    def steadied(fitted, patients, wrong_share):
        groups = np.arange(patients)
        labels = groups % 2
        held_out = np.eye(2)[labels ^ (groups < wrong_share * patients)]
        return steadied_factor(fitted, np.eye(2)[labels], held_out, labels, groups)

    assert steadied(9, 8, wrong_share=0) == 9
    assert steadied(0.1, 8, wrong_share=0.5) == 0.1
    assert steadied(9, 8000, wrong_share=0.25) == pytest.approx(9, rel=0.01)
    assert np.log(9) < steadied(9, 8, wrong_share=0.25) < 3
    assert 1 < steadied(0.1, 8, wrong_share=0.25) < np.log(9)
