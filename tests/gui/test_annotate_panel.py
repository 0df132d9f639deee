from itertools import combinations

import pytest
from curation import CTRL, SHIFT, open_small_study, type_into
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QEnterEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QComboBox

from napari_endoscc.gui.annotate.patch_layer import PatchLayer
from napari_endoscc.study.classes import NBI_CLASSES
from napari_endoscc.study.consensus import overlap
from napari_endoscc.study.records import NewAnnotation

HEALTHY, VESSELS, PLAQUE, IPCL = NBI_CLASSES


def patches(study):
    """Each patch's class and centre (y, x), to the nearest ten pixels."""
    boxes = ((one.label, one.box) for one in study.annotations() if one.box)
    return sorted((name, round(box.y + 50, -1), round(box.x + 50, -1)) for name, box in boxes)


def captions(window):
    return sorted(window.viewer.layers["Patches"].features["caption"])


def hover(window, panel, y, x):
    window.qtbot.wait(20)
    window.hover(y, x)
    window.qtbot.wait(20)
    return panel.pointer.preview.caption


def test_keys_and_clicks_edit_patches_and_undo_covers_them_on_any_frame(window, tmp_path):
    study, _ = open_small_study(window, tmp_path)
    panel = window.step("Annotate")
    window.settle()
    layer = window.viewer.layers.selection.active = window.viewer.layers["Patches"]
    window.click_pixel(100, 100)
    window.key("3")
    window.click_pixel(390, 300)
    window.click_pixel(-20, 300)
    history = [[], [(HEALTHY, 100, 100)], [(HEALTHY, 100, 100), (PLAQUE, 350, 300)]]
    assert (patches(study), captions(window)) == (history[-1], ["1 heal", "3 leuk"])
    red, green, _ = window.colours_at((100, 51.5))[0]
    assert green > red + 50

    view = window.viewer.scene.camera.center
    window.drag((110, 110), (120, 150), (160, 210))
    history.append([(HEALTHY, 150, 200), (PLAQUE, 350, 300)])
    assert (patches(study), window.viewer.scene.camera.center) == (history[-1], view)
    layer.selected_data = {0, 1}
    for key in "1234567890":
        window.key(key)
    assert (patches(study), layer.nshapes, layer.mode) == (history[-1], 2, "pan_zoom")
    window.key("e")
    history.append([(IPCL, 150, 200), (PLAQUE, 350, 300)])
    window.key(Qt.Key.Key_Backspace)
    history.append([(PLAQUE, 350, 300)])
    window.click_pixel(350, 300, button=Qt.MouseButton.RightButton)
    assert (patches(study), layer.nshapes) == ([], 0)

    for _ in range(2):
        window.key("d")
        window.settle()
    assert window.workspace.place == (tmp_path / "video.tif", 0)
    for state in reversed(history):
        window.key("z", CTRL)
        assert (patches(study), layer.nshapes) == (state, 0)
    for state in history[1:4]:
        window.key("z", CTRL | SHIFT)
        assert patches(study) == state
    window.key("q")
    window.settle()
    assert (layer.nshapes, layer.editable) == (2, False)

    assert hover(window, panel, 100, 400) == IPCL
    assert hover(window, panel, 100, 280).endswith("⚠ overlap")
    assert hover(window, panel, 300, 100).endswith("⚠ glare")
    assert hover(window, panel, 100, 500).endswith("⚠ leaves the field")
    window.viewer.layers.remove(layer)
    window.click_pixel(130, 220, modifiers=CTRL)
    window.settle()
    assert window.viewer.layers["Patches"].nshapes == len(patches(study)) == 3
    window.step("Data")
    before = patches(study)
    window.click_pixel(100, 400)
    assert patches(study) == before


