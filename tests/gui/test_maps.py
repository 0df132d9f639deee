"""The map layers and the Inspect step, with a model whose answers are known."""

import threading
from unittest.mock import Mock

import numpy as np
import pytest
import tifffile
from painted_model import BLANK, MARGIN, UNFAMILIAR, PaintedModel, write_frames
from qtpy.QtCore import Qt

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.maps.colour_bars import MARGIN as BAR_MARGIN
from napari_endoscc.gui.maps.colour_bars import STRIP, WIDTH
from napari_endoscc.gui.maps.layers import ACTIVATION, CLASSES, PROBABILITY, REJECTION
from napari_endoscc.gui.maps.pictures import FAINT, INK
from napari_endoscc.gui.maps.playback import WAITING
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.methods.confidence import Status
from napari_endoscc.study.records import NewAnnotation


@pytest.fixture
def model(window, tmp_path):
    window.workspace.create_study(tmp_path / "study.endoscc")
    window.workspace.set_model(PaintedModel())
    return window.workspace.model


def data(window, kind, side=0):
    return window.workspace.maps.sides[side].layer(kind).data


def test_layers_show_each_kind_of_result_and_follow_tau_at_once(window, model, tmp_path):
    window.drop(write_frames(tmp_path / "a.tif", [200, 0, 180, UNFAMILIAR, BLANK, 0]))
    panel = window.step("Inspect")
    window.settle()
    for kind in (CLASSES, ACTIVATION):
        window.click(kind)
    window.settle()

    probability = data(window, PROBABILITY)
    assert np.isnan(probability[:, :MARGIN]).all()
    assert probability[0, [MARGIN, 49, 50, 100]] == pytest.approx([1, 1, 0, 0.9])
    assert data(window, ACTIVATION)[0, [49, 50]].tolist() == [4, -4]
    assert window.colours_at((100, MARGIN - 1)) == [(200, 200, 200)]  # nothing over the frame
    assert data(window, CLASSES)[0, 25::50].tolist() == [2, 1, 2 + FAINT, 0, 0, 1]
    assert set(np.unique(data(window, CLASSES))) == {0, 1, 2, 2 + FAINT, INK}
    hatched = np.split(data(window, REJECTION), 6, axis=1)
    assert [tile.max() for tile in hatched] == [0, 0, *list(Status)[1:], 0]
    assert len({round((tile > 0).mean() * 20) for tile in hatched[2:5]}) == 3  # told apart in grey
    shares = [label.text() for label in panel.legend.shares.values()]
    assert shares == ["40%", "20%", "20%", "20%", ""]

    told = "Frame: unsure, so no result. Accepted as carcinoma: 20.0% of its area"
    assert panel.frame_result.text() == told
    window.hover(20, 120)
    assert "unsure, perhaps carcinoma (p 0.90, confidence 0.80)" in panel.under_cursor.text()
    calls = model.calls
    window.qtbot.keyClick(panel.threshold.slider, Qt.Key.Key_PageDown)
    assert window.workspace.tau == 0.8
    assert not data(window, REJECTION)[:, 100:150].any()
    panel.class_name.setCurrentText("healthy")
    assert data(window, PROBABILITY)[0, 100] == pytest.approx(0.1)
    assert model.calls == calls
    assert threading.main_thread() not in model.threads

    for _ in range(2):  # drawing after a layer has been removed can crash napari
        window.workspace.set_blind(False)
        window.settle()
        window.qtbot.wait(100)
        window.workspace.set_blind(True)
        window.qtbot.wait(100)
    assert not panel.controls.isVisible()
    assert window.colours_at((100, 60)) == [(0, 0, 0)]


