"""Helpers for the tests of the Data, Annotate and Review steps."""

import numpy as np
import tifffile
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_endoscc.study.relinking import describe
from napari_endoscc.study.store import Study

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier
LEFT = Qt.MouseButton.LeftButton


def tissue(seed):
    """A pink 400×600 frame, unlit in its right-hand 80 columns, with a glint at y 300, x 100."""
    frame = np.random.default_rng(seed).normal((170, 110, 100), 6, (400, 600, 3)).astype(np.uint8)
    frame[:, 520:] = 0
    frame[292:308, 70:130] = 255
    return frame


def write_media(folder):
    """Two stills, and a stack of five frames."""
    (folder / "stills").mkdir(parents=True)
    files = [folder / "stills" / "a1.png", folder / "stills" / "a2.png", folder / "video.tif"]
    for seed, path in enumerate(files[:2]):
        Image.fromarray(tissue(seed)).save(path, compress_level=1)
    tifffile.imwrite(files[2], np.stack([tissue(seed) for seed in range(2, 7)]), photometric="rgb")
    return files


def open_small_study(window, folder):
    with Study.create(folder / "study.endoscc") as study:
        keys = study.add_recordings(map(describe, write_media(folder)))
        study.set_details(keys[:2], patient="Ann")
        study.set_details(keys[2:], patient="<b>Bo")
    window.workspace.open_study(study.path)
    window.settle()
    return window.workspace.study, keys


def type_into(field, text):
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def click_item(view, index, modifiers=Qt.KeyboardModifier.NoModifier, double=False):
    view.scrollTo(index)
    centre = view.visualRect(index).center()
    QTest.mouseClick(view.viewport(), LEFT, modifiers, centre)
    if double:
        QTest.mouseDClick(view.viewport(), LEFT, modifiers, centre)