def test_fill_frames_ranges_classes_and_counts(window, tmp_path):
    study, keys = open_small_study(window, tmp_path)
    panel = window.step("Annotate")
    window.drag((20, 20), (20, 590), (390, 590), (390, 20), modifiers=SHIFT)
    window.settle()
    boxes = [one.box for one in study.annotations()]
    assert len(boxes) >= 11
    assert all(
        min(box.x, box.y) >= 19 and box.x + 100 <= 523 and box.y + 100 <= 392 for box in boxes
    )
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))
    window.key("z", CTRL)
    assert study.annotations() == []

    for key in "2ws":
        window.key(key)
    window.settle()
    for key in "1wd3rddr4fdx":
        window.key(key)
    assert [row.label for row in study.examples()] == [
        VESSELS,
        VESSELS,
        HEALTHY,
        PLAQUE,
        PLAQUE,
        IPCL,
    ]
    assert "Excluded" in panel.frame_labels.summary.text()
    for key in "ac":
        window.key(key)
    model = panel.counts.model()
    expected = [["1", "2", "3", "–"], ["1", "–", "3", "–"], ["–", "2", "–", "–"]]
    window.wait(
        lambda: [[model.index(r, c).data() for c in range(4)] for r in range(3)] == expected, 10
    )

    window.click("Edit classes")
    type_into(panel.editor.name, "scar 2 & wax")
    assert (panel.reading.label, len(study.annotations(keys[2]))) == (IPCL, 2)
    window.key("5")
    QTest.keyClicks(panel.editor.name, "scar")
    window.click("Rename")
    window.click_pixel(100, 100)
    assert captions(window) == ["5 scar"]


def test_keys_pressed_while_a_sequence_opens_apply_to_it(window, tmp_path):
    study, keys = open_small_study(window, tmp_path)
    window.step("Annotate")
    for key in "s2wq3f":
        window.key(key)
    window.settle()
    assert [(one.recording, one.label) for one in study.annotations()] == [
        (keys[2], VESSELS),
        (keys[0], PLAQUE),
    ]

    study.recording(keys[2]).path.write_bytes(b"no longer an image")
    for key in "s4f":
        window.key(key)
    window.settle()
    assert IPCL not in {one.label for one in study.annotations()}


def test_labelling_a_sequence_of_stills_keeps_single_frames_labels(window, tmp_path):
    study, _ = open_small_study(window, tmp_path)
    window.step("Annotate")

    def labels_after(keys):
        for key in keys:
            window.key(key)
        return [row.label for row in study.examples()]

    assert labels_after("2f1w") == [VESSELS, HEALTHY]
    assert "still count: 1" in window.messages[-1]
    assert labels_after("f3w") == [PLAQUE, PLAQUE]
    assert window.messages[-1] == "Earlier labels replaced: 2."


def test_pointing_at_the_frame_ends_typing_a_name(window, tmp_path):
    study, _ = open_small_study(window, tmp_path)
    panel = window.step("Annotate")
    window.main.activateWindow()
    panel.reader.name.setFocus()
    window.wait(panel.reader.name.hasFocus)
    panel.reader.name.selectAll()
    QTest.keyClicks(panel.reader.name, "second")
    QApplication.sendEvent(window.canvas, QEnterEvent(QPointF(), QPointF(), QPointF()))
    QTest.keyClick(QApplication.focusWidget(), "3")
    window.click_pixel(100, 100)
    assert [(one.reader, one.label) for one in study.annotations()] == [("second", PLAQUE)]


def test_pointing_at_the_frame_takes_the_keys_from_naparis_lists(window, tmp_path):
    study, _ = open_small_study(window, tmp_path)
    window.step("Annotate")
    window.settle()
    window.main.activateWindow()
    controls = window.viewer.window._qt_viewer.controls.currentWidget()
    choice = next(one for one in controls.findChildren(QComboBox) if one.isVisible())
    choice.setFocus()
    window.wait(choice.hasFocus)
    QApplication.sendEvent(window.canvas, QEnterEvent(QPointF(), QPointF(), QPointF()))
    QTest.keyClick(QApplication.focusWidget(), "3")
    window.click_pixel(100, 100)
    assert patches(study) == [(PLAQUE, 100, 100)]


