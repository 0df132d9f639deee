from types import SimpleNamespace

import numpy as np
import pytest

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.methods.confidence import Scores, gini, pool_accepted
from napari_endoscc.methods.error_rate import tau_for_error
from napari_endoscc.methods.folds import grouped_folds
from napari_endoscc.methods.model import HeldOut
from napari_endoscc.methods.score_map import fuse_windows, project_windows


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ([0.25] * 4, 0),
        ([0, 1, 0, 0], 1),
        ([0.5, 0.5, 0, 0], 2 / 3),
        ([0.1, 0.7, 0.1, 0.1], 0.6),
        ([0.85, 0.15, 0, 0], 0.9),
        ([0.05, 0.95], 0.9),
    ],
)
def test_gini_worked_by_hand(probabilities, expected):
    assert gini(np.array(probabilities)) == pytest.approx(expected, abs=1e-6)


def test_statuses_and_pooling():
    probabilities = np.array([[0.95, 0.05], [0.6, 0.4], [0, 1], [np.nan] * 2, [0.99, 0.01]])
    scores = Scores(probabilities, np.array([True, True, False, False, True]))
    assert scores.status(0.9).tolist() == [0, 1, 2, 3, 0]
    assert scores.predicted.tolist() == [0, 0, 1, -1, 0]
    np.testing.assert_allclose(pool_accepted(scores, 0.9).probabilities, [0.97, 0.03])
    assert not pool_accepted(scores, 1).assessable


@pytest.mark.parametrize("seed", range(5))
def test_fusion_is_the_mean_of_windows_painted_pixel_by_pixel(seed):
    random = np.random.default_rng(seed)
    grid = Grid.centred((57, 70), window=20, step=10)
    windows = Scores(random.dirichlet([1, 1, 1], grid.shape), np.ones(grid.shape, bool))
    windows.probabilities[random.random(grid.shape) < 0.4] = np.nan
    total, count = np.zeros((57, 70, 3)), np.zeros((57, 70))
    for cell in map(tuple, np.argwhere(windows.assessable)):
        total[grid.slices(*cell)] += windows.probabilities[cell]
        count[grid.slices(*cell)] += 1
    expected = total[count > 0] / count[count > 0, None]

    tile_grid, tiles = project_windows(grid, windows)
    painted = tile_grid.paint(tiles.probabilities, (57, 70), np.nan)
    np.testing.assert_allclose(painted[count > 0], expected)
    assert np.isnan(painted[count == 0]).all()
    np.testing.assert_allclose(fuse_windows(grid, windows).probabilities, expected.mean(axis=0))


@pytest.mark.parametrize("seed", range(25))
def test_folds_never_cut_a_patient_and_spread_the_classes(seed):
    random = np.random.default_rng(seed)
    patients = np.repeat(np.arange(12), random.integers(1, 30, 12))
    labels = patients % 3
    folds = grouped_folds(labels, patients, 3, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(labels)))
    for train, test in folds:
        assert not set(patients[train]) & set(patients[test])
        assert set(labels[test]) == {0, 1, 2}


def calibrated_cases(patients, seed):
    """Two classes, the second rare, so that one overall error rate would hide its errors."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(patients), 30)
    labels = (groups % 4 == 0).astype(int)
    evidence = random.normal(np.where(labels, 2.0, -4.0), 2.2)
    second = 1 / (1 + np.exp(-evidence))
    return HeldOut(np.column_stack([1 - second, second]), labels, groups)


def model_with(held_out):
    return SimpleNamespace(held_out=held_out, card=SimpleNamespace(classes="ab", patients=1))


def test_the_error_rate_holds_for_each_class_on_new_patients():
    threshold = tau_for_error(model_with(calibrated_cases(400, 0)), 0.05)
    new = calibrated_cases(2000, 1)
    accepted = gini(new.probabilities) >= threshold.tau
    wrong = new.probabilities.argmax(axis=1) != new.labels
    assert threshold.promised
    assert wrong[new.labels == 1].mean() > 0.15
    assert all(wrong[accepted & (new.labels == c)].mean() <= 0.055 for c in (0, 1))
    assert accepted.mean() > 0.4


def test_few_patients_promise_nothing():
    threshold = tau_for_error(model_with(calibrated_cases(16, 0)), 0.05)
    assert not threshold.promised
    assert "too few patients" in threshold.message
    with pytest.raises(EndosccError, match="error rate is unknown"):
        tau_for_error(model_with(None), 0.05)
    with pytest.raises(EndosccError, match="between 0 and 1"):
        tau_for_error(model_with(None), 2)