def test_a_map_is_never_shown_on_another_frame_and_is_computed_once(window, model, tmp_path):
    workspace = window.workspace
    first = write_frames(tmp_path / "a.tif", 10, *range(20, 60))
    second = write_frames(tmp_path / "b.tif", 180, 10)
    window.drop(first, second)
    window.settle()
    workspace.go_to(1)  # read ahead, so it needs no waiting
    assert data(window, PROBABILITY)[0, 50] == pytest.approx(0.1)
    window.settle()

    model.may_run.clear()
    calls = model.calls
    workspace.go_to(20)
    assert np.isnan(data(window, PROBABILITY)).all()
    assert not data(window, REJECTION).any()
    window.wait(lambda: model.calls > calls)
    workspace.show(second)
    window.wait(lambda: workspace.place == (second, 0))
    seen = []
    workspace.maps.changed.connect(lambda: seen.append(data(window, PROBABILITY)[0, 50]))
    model.may_run.set()
    window.settle()
    assert seen == pytest.approx([0.9])

    calls = model.calls
    workspace.go_to(1)  # the same content as the first file's first frame
    window.settle()
    assert model.calls == calls
    workspace.study.set_disc([workspace.study.recording_at(second).id], Disc(100, 100, 90))
    window.settle()
    assert model.calls == calls + 2
    workspace.set_model(PaintedModel(inverted=True))
    window.settle()
    assert data(window, PROBABILITY)[0, 50] == pytest.approx(0.95)


def test_the_screen_follows_maps_that_change_in_place(window, model, tmp_path):
    def seen():
        window.settle()
        return window.colours_at(*((100, x) for x in range(60, 90)))

    window.drop(write_frames(tmp_path / "a.tif", 100, 200))
    assert len(set(seen())) == 2  # striped as unsure
    window.workspace.go_to(1)
    ((red, _, blue),) = set(seen())
    assert red > blue + 80  # the yellow end of the scale
    window.workspace.maps.set_class("healthy")
    ((red, _, blue),) = set(seen())
    assert red < blue


def test_the_colour_bars_follow_their_layers(window, model, tmp_path):
    def ends():
        picture = bars.grab().toImage()
        y = bars.fontMetrics().height() + STRIP // 2
        return [picture.pixelColor(x, y).name() for x in (BAR_MARGIN, BAR_MARGIN + WIDTH - 1)]

    window.drop(write_frames(tmp_path / "a.tif", 100))
    window.step("Inspect")
    window.settle()
    bars, layer = window.workspace.maps.colour_bars, window.viewer.layers["Probability: carcinoma"]
    assert ends() == ["#440154", "#fde725"]  # viridis
    layer.colormap = "gray"
    assert ends() == ["#000000", "#ffffff"]
    one_bar = bars.height()
    window.click(ACTIVATION)
    window.settle()
    assert bars.height() == 2 * one_bar
    layer.visible = False
    assert ends() == ["#2166ac", "#b2182b"]
    window.workspace.set_blind(True)
    assert not bars.isVisible()


def test_a_map_layer_has_controls_once_it_is_selected(window, model, tmp_path):
    window.drop(write_frames(tmp_path / "a.tif", 100))
    window.settle()
    layer = window.viewer.layers.selection.active = window.viewer.layers[REJECTION]
    assert window.viewer.window._qt_viewer.controls.currentWidget().layer is layer


def test_renaming_and_deleting_map_layers_last(window, model, tmp_path):
    workspace, layers = window.workspace, window.viewer.layers
    path = write_frames(tmp_path / "a.tif", 100, 200)
    window.drop(path)
    panel = window.step("Inspect")
    window.settle()
    layers[f"{PROBABILITY}: carcinoma"].name = "Mine"
    layers.remove(REJECTION)
    window.settle()
    assert not panel.kinds[REJECTION].isChecked()
    workspace.go_to(1)
    window.settle()
    assert [layer.name for layer in layers] == ["Frames", "Mine"]

    window.click(REJECTION)
    window.settle()
    layers.clear()
    window.settle()
    workspace.show(path)
    window.settle()
    assert [layer.name for layer in layers][1:] == [f"{PROBABILITY}: carcinoma", REJECTION]


def start_playing(window, fps):
    sliders = window.viewer.window._qt_viewer.dims
    slider = sliders.slider_widgets[0]
    slider.fps, slider.loop_mode = fps, "loop"
    window.qtbot.mouseClick(slider.play_button, Qt.MouseButton.LeftButton)
    return sliders


@pytest.mark.parametrize(("fps", "start"), [(20, 0), (-20, 11)])
def test_playing_waits_for_each_frames_map(window, model, tmp_path, fps, start):
    workspace, levels = window.workspace, range(10, 130, 10)
    window.drop(write_frames(tmp_path / "a.tif", *levels))
    window.settle()
    workspace.go_to(start)
    window.settle()
    slow = PaintedModel(inverted=True)
    slow.may_run.clear()
    workspace.set_model(slow)
    seen = {}
    workspace.frame_changed.connect(
        lambda: seen.setdefault(workspace.frame, data(window, PROBABILITY)[0, 50])
    )

    sliders = start_playing(window, fps)
    window.wait(lambda: WAITING in window.messages)
    assert workspace.frame == start
    slow.may_run.set()
    window.wait(lambda: len(seen) == len(levels))
    sliders.stop()

    assert [seen[frame] for frame in range(12)] == pytest.approx([1 - at / 200 for at in levels])


