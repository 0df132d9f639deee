import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from evaluation_builders import QUICK, manifest, patch_rows, read_rows
from PIL import Image
from sklearn.metrics import accuracy_score

from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.methods.error_rate import tau_for_error
from napari_endoscc.methods.model_file import load_model
from napari_endoscc.methods.texture import Texture
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import load_examples
from napari_endoscc.workflows.evaluate import evaluate


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    """Drawing takes most of a small run's time, and has tests of its own."""
    monkeypatch.setattr("napari_endoscc.report.page._pictures", lambda *_: [])


@pytest.fixture
def rows(tmp_path):
    return patch_rows(tmp_path / "data")


@pytest.fixture
def run(tmp_path):
    def run(rows, out="out", methods=(QUICK,), **options):
        data = manifest(tmp_path / "manifest.csv", rows)
        return evaluate(data, tmp_path / out, methods=methods, **options)

    return run


@pytest.fixture
def fits(monkeypatch):
    """The examples that each fit of `texture` was given."""
    given, fit = [], Texture.fit

    def spy(self, examples, *rest):
        given.append(examples)
        return fit(self, examples, *rest)

    monkeypatch.setattr(Texture, "fit", spy)
    return given


def test_the_files_agree_with_each_other_and_with_the_labels(rows, run):
    other = "texture:features=stat,classifier=bayes"
    evaluation = run(rows, methods=[QUICK, other], split=3, positive="coarse")
    table = read_rows(evaluation.folder / "predictions.csv")
    assert list(table[0]) == [
        *("path", "frame", "x", "y", "size", "predicted", "confidence", "status"),
        *("p_coarse", "p_fine", "method", "patient", "fold", "label"),
    ]
    written = json.loads((evaluation.folder / "metrics.json").read_text())
    assert written == evaluation.metrics
    for result, name in zip(written["results"], [QUICK, other], strict=True):
        own = [row for row in table if row["method"] == name]
        assert [{key: row[key] for key in rows[0]} for row in own] == rows
        assert [row["fold"] for row in own] == [row["fold"] for row in table[: len(rows)]]
        accuracy = accuracy_score([row["label"] for row in own], [row["predicted"] for row in own])
        assert result["assessed"]["accuracy"] == pytest.approx(accuracy)
        assert result["counts"]["accepted"] == sum(row["status"] == "accepted" for row in own)
    assert written["results"][0]["assessed"]["accuracy"] > 0.9


def test_the_same_seed_gives_the_same_files(rows, run):
    first, second = (run(rows, out, split=3, seed=4).folder for out in ("first", "second"))
    for name in ("metrics.json", "predictions.csv", "report.html"):
        assert (first / name).read_bytes() == (second / name).read_bytes()


def test_an_interrupted_run_resumes_from_its_finished_folds(rows, run, fits):
    progress = Progress(lambda update: update.stage.startswith("Fold 5") and progress.cancel())
    with pytest.raises(Cancelled):
        run(rows, progress=progress)
    fits.clear()
    resumed = run(rows)
    assert len(fits) == 2
    assert resumed.metrics == run(rows, "fresh").metrics


def test_folds_are_reused_only_while_nothing_that_shaped_them_has_changed(rows, run, fits):
    def trained(rows, **options):
        fits.clear()
        run(rows, split=2, **options)
        return len(fits)

    assert trained(rows) == 2
    assert trained(rows, tau=0.5) == trained(rows, max_error=0.1) == 0
    assert trained(rows, seed=1) == trained(rows, methods=[f"{QUICK},diffusion=1"]) == 2
    Image.open(rows[0]["path"]).rotate(180).save(rows[0]["path"])
    assert trained(rows) == 2
    rows[1]["label"] = "coarse"
    assert trained(rows) == 2


def test_a_damaged_fold_is_trained_again_and_old_data_is_not_hoarded(rows, run, fits):
    first = run(rows, split=2)
    next(first.folder.glob("folds/*/*.scores")).write_bytes(b"cut short")
    assert run(rows, split=2).metrics == first.metrics
    assert len(fits) == 3
    run(rows[1:], split=2)
    assert len(list(first.folder.glob("folds/*"))) == 1


def test_a_model_that_lacks_a_class_keeps_its_columns_and_its_confidence(rows, run, tmp_path):
    rare = patch_rows(tmp_path / "data", ["p0"], ["a rare one"], seed=1)
    evaluation = run(rows + rare)
    own = [
        row for row in read_rows(evaluation.folder / "predictions.csv") if row["patient"] == "p0"
    ]
    assert {row["p_a rare one"] for row in own} == {"0.0"}
    assert [row["predicted"] for row in own[:6]] == [row["label"] for row in own[:6]]
    for row in own:
        gini_of_two = abs(float(row["p_fine"]) - float(row["p_coarse"]))
        assert float(row["confidence"]) == pytest.approx(gini_of_two, abs=1e-5)


def test_a_failed_fold_is_counted_and_said_first(rows, run):
    notes = []
    only_p0_is_fine = [row for row in rows if row["label"] == "coarse" or row["patient"] == "p0"]
    evaluation = run(only_p0_is_fine, progress=Progress(on_note=notes.append))
    result = evaluation.metrics["results"][0]
    assert (result["counts"]["cases"], result["counts"]["failed"]) == (21, 6)
    assert result["assessed"]["balanced_accuracy"] is None
    assert any("failed on fold 1" in note for note in notes)
    (problem,) = evaluation.problems
    assert "failed on 1 of 6 folds. Every training example" in problem
    page = evaluation.report_path.read_text(encoding="utf-8")
    assert "This result is incomplete" in page and "On 5 patients that" in page
    assert "at least two classes" in read_rows(evaluation.folder / "problems.csv")[-1]["message"]
    table = read_rows(evaluation.folder / "predictions.csv")
    assert [row["status"] for row in table if row["patient"] == "p0"] == ["not_assessable"] * 6


