"""The Train step and live mode."""

import json
import threading

import numpy as np
import pytest
from painted_model import PaintedModel

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.train.card_text import card_text
from napari_endoscc.gui.train.options_form import OptionsForm
from napari_endoscc.gui.train.trainer import TRAINING, kept_model_path
from napari_endoscc.methods.error_rate import tau_for_error
from napari_endoscc.methods.model import HeldOut
from napari_endoscc.methods.registry import METHOD_NAMES, method_class
from napari_endoscc.methods.texture import Texture
from napari_endoscc.samples.writers import write_nbi_samples


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nbi")
    return write_nbi_samples(folder, patients=3, frames=1, shape=(320, 400))


def choose_texture(window):
    panel = window.step("Train")
    panel.method.setCurrentText("texture")
    window.settle()
    return panel


@pytest.mark.parametrize("name", METHOD_NAMES)
def test_an_untouched_form_gives_the_default_options(qapp, name):
    assert OptionsForm(method_class(name)).build() == method_class(name)()


@pytest.mark.parametrize(
    ("patients", "told"), [(9, "Too few patients"), (10, "healthy: 100% of 10")]
)
def test_the_card_gives_a_recall_only_from_enough_patients(patients, told):
    model, labels = PaintedModel(), np.repeat([0, 1], patients)
    model.held_out = HeldOut(np.eye(2)[labels], labels, np.arange(len(labels)))
    assert told in card_text(model)


def test_mistakes_get_plain_messages(window, manifest, tmp_path, answer_dialog):
    panel, workspace = choose_texture(window), window.workspace
    assert "study" in panel.train.missing
    workspace.create_study(tmp_path / "study.endoscc")
    window.drop(manifest.parent / "synthetic-N01" / "frame_0.png")
    window.settle()
    window.click("Train")
    window.settle()
    assert "nothing to train on" in window.messages[-1]
    workspace.study.add_patch(workspace.study.recordings()[0].id, 0, 150, 150, "healthy")
    window.click("Train")
    window.settle()
    assert "at least two classes" in window.messages[-1]
    (tmp_path / "bad.endoscc-model").write_bytes(b"not a model")
    answer_dialog(tmp_path / "bad.endoscc-model")
    window.click("Load model…")
    window.settle()
    assert "bad.endoscc-model is damaged" in window.messages[-1]
    assert workspace.model is None


def test_a_cancelled_or_failed_fit_keeps_the_model(window, manifest, tmp_path, monkeypatch):
    workspace = window.workspace
    workspace.create_study(tmp_path / "study.endoscc")
    window.drop(manifest)
    panel = choose_texture(window)
    window.click("Options")
    panel.options.option_classifier.value = "knn"
    window.click("Train")
    window.settle()
    model, kept = workspace.model, kept_model_path(workspace.study).read_bytes()
    assert model.card.options["classifier"] == "knn"
    before = model.score_frame(workspace.frames.read(0)).cells.probabilities

    def endless(self, examples, progress, seed, device):
        for step in range(1, 10_000):
            progress.report("Fitting", step, 10_000, loss=1 / step)
            threading.Event().wait(0.01)

    def failing(*_):
        raise EndosccError("It collapsed to one class.")

    monkeypatch.setattr(Texture, "fit", endless)
    window.click("Train")
    assert not panel.train.isEnabled()
    window.wait(lambda: panel.curves.isVisible() and len(panel.curves.series[0].y) > 2)
    assert panel.curves.series[0].y[:2].tolist() == [1, 0.5]
    (row,) = (row for job, row in window.dock.status.rows.items() if job.name == TRAINING)
    window.click(row.cancel)
    assert "Training: cancelled" in window.dock.status.message.text()
    window.settle(seconds=10)
    monkeypatch.setattr(Texture, "fit", failing)
    window.click("Train")
    window.settle()
    assert window.messages[-1] == "It collapsed to one class."
    assert workspace.model is model
    assert kept_model_path(workspace.study).read_bytes() == kept
    np.testing.assert_equal(model.score_frame(workspace.frames.read(0)).cells.probabilities, before)


def test_what_training_warned_of_stays_in_view(window, manifest, tmp_path, monkeypatch):
    window.workspace.create_study(tmp_path / "study.endoscc")
    window.drop(manifest)
    choose_texture(window)
    fit = Texture.fit

    def warning(self, examples, progress, seed, device):
        progress.note("About an hour.", lasting=False)
        progress.note("Too few patients.")
        window.workspace.jobs.post(lambda: window.workspace.say(""))  # as when a message expires
        return fit(self, examples, progress, seed, device)

    monkeypatch.setattr(Texture, "fit", warning)
    window.click("Train")
    window.settle()
    trained, warned = window.dock.status.message.text().splitlines()
    assert (trained[:15], warned) == ("Trained texture", "Too few patients.")


def test_an_error_rate_sets_tau_and_the_export_takes_maps(
    window, manifest, tmp_path, answer_dialog
):
    workspace = window.workspace
    workspace.create_study(tmp_path / "study.endoscc")
    window.drop(manifest)
    choose_texture(window)
    window.click("Train")
    window.settle()
    controls = window.step("Inspect").threshold
    controls.rate.setValue(20)
    window.click("Set τ")
    window.settle()
    expected = tau_for_error(workspace.model, 0.2)
    assert (workspace.tau, controls.promise.text()) == (expected.tau, expected.message)
    assert expected.tau != 0.9
    workspace.set_model(workspace.model)
    assert (workspace.tau, controls.promise.isVisible()) == (0.9, False)

    window.step("Data")
    window.click("Export whole frames with COCO boxes too")
    window.click("Export the model's maps and overlays too")
    (out := tmp_path / "out").mkdir()
    answer_dialog(out)
    window.click("Export…")
    window.settle()
    (coco,) = out.glob("coco/*.json")
    assert len(json.loads(coco.read_text())["annotations"]) == len(workspace.study.annotations())
    assert len(list(out.rglob("*.probabilities.tif"))) == 3


def test_live_mode_works_offline_and_spares_a_chosen_model(
    open_window, manifest, tmp_path, monkeypatch
):
    monkeypatch.setenv("ENDOSCC_WEIGHTS", str(tmp_path))
    window = open_window(live=True)
    workspace = window.workspace
    workspace.create_study(tmp_path / "study.endoscc")
    window.drop(manifest)
    window.settle()
    study, entry = workspace.study, workspace.study.recordings()[0]
    assert workspace.model.card.method == "texture"
    assert any("ENDOSCC_WEIGHTS" in message for message in window.messages)
    assert workspace.maps.shown

    count = workspace.model.card.examples["healthy"]
    for x in (100, 110, 120):  # faster than it can refit
        study.add_patch(entry.id, 0, x, 100, "healthy")
    window.settle()
    assert workspace.model.card.examples["healthy"] == count + 3
    assert workspace.maps.shown[0][0].model is workspace.model

    panel = choose_texture(window)
    window.click("Train")
    window.settle()
    trained = workspace.model
    study.undo()
    window.settle()
    assert workspace.model is trained
    assert not panel.live.isChecked()
    window.click(panel.live)
    window.settle()
    assert workspace.model.card.examples["healthy"] == count + 2