def test_playing_goes_on_past_frames_that_get_no_map(window, model, tmp_path):
    model.score_frame = Mock(side_effect=EndosccError("No map."))
    window.drop(write_frames(tmp_path / "a.tif", 10, 20, 30, 40))
    window.settle()
    seen = set()
    window.workspace.frame_changed.connect(lambda: seen.add(window.workspace.frame))
    sliders = start_playing(window, 20)
    window.wait(lambda: len(seen) == 4)
    sliders.stop()


@pytest.mark.parametrize("cause", ["hidden", "closed"])
def test_playing_waits_for_no_map_that_is_not_on_show(window, model, tmp_path, cause):
    window.drop(write_frames(tmp_path / "a.tif", *range(10, 200, 10)))
    window.settle()
    model.may_run.clear()
    if cause == "closed":
        window.viewer.window.remove_dock_widget(window.dock)
    for layer in window.viewer.layers[1:]:
        layer.visible = False
    sliders = start_playing(window, 20)
    window.wait(lambda: window.viewer.dims.current_step[0] > 10, seconds=20)
    sliders.stop()
    model.may_run.set()


def test_a_smaller_frame_fills_the_view_despite_the_last_map(window, model, tmp_path):
    window.drop(write_frames(tmp_path / "a.tif", 10))
    window.settle()
    zoom = window.viewer.scene.camera.zoom
    model.score_frame = Mock(side_effect=EndosccError("No map."))
    tifffile.imwrite(tmp_path / "small.tif", np.full((100, 150), 90, np.uint8))
    window.drop(tmp_path / "small.tif")
    window.wait(lambda: window.workspace.frames.shape[1] == 100)
    assert window.viewer.scene.camera.zoom > 1.7 * zoom


def test_the_sequence_gets_a_curve_one_result_and_a_list_of_errors(window, model, tmp_path):
    workspace = window.workspace
    window.drop(write_frames(tmp_path / "a.tif", 200, 100, 192, 0, UNFAMILIAR))
    panel = window.step("Inspect")
    window.settle()
    timeline, (entry,) = panel.timeline, workspace.study.recordings()
    workspace.study.set_excluded([(entry.id, 3)])
    curve, rejected = timeline.plot.series
    assert curve.y == pytest.approx([1, 0.5, 0.96, 0, 1])
    assert rejected.x.tolist() == [1, 4]
    assert "carcinoma (p 0.98," in timeline.result.text()
    assert "2 of 5" in timeline.result.text()
    timeline.plot.grab()  # which lays it out
    at = timeline.plot.point(3, 0.5).toPoint()
    window.qtbot.mouseClick(timeline.plot, Qt.MouseButton.LeftButton, pos=at)
    assert workspace.frame == timeline.plot.cursor_at == 3

    labels = [NewAnnotation(entry.id, "carcinoma", 0), NewAnnotation(entry.id, "healthy", 2)]
    workspace.study.add_annotations(labels)
    window.click("Where model and label differ")
    window.click("Find")
    window.settle()
    assert "1 of 2" in panel.errors.summary.text()
    assert workspace.frame == 2
    workspace.study.add_annotations([NewAnnotation(entry.id, "carcinoma", 2)])
    assert "before your latest edits" in panel.errors.summary.text()

    window.click("Compare with a second model")
    window.click("Keep this one")
    workspace.set_model(PaintedModel(inverted=True))
    window.settle()
    assert data(window, PROBABILITY)[0, 50] == pytest.approx(0.04)
    assert data(window, PROBABILITY, side=1)[0, 50] == pytest.approx(0.96)
    window.hover(100, workspace.maps.left_of(1) + 60)
    assert "x 60, y 100: carcinoma" in panel.under_cursor.text()
    assert len(timeline.plot.series) == 3
    window.click("Remove")
    window.settle()
    assert not [layer for layer in window.viewer.layers if "second" in layer.name]
