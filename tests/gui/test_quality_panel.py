"""The Quality step, used with the mouse in a real window."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_endoscc.files import write_table
from napari_endoscc.gui.quality.survey import MEASURING
from napari_endoscc.imaging import quality
from napari_endoscc.imaging.diffusion import diffuse
from napari_endoscc.imaging.field import disc_mask
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.study.store import Study
from napari_endoscc.workflows.importing import import_sources

LEFT = Qt.MouseButton.LeftButton
SHAPE = (256, 256)


@pytest.fixture
def cle(window, tmp_path):
    """Two raw stacks and a dim 8-bit export, with the first stack on show."""
    stacks = {
        "a.tif": cle_sequence(0, 10, shape=SHAPE, artefacts={2: "noisy", 6: "motion"}).frames,
        "b.tif": cle_sequence(
            1, 10, shape=SHAPE, carcinoma=True, artefacts=dict.fromkeys([1, 2, 3], "noisy")
        ).frames,
        "c.tif": (cle_sequence(2, 5, shape=SHAPE).frames // 12).astype(np.uint8),
    }
    for name, stack in stacks.items():
        tifffile.imwrite(tmp_path / name, stack, photometric="minisblack")
    rows = [
        ("a.tif", "p1", "healthy", "lip"),
        ("b.tif", "p2", "carcinoma", "fold"),
        ("c.tif", "p3", "healthy", "lip"),
    ]
    write_table(tmp_path / "manifest.csv", ("path", "patient", "label", "site"), rows)
    with Study.create(tmp_path / "study.endoscc") as study:
        import_sources(study, [tmp_path / "manifest.csv"])
    window.workspace.open_study(tmp_path / "study.endoscc")
    panel = window.step("Quality")
    window.settle()
    return panel, stacks


def excluded(study):
    frames = study.excluded_frames()
    return {one.path.name: frames[one.id] for one in study.recordings() if one.id in frames}


def press(window, button):
    window.click(button)
    window.settle()


def test_plot_follows_the_slider_and_a_dragged_threshold_excludes_by_class(window, cle, tmp_path):
    (panel, stacks), workspace = cle, window.workspace
    plot, exclusion, study = panel.plot, panel.exclusion, workspace.study
    medians = [np.median(frame[prepare_frame(frame, "cle").field]) for frame in stacks["a.tif"]]
    assert plot.series[0].y.tolist() == medians
    assert plot.y_axis.label == "Median raw value"

    plot.grab()  # lays it out now, where Qt may put off a repaint
    QTest.mouseClick(plot, LEFT, pos=plot.point(6, medians[6]).toPoint())
    assert workspace.frame == 6
    assert "motion streaks" in panel.frame_text.text()
    window.viewer.dims.set_point(0, 2)
    assert plot.cursor_at == 2
    assert "noisy" in panel.frame_text.text()

    window.click(panel.sites.toggle)
    window.settle()
    assert [curve.name for curve in panel.histograms.series] == ["lip"]
    panel.histogram_class.setCurrentText("All frames")
    assert [curve.name for curve in panel.histograms.series] == ["fold", "lip"]
    assert "healthy: 1 of 15" in exclusion.preview.text()  # the 8-bit frames are all under 100
    assert "carcinoma: 3 of 10, keeping 70%" in exclusion.preview.text()

    plot.grab()  # lays it out now, where Qt may put off a repaint
    QTest.mousePress(plot, LEFT, pos=plot.point(4, 100).toPoint())
    QTest.mouseMove(plot, plot.point(4, 0).toPoint())
    assert "carcinoma: 0 of 10" in exclusion.preview.text()
    QTest.mouseMove(plot, plot.point(4, 200).toPoint())
    QTest.mouseRelease(plot, LEFT, pos=plot.point(4, 200).toPoint())
    assert exclusion.threshold.value() == pytest.approx(200, abs=10)
    assert excluded(study) == {}

    press(window, exclusion.exclude)
    assert excluded(study) == {"a.tif": {2}, "b.tif": {1, 2, 3}}
    assert study.examples().excluded == {"healthy": 1, "carcinoma": 3}
    assert "excluded" in panel.frame_text.text()
    press(window, exclusion.history.undo)
    assert excluded(study) == {}

    exclusion.rule.setCurrentText("Motion streaks")
    press(window, exclusion.exclude)
    exclusion.rule.setCurrentText("Frames from")
    exclusion.last.setValue(4)
    press(window, exclusion.exclude)
    assert excluded(study) == {"a.tif": {2, 3, 4, 6}}
    exclusion.rule.setCurrentText("This frame")
    workspace.go_to(3)
    press(window, exclusion.include)
    assert excluded(study) == {"a.tif": {2, 4, 6}}

    window.key("d")
    window.key("x")
    assert excluded(study) == {"a.tif": {2, 6}}
    window.key("z", Qt.KeyboardModifier.ControlModifier)

    press(window, panel.suggestions.suggest)
    assert panel.suggestions.picked == [0, 1, 3, 5, 7, 8, 9]
    press(window, panel.suggestions.next)
    assert workspace.frame == 1

    workspace.set_blind(True)
    window.settle()
    assert "carcinoma" not in exclusion.preview.text()

    exclusion.rule.setCurrentText("Median below")
    workspace.show(tmp_path / "c.tif")
    window.settle()
    assert "not raw" in plot.y_axis.label
    assert exclusion.threshold.value() == 0
    assert not exclusion.exclude.isEnabled()


def test_a_dragged_disc_is_stored_and_every_layer_and_median_follows_it(window, cle):
    (panel, stacks), workspace = cle, window.workspace
    canvas, frame = workspace.canvas, stacks["a.tif"][0]
    for name in ("Field of view", "8-bit compression", "Extrapolation"):
        press(window, panel.layers.boxes[name])
    found = prepare_frame(frame, "cle")
    assert np.array_equal(canvas.get("8-bit compression").data, found.image)
    assert np.array_equal(canvas.get("Field of view").data == 0, found.field)
    mirrored = canvas.get("Extrapolation")
    y, x = np.round(mirrored.world_to_data((100, 140))).astype(int)
    assert np.array_equal(mirrored.data[y, x : x + 20], found.image[100, 140:160])
    order = [window.viewer.layers.index(canvas.get(name)) for name in (*panel.layers.boxes,)[:3]]
    assert order[0] == max(order)

    press(window, panel.disc.correct)
    window.drag((128, 128), (133, 140), (138, 148))
    window.settle()
    disc = workspace.disc_of(workspace.place[0])
    assert disc == pytest.approx(Disc(found.disc.x + 20, found.disc.y + 10, 125), abs=1.5)
    corner = np.array([disc.y, disc.x]) - disc.radius
    window.drag(corner, corner + 20, corner + 40)
    window.settle()
    disc = workspace.disc_of(workspace.place[0])
    assert disc.radius == pytest.approx(105, abs=1.5)
    inside = disc_mask(SHAPE, disc) & (canvas.get("Field of view").data == 0)
    assert np.array_equal(canvas.get("Field of view").data == 0, inside)
    assert panel.plot.series[0].y[0] == np.median(frame[inside])

    press(window, panel.disc.detect)
    assert workspace.disc_of(workspace.place[0]) is None
    assert np.array_equal(canvas.get("Field of view").data == 0, found.field)
    window.step("Train")
    assert canvas.get("Disc") is None


def test_nbi_layers_follow_the_frame_without_a_study(window, tmp_path):
    samples = [nbi_frame(0, number, shape=(320, 400)) for number in range(2)]
    for number, sample in enumerate(samples):
        Image.fromarray(sample.image).save(tmp_path / f"{number}.png")
    Image.fromarray(0 * samples[0].image).save(tmp_path / "2.png")
    panel, workspace = window.step("Quality"), window.workspace
    assert panel.exclusion.exclude.missing == "Open a recording first."
    window.drop(tmp_path)
    window.settle()
    for name in ("Diffusion", "Specular mask", "Vessel mask"):
        window.click(panel.layers.boxes[name])
    workspace.go_to(1)
    window.settle()

    canvas, sample = workspace.canvas, samples[1]
    assert np.array_equal(canvas.get("Diffusion").data, diffuse(sample.image))
    assert canvas.get("Specular mask").data[sample.speculars].mean() > 0.7
    vessels = canvas.get("Vessel mask").data
    assert vessels[sample.labels == 2].mean() > 2 * vessels[sample.labels == 3].mean()
    assert "study" in panel.exclusion.exclude.missing

    workspace.go_to(2)
    assert canvas.get("Diffusion").opacity == 0
    window.viewer.layers.remove(canvas.get("Vessel mask"))
    window.settle()
    assert "no field of view" in panel.frame_text.text()
    assert not panel.layers.boxes["Vessel mask"].isChecked()
    assert canvas.get("Vessel mask") is None
    assert [canvas.get(name).opacity for name in ("Diffusion", "Specular mask")] == [1, 0.8]


def test_measuring_that_was_cancelled_goes_on_and_a_missing_file_stops_nothing(
    window, cle, tmp_path, monkeypatch
):
    (panel, stacks), jobs = cle, window.workspace.jobs
    measure, measured = quality.measure_frame, []

    def cancel_at_the_fourth(*frame):
        measured.append(frame)
        if len(measured) == 4:
            next(job for job in jobs.active if job.name == MEASURING).cancel()
        return measure(*frame)

    monkeypatch.setattr(quality, "measure_frame", cancel_at_the_fourth)
    (tmp_path / "c.tif").unlink()
    panel.scope.setCurrentText("Whole study")
    window.settle()
    assert panel.exclusion.exclude.missing == "Not every frame is measured yet."

    press(window, panel.measure)
    assert len(measured) == 11  # one again, to compare the next with
    assert panel.survey.table.qualities[10:20] == list(
        quality.measure_frames(stacks["b.tif"], "cle")
    )
    assert any("c.tif" in message for message in window.messages)
    assert panel.exclusion.exclude.isEnabled()
