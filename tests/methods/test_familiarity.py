import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_endoscc.methods.familiarity import SHRINKAGE, Gate


def patients(random, count, rows, length=30):
    """Two classes, and an offset that each patient's rows share."""
    groups = np.repeat(np.arange(count), rows)
    labels = np.arange(len(groups)) % 2
    features = (
        random.normal(size=(len(groups), length)) + random.normal(size=(count, length))[groups]
    )
    features[:, 0] += 6 * labels
    return features, labels, groups


def test_the_distance_is_mahalanobis_to_the_nearest_class():
    features, labels, groups = patients(np.random.default_rng(0), 8, 20, length=5)
    means = np.array([features[labels == k].mean(axis=0) for k in (0, 1)])
    spread = features.std(axis=0) + 0.05 * np.median(features.std(axis=0))
    covariance = np.cov((features - means[labels]).T, bias=True) + np.diag(SHRINKAGE * spread**2)

    expected = cdist(features, means, "mahalanobis", VI=np.linalg.inv(covariance)).min(axis=1)

    plain = Gate.fit(features, labels, groups).distances(features)[:, 0]
    assert plain == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize(("rows", "length"), [(20, 30), (4, 300)])
@pytest.mark.parametrize("seed", range(3))
def test_new_patients_pass_and_other_input_does_not(seed, rows, length):
    random = np.random.default_rng(seed)
    gate = Gate.fit(*patients(random, 15, rows, length))
    new = patients(random, 200, 2, length)[0]

    assert gate.familiar(new).mean() >= 0.95
    assert not gate.familiar(new + 6).any()


@pytest.mark.parametrize("groups", [None, np.zeros(20, int)])
def test_twenty_patches_of_one_patient_admit_the_rest_of_that_patient(groups):
    features, labels, _ = patients(np.random.default_rng(0), 1, 220, length=150)
    gate = Gate.fit(features[:20], labels[:20], groups)

    assert gate.familiar_in_frame(features[20:]).mean() >= 0.95
    assert not gate.familiar(features[20:] + 6).any()


def test_a_small_step_in_a_new_direction_is_stranger_than_a_large_usual_one():
    random = np.random.default_rng(0)
    usual = random.normal(size=(3, 60))
    features = random.standard_t(3, (600, 3)) @ usual * random.lognormal(0, 0.7, (600, 1))
    features += random.normal(0, 0.05, features.shape)
    gate = Gate.fit(features, np.arange(600) % 2, np.arange(600) // 50)
    cases = np.stack([np.array([8, 8, 8]) @ usual, random.normal(0, 0.6, 60)])

    plain = gate.distances(cases)[:, 0]
    assert plain[0] > plain[1]
    assert gate.familiar(cases).tolist() == [True, False]


def test_a_mostly_unfamiliar_frame_has_no_familiar_window():
    features, labels, groups = patients(np.random.default_rng(0), 15, 20)
    gate = Gate.fit(features, labels, groups)
    usual, odd = features[:10], features[:10] + 20

    assert gate.familiar_in_frame(np.vstack([usual, odd[:3]])).tolist() == [True] * 10 + [False] * 3
    assert not gate.familiar_in_frame(np.vstack([usual[:3], odd])).any()
    assert gate.familiar_in_frame(usual[:0]).shape == (0,)


def test_constant_features_and_single_examples_give_a_working_gate():
    features = np.array([[1.0, 5, 0], [2, 5, 0]])
    gate = Gate.fit(features, np.array([0, 1]), None)

    assert gate.familiar(features).all()
    assert not gate.familiar(features + 100).any()
