from copy import copy

import numpy as np
from curation import CTRL, SHIFT, click_item, open_small_study, tissue, type_into
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_endoscc.gui.review.tiles import View
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.progress import Progress
from napari_endoscc.samples.writers import write_nbi_samples
from napari_endoscc.study.classes import NBI_CLASSES
from napari_endoscc.study.records import NewAnnotation

HEALTHY, VESSELS, PLAQUE, IPCL = NBI_CLASSES


def choose(window, choice, text):
    choice.setCurrentIndex(choice.findText(text))
    window.settle()


def pick(gallery, row, *modifiers):
    click_item(gallery, gallery.model().index(row), *modifiers)


def shown(window, gallery):
    window.settle()
    return [tile.place.label for tile in gallery.tiles]


def test_filter_relabel_delete_and_see_in_frame(window, tmp_path):
    study, keys = open_small_study(window, tmp_path)
    study.add_annotations(NewAnnotation(keys[2], HEALTHY, n, Box(60 * n, 250)) for n in range(5))
    study.add_patch(keys[0], 0, 10, 10, PLAQUE)
    panel = window.step("Review")
    gallery = panel.gallery
    assert shown(window, gallery) == [PLAQUE, *[HEALTHY] * 5]
    window.wait(lambda: gallery.thumbnails.get(gallery.tiles[2].where) is not None)
    image = gallery.thumbnails.get(gallery.tiles[2].where)
    expected = np.array(Image.fromarray(tissue(3)[Box(60, 250).slices]).resize((80, 80), Image.BOX))
    column = [image.pixelColor(20, y).getRgb()[:3] for y in range(80)]
    assert np.abs(np.array(column) - expected[:, 20]).mean() < 5  # the glint crosses this column

    choose(window, panel.filters.patient, "<b>Bo")
    pick(gallery, 3)
    window.settle()
    assert window.workspace.place == (tmp_path / "video.tif", 3)
    np.testing.assert_allclose(window.viewer.scene.camera.center[-2:], (300, 230), atol=1)
    pick(gallery, 1, SHIFT)
    QTest.keyClicks(gallery, "42")  # the second key is for the tile after those
    assert shown(window, gallery) == [HEALTHY, IPCL, IPCL, IPCL, VESSELS]
    choose(window, panel.filters.label, IPCL)
    QTest.keyClick(gallery, "a", CTRL)
    QTest.keyClick(gallery, Qt.Key.Key_Delete)
    assert (shown(window, gallery), len(study.annotations())) == ([], 3)
    QTest.keyClick(gallery, "z", CTRL)
    assert shown(window, gallery) == [IPCL] * 3


def test_a_blind_second_reading_then_kappa_and_settling(window, tmp_path):
    study, keys = open_small_study(window, tmp_path)
    study.reader = "First"
    labels = [HEALTHY, HEALTHY, PLAQUE, PLAQUE]
    study.add_annotations(NewAnnotation(keys[2], c, n, Box(0, 0)) for n, c in enumerate(labels))
    type_into(window.step("Annotate").reader.name, "Second")
    window.click("Blind")
    panel = window.step("Review")
    gallery = panel.gallery
    assert (shown(window, gallery), panel.filters.view.count()) == ([], 2)
    choose(window, panel.filters.view, View.UNREAD)
    pick(gallery, 0)
    assert (shown(window, gallery), "First" in panel.about.text()) == ([None] * 4, False)
    QTest.keyClicks(gallery, "11")
    window.settle()
    QTest.keyClicks(gallery, "13")
    assert (shown(window, gallery), "κ" in panel.summary.text()) == ([], False)
    window.workspace.set_blind(False)
    choose(window, panel.filters.view, View.DISPUTED)
    assert "First and Second: Cohen's κ 0.50, agreeing on 3 of 4." in panel.summary.text()
    assert (len(gallery.tiles), len(study.examples())) == (1, 3)
    pick(gallery, 0)
    window.click("3  leukoplakia")
    assert (shown(window, gallery), [row.label for row in study.examples()]) == ([], labels)
    assert "κ 0.50" in panel.summary.text()


def test_a_planted_error_is_found_and_proposals_wait_for_an_answer(window, tmp_path):
    workspace = window.workspace
    workspace.create_study(tmp_path / "study.endoscc")
    workspace.open_paths([write_nbi_samples(tmp_path, patients=3, frames=1, patches=2)])
    window.settle()
    study, panel = workspace.study, window.step("Review")
    gallery = panel.gallery
    workspace.set_model(parse_method("embedding").fit(study.examples(), Progress()))
    planted = next(one for one in study.annotations() if one.label == PLAQUE)
    study.relabel([planted.id], VESSELS)
    for view, button in (
        (View.MODEL, "Compare with the model"),
        (View.ERRORS, "Look for label errors"),
    ):
        choose(window, panel.filters.view, view)
        window.click(button)
        window.settle()
        assert (gallery.tiles[0].place.box, gallery.tiles[0].suggested) == (planted.box, PLAQUE)
    choose(window, panel.filters.view, View.MODEL)
    assert shown(window, gallery)
    workspace.set_model(copy(workspace.model))
    assert not shown(window, gallery)
    choose(window, panel.filters.view, View.ERRORS)
    assert shown(window, gallery)
    pick(gallery, 0)
    QTest.keyClick(gallery, Qt.Key.Key_Return)
    assert [one.label for one in study.annotations() if one.id == planted.id] == [PLAQUE]

    before = len(study.examples())
    choose(window, panel.filters.view, View.PROPOSALS)
    window.click("Propose patches")
    window.settle()
    assert gallery.tiles, window.messages
    first, second, third, *waiting = gallery.tiles
    assert len(study.examples()) == before
    pick(gallery, 0)
    window.settle()
    assert "?" in list(window.viewer.layers["Patches"].features["caption"])
    assert not workspace.maps.kinds
    QTest.keyClick(gallery, "m")
    assert workspace.maps.kinds
    for key in (Qt.Key.Key_Return, Qt.Key.Key_4, Qt.Key.Key_Delete):
        QTest.keyClick(gallery, key)
    window.settle()
    accepted = [(one.box, one.label) for one in study.annotations() if one.proposed]
    assert accepted == [(first.place.box, first.suggested), (second.place.box, IPCL)]
    assert (gallery.tiles, study.proposals(skipped=True)[0].id) == (waiting, third.proposal)
