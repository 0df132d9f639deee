import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from napari_endoscc.methods.classifiers import svm
from napari_endoscc.methods.classifiers.base import Table
from napari_endoscc.methods.classifiers.coupling import couple, fit_platt
from napari_endoscc.methods.classifiers.forest import Forest
from napari_endoscc.methods.classifiers.gaussian import LinearDiscriminant, NaiveBayes
from napari_endoscc.methods.classifiers.neighbours import NearestNeighbours
from napari_endoscc.methods.handcrafted import CLASSIFIERS
from napari_endoscc.progress import Progress

uses_libsvm_probabilities = pytest.mark.filterwarnings("ignore::FutureWarning")


def problem(classes, rows=240):
    """A balanced table of six patients, and as many new rows."""
    features, labels = make_classification(
        2 * rows, 8, n_informative=6, n_redundant=0, n_classes=classes,
        n_clusters_per_class=1, flip_y=0, class_sep=1.3, shuffle=False, random_state=classes,
    )  # fmt: skip
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    return Table(features[::2], labels[::2], np.arange(rows) % 6, seed=0), features[1::2]


@uses_libsvm_probabilities
@pytest.mark.parametrize("classes", [2, 3, 4])
def test_given_libsvms_sigmoids_we_give_its_probabilities(classes):
    table, new = problem(classes)
    libsvm = SVC(gamma=0.05, C=3, probability=True, random_state=0)
    libsvm.fit(table.features, table.labels)
    sigmoids = -np.column_stack([libsvm.probA_, libsvm.probB_])
    ours = svm.Svm.from_machine(libsvm, table.features, 0.05, sigmoids)
    # libsvm couples by iteration, and stops early.
    np.testing.assert_allclose(ours.probabilities(new), libsvm.predict_proba(new), atol=0.006)


@uses_libsvm_probabilities
@pytest.mark.parametrize("classes", [2, 4])
def test_calibrated_by_patient_we_stay_close_to_libsvm(classes, monkeypatch):
    table, new = problem(classes, rows=600)
    monkeypatch.setattr(svm, "_search", lambda *_: (0.05, 3.0))
    ours = svm.Svm.fit(table, Progress())[0].probabilities(new)
    libsvm = SVC(gamma=0.05, C=3, probability=True, random_state=0)
    theirs = libsvm.fit(table.features, table.labels).predict_proba(new)
    assert np.abs(ours - theirs).mean() < 0.02


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_coupling_recovers_consistent_probabilities(classes):
    truth = np.random.default_rng(classes).dirichlet(np.ones(classes), 50)
    first, second = np.triu_indices(classes, 1)
    pairwise = truth[:, first] / (truth[:, first] + truth[:, second])
    np.testing.assert_allclose(couple(pairwise, classes), truth, atol=1e-6)


def test_platt_recovers_a_known_sigmoid_and_never_inverts():
    random = np.random.default_rng(0)
    decisions = random.normal(0.25, 1.5, 40_000)
    is_first = random.random(len(decisions)) < expit(2 * decisions - 0.5)
    assert fit_platt(decisions, is_first) == pytest.approx((2, -0.5), abs=0.07)
    assert 0 < fit_platt(-decisions, is_first)[0] < 0.01


@pytest.mark.parametrize(
    ("kind", "setting", "reference", "tolerance"),
    [
        (NearestNeighbours, 5, KNeighborsClassifier(5), 1e-9),
        (NaiveBayes, 0, GaussianNB(var_smoothing=0), 1e-9),
        (LinearDiscriminant, 0, LinearDiscriminantAnalysis(solver="lsqr"), 1e-9),
        (Forest, 40, RandomForestClassifier(40, class_weight="balanced", random_state=0), 1e-9),
    ],
)
def test_stored_arrays_predict_like_scikit_learn(kind, setting, reference, tolerance):
    table, new = problem(4)
    expected = reference.fit(table.features, table.labels).predict_proba(new)
    ours = kind.train(table, setting).probabilities(new)
    np.testing.assert_allclose(ours, expected, atol=tolerance)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_held_out_results_cannot_come_from_recognising_the_patient(name):
    random = np.random.default_rng(1)
    patients = np.repeat(np.arange(30), 5)
    features = random.normal(size=(30, 20))[patients] + random.normal(0, 0.05, (150, 20))
    table = Table(features, patients % 2, patients, seed=0)
    _, held_out = CLASSIFIERS[name].fit(table, Progress())
    assert (held_out.argmax(axis=1) == table.labels).mean() < 0.8


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("patients", [[0, 0, 0, 0], [0, 0, 1, 1], [0, 1, 2, 2]])
def test_too_few_patients_still_give_a_classifier(name, patients):
    features = np.array([[-1.0, 0.1], [-1.1, 0], [1, 0], [0.9, -0.1]])
    table = Table(features, np.array([0, 0, 1, 1]), np.array(patients), seed=0)
    probabilities = CLASSIFIERS[name].fit(table, Progress())[0].probabilities(features)
    assert probabilities.argmax(axis=1).tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
