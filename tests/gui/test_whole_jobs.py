"""Each user's whole job in a real window, by mouse and keys."""

import shutil

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import Qt
from scipy.ndimage import minimum_filter

from napari_endoscc.gui.maps.layers import ACTIVATION, CLASSES, PROBABILITY, REJECTION
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.methods.confidence import Status
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.samples.writers import write_cle_samples

LEFT = Qt.MouseButton.LeftButton
SPOTS = [(y, x) for y in (350, 500, 650) for x in (400, 550, 700, 850)]


def layer(window, kind):
    return window.workspace.maps.sides[0].layer(kind)


def name_patient(window, panel, row, name):
    place = panel.tree.visualItemRect(panel.tree.topLevelItem(row)).center()
    window.qtbot.mouseClick(panel.tree.viewport(), LEFT, pos=place)
    window.qtbot.keyClicks(panel.details.fields["patient"], name)
    window.qtbot.keyClick(panel.details.fields["patient"], Qt.Key.Key_Return)
    window.settle()


def train(window, method):
    panel = window.step("Train")
    panel.method.setCurrentText(method)
    window.settle()
    return panel


def test_nbi_from_an_empty_study_to_a_colleagues_screen(
    open_window, real_data, tmp_path, answer_dialog
):
    folder = tmp_path / "Kehlkopf ä 喉"
    manifest = (real_data / "nbi-contact" / "manifest.csv").read_text().splitlines()
    for number, label in enumerate(("benign", "cancer")):
        (folder / "frames" / str(number)).mkdir(parents=True)
        for line in [line for line in manifest if line.endswith(f",{label}")][:2]:
            source = real_data / "nbi-contact" / line.split(",")[0]
            shutil.copy(source, folder / "frames" / str(number))
    window = open_window()
    workspace = window.workspace

    data = window.step("Data")
    answer_dialog(folder / "larynx.endoscc")
    window.click("New study…")
    window.drop(*sorted(folder.glob("frames/*/*")))
    window.settle()
    for row, name in enumerate(("first", "second")):
        name_patient(window, data, row, name)
    assert [file.patient for file in workspace.study.recordings()] == ["first"] * 2 + ["second"] * 2

    window.step("Annotate")
    for key in "14":
        window.key(key)
        for spot in SPOTS:
            window.click_pixel(*spot)
        window.key("S")
        window.settle()
    examples = workspace.study.examples()
    assert examples.classes == ("healthy", "IPCL-like vessels")
    assert np.bincount(examples.labels).tolist() == [12, 12]
    assert examples[0].box == pytest.approx(Box(350, 300), abs=2)  # a screen pixel

    panel = train(window, "texture")
    window.click("Train")
    workspace.step(1)  # work goes on while it trains
    window.settle()
    inspect = window.step("Inspect")
    window.click("Probability")
    workspace.step(-1)
    window.settle()
    scores = workspace.model.score_frame(workspace.frames.read(workspace.frame))
    expected = scores.grid.paint(scores.cells.probabilities[..., 1], scores.field.shape, np.nan)
    expected[~scores.field] = np.nan
    np.testing.assert_allclose(layer(window, PROBABILITY).data, expected, atol=1e-6)
    assert np.nanmean([expected[spot] for spot in SPOTS]) > 0.8  # it learnt what was clicked
    assert layer(window, CLASSES).data.any()
    for key, any_unsure in ((Qt.Key.Key_End, True), (Qt.Key.Key_Home, False)):
        window.qtbot.keyClick(inspect.threshold.slider, key)
        assert (layer(window, REJECTION).data == Status.UNSURE).any() == any_unsure

    window.step("Train")
    window.qtbot.keyClicks(panel.licence, "Research use <only>")
    answer_dialog(tmp_path / "shared.endoscc-model")
    window.click("Save model…")
    window.settle()
    place = workspace.place
    window.close()

    window = open_window(live=True)
    window.click("Reopen larynx")
    window.settle()
    assert window.workspace.study.examples() == examples
    assert window.workspace.model.card.method == "texture"
    assert layer(window, CLASSES).data.any()
    window.close()

    colleague = open_window(live=True)
    colleague.drop(place[0], tmp_path / "shared.endoscc-model")
    colleague.settle()
    card = colleague.dock.open_step("Train").card.text()
    assert "Patients: 2" in card
    assert "Research use <only>" in card
    ((_, theirs),) = colleague.workspace.maps.shown
    np.testing.assert_allclose(theirs.cells.probabilities, scores.cells.probabilities, atol=1e-6)