def test_one_method_breaking_does_not_take_the_others_with_it(rows, run, monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError("Singular matrix")

    monkeypatch.setattr(Texture, "fit", singular)
    evaluation = run(rows, methods=[QUICK, "vessels"], split=2)
    broken, sound = evaluation.metrics["results"]
    assert evaluation.problems == [f"{QUICK} failed on 2 of 2 folds. LinAlgError: Singular matrix"]
    assert (broken["counts"]["failed"], broken["assessed"]["accuracy"]) == (len(rows), None)
    assert sound["counts"]["failed"] == 0
    with pytest.raises(EndosccError, match=r"No fold could be evaluated.*Singular matrix"):
        run(rows, split=2)


def test_an_output_folder_that_cannot_be_made_is_noticed_before_training(rows, run, fits):
    with pytest.raises(EndosccError, match="Cannot write to"):
        run(rows, out="manifest.csv")
    assert not fits


def test_max_error_takes_each_threshold_from_its_training_side(rows, run):
    rows[3]["label"] = "fine"  # only the folds that train on this mistake need a high threshold
    evaluation = run(rows, split=3, max_error=0.05)
    (result,) = evaluation.results
    taus = [tau_for_error(load_model(fold.model_path), 0.05).tau for fold in result.folds]
    assert [fold["tau"] for fold in result.figures["folds"]] == taus
    assert len(set(taus)) > 1
    for row in read_rows(evaluation.folder / "predictions.csv"):
        if row["status"] != "unfamiliar":
            sure = float(row["confidence"]) >= taus[int(row["fold"]) - 1]
            assert row["status"] == ("accepted" if sure else "unsure")
    page = evaluation.report_path.read_text(encoding="utf-8")
    assert "The error reached on accepted test cases" in page
    assert "too few training patients to promise" in page


def test_a_test_set_is_the_only_thing_tested(rows, run, fits, tmp_path):
    evaluation = run(rows[:24], test=manifest(tmp_path / "test.csv", rows[24:]))
    assert [examples.patients for examples in fits] == [{"p0", "p1", "p2", "p3"}]
    table = read_rows(evaluation.folder / "predictions.csv")
    assert [row["path"] for row in table] == [row["path"] for row in rows[24:]]


def test_the_cle_protocol_tells_its_experiments_apart(rows, run):
    rows = [{**row, "cohort": "AB"[n // 18]} for n, row in enumerate(rows)]
    table = read_rows(run(rows, protocol="cle-paper").folder / "predictions.csv")
    tested = [row["experiment"] for row in table]
    sizes = {name: tested.count(name) for name in tested}
    assert sizes == {"A + B": 36, "A": 18, "B": 18, "A → B": 18, "B → A": 18}


def test_the_nbi_protocol_writes_its_tables(tmp_path, run):
    rows = patch_rows(tmp_path / "data", 4, ["He", "Hbv", "Le"], each=2)
    tables = run(rows, methods=[], protocol="nbi-paper", split=2).folder / "tables"
    assert [len(read_rows(tables / f"comparison-{n}-table.csv")) for n in (1, 2, 3)] == [5, 4, 2]
    taus = [row["τ"] for row in read_rows(tables / "result-1-thresholds.csv")]
    assert taus == ["none", "0.6", "0.7", "0.8", "0.9"]
    assert read_rows(tables / "overview.csv")[-1]["Cases"] == "16"


def test_identical_images_stop_the_run_before_any_training(rows, run, fits):
    shutil.copy(rows[0]["path"], rows[-1]["path"])
    with pytest.raises(EndosccError, match="Identical images"):
        run(rows)
    assert not fits


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"patient": ""}, {}, "'patient' or 'fold' column"),
        ({"label": "fine"}, {}, "every example is 'fine'"),
        ({}, {"protocol": "mine"}, "Unknown protocol"),
        ({}, {"split": 2, "test": "other.csv"}, "not both"),
        ({}, {"max_error": 2}, "between 0 and 1"),
    ],
)
def test_mistakes_get_a_plain_message_and_no_files(rows, run, tmp_path, change, options, message):
    with pytest.raises(EndosccError, match=message):
        run([row | change for row in rows], **options)
    assert not (tmp_path / "out").exists()


def test_the_card_summary_is_json_without_ids(rows, run):
    summary = run(rows, split=2).results[0].card_summary()
    assert (summary["patients"], summary["cases"]) == (6, 36)
    assert "p0" not in json.dumps(summary, allow_nan=False)


def test_labels_shuffled_by_patient_cannot_be_learnt(tmp_path):
    """Each patient has a grain of its own, so any leak would give the shuffled labels away."""
    rows = patch_rows(tmp_path, ["any"], [f"p{n}" for n in range(12)], each=4)
    rows = [{**row, "patient": row["label"], "label": "a"} for row in rows]
    examples = replace(load_examples(manifest(tmp_path / "manifest.csv", rows)), classes=("a", "b"))
    rng, aucs = np.random.default_rng(0), []
    for _ in range(20):
        labels = rng.permutation(["a", "b"] * 6).repeat(4).tolist()
        shuffled = tuple(replace(r, label=name) for r, name in zip(examples, labels, strict=True))
        evaluation = evaluate(
            replace(examples, rows=shuffled), tmp_path / "out", methods=[QUICK], split=3
        )
        aucs.append(evaluation.metrics["results"][0]["assessed"]["auc"])
    assert np.mean(aucs) <= 0.55
