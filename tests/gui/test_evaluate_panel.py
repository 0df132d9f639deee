"""The Evaluate step."""

import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QDesktopServices
from qtpy.QtTest import QTest

from napari_endoscc.gui.evaluate.job import as_typed
from napari_endoscc.gui.train.trainer import kept_model_path
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.model_file import load_model
from napari_endoscc.methods.registry import METHOD_NAMES, parse_method
from napari_endoscc.samples.writers import write_nbi_samples


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nbi")
    return write_nbi_samples(folder, patients=3, frames=1, shape=(320, 400))


@pytest.fixture
def panel(window, manifest, tmp_path, monkeypatch):
    """On a synthetic study, with `texture` chosen. The report's figures are tested elsewhere."""
    monkeypatch.setattr("napari_endoscc.report.page._pictures", lambda *_: [])
    assert "study" in window.step("Evaluate").run.missing
    window.step("Train").method.setCurrentText("texture")
    window.workspace.create_study(tmp_path / "study.endoscc")
    window.drop(manifest)
    window.settle()
    return window.step("Evaluate")


def press(window, button):
    window.click(button)
    window.settle()


def click_cell(window, table, row, column):
    centre = table.visualItemRect(table.item(row, column)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    window.settle()


def mapped_by_a_model_that_never_saw_it(workspace):
    ((request, _),) = workspace.maps.shown
    return fingerprint(workspace.place[0]) not in request.model.card.trained_on


def test_cells_and_bars_step_through_cases_under_their_folds_model(window, panel, monkeypatch):
    workspace = window.workspace
    press(window, "Evaluate by patient")
    results, confusion = panel.results, panel.outcome.result.figures["assessed"]["confusion"]
    assert results.audit.text() == "Nothing was found."
    assert [
        [int(results.matrix.item(r, c).text()) for c in range(4)] for r in range(4)
    ] == confusion

    click_cell(window, results.matrix, 2, 2)
    visited = set()
    for number in range(1, confusion[2][2] + 1):
        assert results.stepper.text.text().startswith(f"{number} of {confusion[2][2]}")
        assert "labelled leukoplakia" in results.stepper.text.text()
        assert mapped_by_a_model_that_never_saw_it(workspace)
        visited.add(workspace.place[0])
        press(window, "Next")
    assert len(visited) > 1
    assert workspace.model is None

    click_cell(window, results.bars, 1, 0)
    patient = workspace.study.recording_at(workspace.place[0]).patient
    assert results.bars.verticalHeaderItem(1).text().endswith(patient)
    assert mapped_by_a_model_that_never_saw_it(workspace)
    workspace.show(next(iter(visited - {workspace.place[0]})))
    window.settle()
    assert not workspace.maps.shown

    press(window, "Next")
    assert workspace.maps.shown
    window.step("Data")
    assert not workspace.maps.shown

    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    window.step("Evaluate")
    window.click("Open the report")
    assert panel.outcome.evaluation.report_path.samefile(opened[0].toLocalFile())

    workspace.set_blind(True)
    assert not results.isVisible()
    assert "Blind" in panel.run.missing


def test_figures_go_only_to_the_card_of_the_same_method_on_the_same_data(window, panel):
    workspace = window.workspace
    press(window, "Evaluate by patient")
    train = window.step("Train")
    press(window, "Train")
    assert workspace.model.card.evaluation["patients"] == 3
    assert "Tested on 36 cases of 3 patients" in train.card.text()
    assert load_model(kept_model_path(workspace.study)).card == workspace.model.card

    workspace.trainer.train(parse_method("texture:classifier=lda"))
    window.settle()
    assert workspace.model.card.evaluation is None

    workspace.study.set_details([workspace.study.recordings()[0].id], patient=None)
    press(window, "Train")
    assert workspace.model.card.evaluation is None
    window.step("Evaluate")
    assert "has changed" in panel.notice.text()
    press(window, "Evaluate by patient")
    assert "Say whose they are in the Data step" in panel.notice.text()
    assert panel.notice.isVisible()
    assert panel.results is None


@pytest.mark.parametrize("text", [*METHOD_NAMES, "ppf:epochs=4", "texture:features=glcm+stat"])
def test_a_method_is_named_as_on_the_command_line(text):
    assert as_typed(parse_method(text)) == text
