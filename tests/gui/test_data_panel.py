import shutil

from curation import SHIFT, click_item, open_small_study, tissue, type_into, write_media
from PIL import Image
from qtpy.QtCore import Qt

from napari_endoscc.study.store import Study


def rows(tree):
    items = map(tree.topLevelItem, range(tree.topLevelItemCount()))
    return [[item.text(column) for column in range(4)] for item in items]


def test_create_add_name_export_and_reopen(open_window, tmp_path, answer_dialog):
    window, folder = open_window(), tmp_path / "Kehlkopf ä 喉"
    files, panel = write_media(folder), window.step("Data")
    answer_dialog(folder / "mine")
    window.click("New study…")
    answer_dialog(*files)
    window.click("Add files…")
    window.settle()
    assert "Without a patient: 3" in panel.summary.text()
    tree, fields = panel.tree, panel.details.fields
    click_item(tree, tree.model().index(0, 0))
    click_item(tree, tree.model().index(1, 0), SHIFT)
    type_into(fields["patient"], "007")
    type_into(fields["site"], "larynx")
    assert rows(tree) == [["stills", "2", "007", "larynx"], ["video.tif", "5", "007", "larynx"]]
    tree.expandAll()
    click_item(tree, tree.model().index(1, 0, tree.model().index(0, 0)), double=True)
    window.settle()
    assert window.workspace.place == (files[1], 0)
    type_into(fields["patient"], "Bo")
    assert [row[2] for row in rows(tree)] == ["007", "Bo", "007"]
    window.click("Remove")
    assert len(rows(tree)) == 2
    window.click("Undo")
    window.settle()
    window.step("Annotate")
    window.click_pixel(100, 100)
    window.step("Data")
    answer_dialog(folder)
    window.click("Export…")
    window.settle()
    assert len(list((folder / "export-1").rglob("healthy/*.png"))) == 1

    second = open_window()
    second.click("Reopen mine")
    assert "being edited in another window" in second.messages[-1]
    window.close()
    second.settle()
    assert [row[2] for row in rows(second.step("Data").tree)] == ["007", "Bo", "007"]
    second.step("Annotate")
    second.click_pixel(100, 300)
    assert len(second.workspace.study.annotations()) == 2


def test_merge_and_put_lost_files_right(window, tmp_path, answer_dialog, monkeypatch):
    study, keys = open_small_study(window, tmp_path / "study")
    panel = window.step("Data")
    with Study.open(shutil.copy(study.path, study.path.with_stem("copy"))) as copy:
        for key in keys:
            copy.add_patch(key, 0, 0, 0, "healthy")
    answer_dialog(copy.path)
    window.click("Merge a copy…")
    window.settle()
    assert (len(study.annotations()), window.viewer.layers["Patches"].nshapes) == (3, 1)
    assert not panel.lost.isVisible()

    (tmp_path / "archive").mkdir()
    shutil.move(tmp_path / "study" / "video.tif", tmp_path / "archive" / "renamed.tif")
    Image.fromarray(tissue(1)).save(tmp_path / "study" / "stills" / "a2.png", compress_level=2)
    window.workspace.open_study(copy.path)
    window.settle()
    assert [row[0] for row in rows(panel.tree)] == ["⚠ changed: stills", "⚠ missing: video.tif"]
    answer_dialog(tmp_path / "archive")
    window.click("Relink…")
    window.settle()
    assert [row[0] for row in rows(panel.tree)] == ["renamed.tif", "⚠ changed: stills"]
    monkeypatch.setattr("napari_endoscc.gui.data.lost_files.confirm", lambda *_: True)
    window.click("Keep labels…")
    window.settle()
    assert (len(window.workspace.study.examples()), panel.lost.isVisible()) == (3, False)
    window.key("z", Qt.KeyboardModifier.ControlModifier)
    window.settle()
    assert panel.lost.isVisible()