def test_twenty_clicks_in_live_mode_give_a_map(open_window, tmp_path, answer_dialog):
    sample = nbi_frame(0, 0)
    Image.fromarray(sample.image).save(tmp_path / "frame.png")
    window = open_window(live=True)
    answer_dialog(tmp_path / "study.endoscc")
    window.click("New study…")
    window.drop(tmp_path / "frame.png")
    window.settle()
    window.step("Annotate")
    rng = np.random.default_rng(0)
    for label in (1, 2, 3, 4):
        window.key(str(label))
        inside = np.argwhere(minimum_filter(sample.labels == label, 90, mode="constant"))
        for y, x in rng.choice(inside, 5, replace=False).tolist():
            window.click_pixel(y, x, modifiers=Qt.KeyboardModifier.ControlModifier)
    window.settle()

    assert sum(window.workspace.model.card.examples.values()) == 20
    shown = layer(window, CLASSES).data % 64
    judged = (shown >= 1) & (shown <= 4) & (sample.labels > 0)
    assert judged.sum() > 0.5 * (sample.labels > 0).sum()
    assert (shown == sample.labels)[judged].mean() > 0.8

    inspect = window.step("Inspect")
    for title in ("Superpixels and areas", "Similar training examples", "Blanking check"):
        window.click(title)
    window.click("Superpixel map")
    window.click("Check this frame's map")
    window.hover(y, x)
    window.wait(inspect.similar.gallery.count)
    window.settle()
    assert inspect.similar.matches[0].example.box == pytest.approx(Box(x - 50, y - 50), abs=2)
    assert "This supports the map" in inspect.blanking.result.text()
    superpixels = window.workspace.canvas.get("Superpixels").data
    assert (superpixels == sample.labels)[superpixels > 0].mean() > 0.7
    assert f"leukoplakia: {(superpixels == 3).sum():,} pixels" in inspect.superpixels.areas.text()
    window.workspace.set_blind(True)
    assert {one.name for one in window.viewer.layers if one.opacity} == {"Frames", "Patches"}
    window.settle()
    assert {one.name for one in window.viewer.layers} == {"Frames", "Patches"}


def test_cle_from_training_a_network_to_a_new_patients_sequence(window, tmp_path, answer_dialog):
    manifest = write_cle_samples(tmp_path / "old", patients=4, frames=4, artefact_share=0)
    new = write_cle_samples(tmp_path / "new", patients=1, frames=5, artefact_share=0, seed=1)
    workspace = window.workspace
    answer_dialog(tmp_path / "study.endoscc")
    window.click("New study…")
    window.drop(manifest)
    window.settle()
    panel = train(window, "ppf")
    window.click("Options")
    window.qtbot.keyClicks(panel.options.option_epochs.native, "3")
    window.click("Train")
    window.settle()
    assert workspace.model.card.options["epochs"] == 3
    window.wait(lambda: panel.curves.series)
    assert panel.curves.series[0].name == "loss"

    inspect = window.step("Inspect")
    rows = [line.split(",") for line in new.read_text().splitlines()[1:]]
    means = {}
    for label, name in {row[2]: row[0] for row in rows}.items():
        window.drop(new.parent / name)
        window.settle()
        assert workspace.place == (new.parent / name, 0)
        curve = inspect.timeline.plot.series[0].y
        means[label] = curve.mean()
        window.viewer.dims.set_current_step(0, 3)
        window.settle()
        probability = layer(window, PROBABILITY).data
        assert np.isnan(probability[0, 0])
        assert np.nanmean(probability) == pytest.approx(curve[3], abs=0.05)
    assert means["carcinoma"] > means["healthy"]
    assert layer(window, ACTIVATION) is None