def test_delete_takes_only_the_patch_that_is_under_the_pointer_now(window, tmp_path):
    study, _ = open_small_study(window, tmp_path)
    panel, camera = window.step("Annotate"), window.viewer.scene.camera
    window.settle()
    window.click_pixel(100, 100)
    window.click_pixel(100, 300)

    for x in (100, 101):  # the second move is still on its way when the pointer leaves
        window.hover(100, x)
    QApplication.sendEvent(window.canvas, QEvent(QEvent.Type.Leave))
    window.qtbot.wait(100)
    window.key(Qt.Key.Key_Delete)
    assert len(patches(study)) == 2
    assert not panel.pointer.preview.isVisible()

    hover(window, panel, 100, 100)
    camera.center = camera.center[-2], camera.center[-1] + 200
    window.key(Qt.Key.Key_Delete)
    assert patches(study) == [(HEALTHY, 100, 100)]
    assert window.workspace.canvas.pixel_under(window.point(30, 280)) == pytest.approx(
        (30, 280), abs=1
    )


def test_a_blind_second_reader_sees_where_but_not_what(window, tmp_path):
    study, keys = open_small_study(window, tmp_path)
    panel = window.step("Annotate")
    type_into(panel.reader.name, "First")
    window.click_pixel(100, 100)
    window.click_pixel(100, 300)
    window.key("f")
    type_into(panel.reader.name, "Second")
    panel.reader.basis.setCurrentText("histology")
    window.click("Blind")
    window.settle()
    assert (captions(window), window.workspace.blind) == (["?", "?"], True)
    marks = PatchLayer.of(window.workspace)
    marks.point_out(marks.patches[0])
    assert sum((edge == 1).all() for edge in window.viewer.layers["Patches"].edge_color) == 1
    marks.point_out(None)
    assert HEALTHY not in panel.frame_labels.summary.text()
    window.key("3")
    assert HEALTHY not in hover(window, panel, 100, 100)
    window.key(Qt.Key.Key_Delete)
    window.click_pixel(120, 80)
    assert captions(window) == ["3 leuk", "?"]
    first, _, _, second = study.annotations(keys[0])
    assert (second.box, second.reader, second.basis) == (first.box, "Second", "histology")
    window.click("Blind")
    assert captions(window) == ["1 heal", "differ"]


def test_a_range_replaces_the_readers_own_frame_labels_and_whole_points_them_out(window, tmp_path):
    study, keys = open_small_study(window, tmp_path)
    me, study.reader = study.reader, "Other"
    study.add_annotations([NewAnnotation(keys[2], VESSELS, 2)])
    study.reader = me
    study.add_annotations(NewAnnotation(keys[2], HEALTHY, frame) for frame in range(4))
    study.add_patch(keys[2], 1, 0, 0, PLAQUE)
    before = set(study.annotations())
    window.step("Annotate")
    window.key("s")
    window.settle()

    def frames():
        return {row.frame: row.label for row in study.examples() if not row.box}

    for key in "2drdr":
        window.key(key)
    assert frames() == {0: HEALTHY, 1: VESSELS, 2: VESSELS, 3: HEALTHY}
    gone = before - set(study.annotations())
    assert sorted((one.frame, one.label) for one in gone) == [(1, HEALTHY), (2, HEALTHY)]
    assert window.messages[-1] == "Earlier labels replaced: 2."
    window.key("w")
    assert frames() == {0: HEALTHY, 1: VESSELS, 2: VESSELS, 3: HEALTHY, 4: VESSELS}
    assert "still count: 2." in window.messages[-1]
    for _ in range(2):
        window.key("z", CTRL)
    assert set(study.annotations()) == before
