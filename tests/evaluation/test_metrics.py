import numpy as np
import pytest
from evaluation_builders import cases_of
from scipy import stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from napari_endoscc.evaluation import metrics
from napari_endoscc.evaluation.intervals import patient_draws
from napari_endoscc.evaluation.measures import measure, performance
from napari_endoscc.evaluation.roc import FALSE_POSITIVE_RATES, macro_roc

NAN = [np.nan, np.nan]


def random_cases(seed, classes, count=240):
    """Eight patients in three folds. Probabilities are coarse, so that some are tied."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count)
    weights = 2.0 ** (rng.integers(0, 7, (count, classes)) + 3 * np.eye(classes)[labels])
    patients = rng.integers(8, size=count)
    return cases_of(labels, weights / weights.sum(axis=1, keepdims=True), patients, patients % 3)


@pytest.mark.parametrize(("seed", "classes"), [(0, 2), (1, 3), (2, 4)])
def test_figures_match_scikit_learn(seed, classes):
    cases, examples = random_cases(seed, classes)
    figures = measure(cases, examples, 0.9, seed)
    for key, own in (("assessed", cases), ("accepted", cases[cases.confidence >= 0.9])):
        ours, truth, called = figures[key], own.labels, own.probabilities.argmax(axis=1)
        aucs = sk.roc_auc_score(np.eye(classes)[truth], own.probabilities, average=None)
        precision, recall, f1, _ = sk.precision_recall_fscore_support(truth, called, average=None)
        specificity = [sk.recall_score(truth != n, called != n) for n in range(classes)]
        expected = {"precision": precision, "recall": recall, "f1": f1, "specificity": specificity}
        for name, values in {**expected, "auc": aucs}.items():
            assert [each[name] for each in ours["classes"].values()] == pytest.approx(values)
        assert ours["accuracy"] == pytest.approx(sk.accuracy_score(truth, called))
        assert ours["balanced_accuracy"] == pytest.approx(sk.balanced_accuracy_score(truth, called))
        assert ours["auc"] == pytest.approx(aucs.mean())
        assert (ours["sensitivity"], ours["specificity"]) == pytest.approx(
            (recall[1], specificity[1])
        )
        assert np.array_equal(ours["confusion"], sk.confusion_matrix(truth, called))
    brier = sk.brier_score_loss(cases.labels, cases.probabilities, scale_by_half=False)
    assert figures["calibration"]["brier"] == pytest.approx(brier)
    right, stated = calibration_curve(
        cases.correct, cases.probabilities.max(axis=1), n_bins=10, strategy="uniform"
    )
    bins = figures["calibration"]["bins"]
    assert [each["accuracy"] for each in bins] == pytest.approx(right)
    assert [each["probability"] for each in bins] == pytest.approx(stated)


def test_quartiles_are_over_every_class_in_every_fold():
    cases, examples = random_cases(3, 4)
    folds = [cases[cases.folds == fold] for fold in range(3)]
    ours = performance(cases, cases.assessable, examples)["over_classes_and_folds"]
    for name, score in (("recall", sk.recall_score), ("precision", sk.precision_score)):
        values = [score(fold.labels, fold.predicted, average=None) for fold in folds]
        expected = np.percentile(values, [25, 50, 75])
        assert [ours[name][key] for key in ("q1", "median", "q3")] == pytest.approx(expected)


def test_roc_curves_match_scikit_learn():
    cases, _ = random_cases(4, 3)
    truth, scores = cases.labels == 0, cases.probabilities[:, 0]
    expected = sk.roc_curve(truth, scores, drop_intermediate=False)[:2]
    assert np.allclose(metrics.Ranking(truth, scores).roc(), expected)

    folds = [cases[cases.folds == fold] for fold in range(3)]
    aucs = [sk.roc_auc_score(fold.labels, fold.probabilities, multi_class="ovr") for fold in folds]
    roc = macro_roc(cases, seed=0)
    assert (roc.auc, roc.auc_sd) == pytest.approx((np.mean(aucs), np.std(aucs)))
    assert np.trapezoid(roc.curve, FALSE_POSITIVE_RATES) == pytest.approx(roc.auc, abs=0.005)


def test_intervals_equal_those_from_really_repeating_patients(monkeypatch):
    monkeypatch.setattr("napari_endoscc.evaluation.intervals.RESAMPLES", 100)
    cases, examples = random_cases(5, 2)
    accuracies, aucs = [], []
    for draw in patient_draws(8, seed=7).astype(int):
        sample = cases[np.repeat(np.arange(len(cases)), draw[cases.patients])]
        accuracies.append(sample.correct.mean())
        aucs.append(sk.roc_auc_score(sample.labels, sample.probabilities[:, 1]))
    levels = stats.norm.cdf(np.sqrt(8 / 7) * stats.t.ppf([0.025, 0.975], 7))
    intervals = performance(cases, cases.assessable, examples, seed=7)["intervals"]
    wilson = stats.binomtest(cases.correct.sum(), len(cases)).proportion_ci(method="wilson")
    ends = [*np.quantile(accuracies, levels), *wilson]
    assert intervals["accuracy"] == pytest.approx((min(ends), max(ends)))
    assert intervals["auc"] == pytest.approx(np.quantile(aucs, levels))


def test_intervals_over_ten_unequal_patients_usually_hold_the_true_accuracy(monkeypatch):
    monkeypatch.setattr("napari_endoscc.evaluation.intervals.RESAMPLES", 100)
    rng, patients, held = np.random.default_rng(0), np.repeat(range(10), 30), []
    for seed in range(150):
        right = rng.random(len(patients)) < rng.beta(7, 3, 10)[patients]
        cases, examples = cases_of([1] * len(right), np.eye(2)[right.astype(int)], patients)
        low, high = performance(cases, cases.assessable, examples, seed)["intervals"]["accuracy"]
        held.append(low <= 0.7 <= high)
    assert 0.88 <= np.mean(held) < 1


def test_patients_that_agree_give_no_narrower_an_interval_than_independent_cases():
    cases, examples = cases_of([0] * 12, [[1, 0], [1, 0], [0, 1]] * 4, np.repeat(range(4), 3))
    interval = performance(cases, cases.assessable, examples, seed=0)["intervals"]["accuracy"]
    assert interval == pytest.approx(tuple(stats.binomtest(8, 12).proportion_ci(method="wilson")))


def test_a_perfect_result_on_five_patients_is_not_called_certain():
    cases, examples = cases_of([0, 1] * 5, [[1, 0], [0, 1]] * 5, np.repeat(range(5), 2))
    intervals = performance(cases, cases.assessable, examples, seed=0)["intervals"]
    assert intervals["accuracy"] == pytest.approx(tuple(stats.binomtest(5, 5).proportion_ci()))
    assert intervals["auc"] is None


def test_wilcoxon_matches_scipy_and_skips_undefined_pairs():
    first, second = np.random.default_rng(0).random((2, 12))
    first[3] = np.nan
    expected = stats.wilcoxon(np.delete(first, 3), np.delete(second, 3)).pvalue
    assert metrics.wilcoxon(first, second) == pytest.approx((expected, 11))
    assert np.isnan(metrics.wilcoxon(second, second)[0])


def test_with_one_class_tested_what_needs_two_is_undefined():
    cases, examples = cases_of([0, 0, 0], [[1, 0], [0.9, 0.1], [0.2, 0.8]])
    figures = performance(cases, cases.assessable, examples)
    assert figures["accuracy"] == pytest.approx(2 / 3)
    assert np.isnan([figures[key] for key in ("balanced_accuracy", "auc", "sensitivity")]).all()
    assert np.isnan([figures["classes"]["a"][key] for key in ("precision", "specificity")]).all()


def test_with_nothing_accepted_every_accepted_figure_is_undefined():
    cases, examples = cases_of([0, 1], [[0.6, 0.4], [0.4, 0.6]], patients=[0, 1])
    figures = measure(cases, examples, 0.9, 0)
    accepted = figures["accepted"]
    assert accepted["cases"] == 0
    assert np.isnan([accepted[key] for key in ("accuracy", "auc", "specificity")]).all()
    assert np.isnan([figures["recordings"]["accuracy"], accepted["classes"]["a"]["error"]]).all()


def test_a_class_that_is_wholly_rejected_does_not_drop_out_of_the_averages():
    cases, examples = cases_of([0, 1, 2], [[1, 0, 0], [0, 1, 0], [0.4, 0.3, 0.3]])
    figures = performance(cases, cases.accepted, examples)
    assert np.isnan(figures["balanced_accuracy"])
    assert np.isnan(figures["over_classes_and_folds"]["recall"]["median"])


def test_every_case_is_counted_beside_the_accuracy():
    probabilities = [[1, 0], [0.6, 0.4], [1, 0], NAN, [0, 1]]
    cases, examples = cases_of(
        [0, 0, 1, 1, 1], probabilities, familiar=np.ones(5) == [1, 1, 0, 1, 1]
    )
    figures = measure(cases, examples, 0.9, 0)
    assert figures["counts"] == {
        **{"cases": 5, "accepted": 2, "failed": 0},
        **{"unsure": 1, "unfamiliar": 1, "not_assessable": 1},
    }
    assert figures["assessed"]["accuracy"] == 3 / 4
    assert figures["accuracy_counting_unanswered"] == 3 / 5


def test_error_against_share_kept_drops_the_least_confident_first():
    stated = np.linspace(0.55, 0.99, 20)
    cases, examples = cases_of([1, 1] + [0] * 18, np.stack([stated, 1 - stated], axis=1))
    errors = {p["kept"]: p["error"] for p in measure(cases, examples, 0.9, 0)["error_against_kept"]}
    assert [errors[1], errors[0.95], errors[0.9]] == pytest.approx([2 / 20, 1 / 19, 0])


def test_a_recordings_answer_comes_from_its_accepted_frames_alone():
    probabilities = [[0.1, 0.9], [0.1, 0.9], [1, 0], [0.4, 0.6]]
    cases, examples = cases_of([0, 0, 0, 1], probabilities, patients=[0, 0, 0, 1])
    recordings = measure(cases, examples, 0.9, 0)["recordings"]
    assert [each["predicted"] for each in recordings["each"]] == ["a", None]
    assert (recordings["accuracy"], recordings["unanswered"]) == (1, 1)
