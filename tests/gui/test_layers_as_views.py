"""The layers only show the study and its files: nothing done to them can lose or bend either."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from curation import CTRL, open_small_study
from media_writers import cut, moving_frames, write_video
from qtpy.QtCore import Qt

from napari_endoscc.gui.canvas import FRAMES
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.records import NewAnnotation
from napari_endoscc.study.relinking import describe
from napari_endoscc.study.store import Study


def test_of_100_000_patches_the_layer_holds_the_current_frames(window, tmp_path):
    clip = describe(write_video(tmp_path / "0.mp4", moving_frames(20, 128, 160)))
    others = (
        replace(clip, path=tmp_path / f"{n}.mp4", fingerprint=f"{n:064x}") for n in range(1, 1000)
    )
    with Study.create(tmp_path / "study.endoscc") as study:
        keys = study.add_recordings([clip, *others])
        study.add_annotations(
            NewAnnotation(key, "healthy", frame, Box(10 * n, frame))
            for key, frame, n in product(keys, range(20), range(5))
        )
    window.workspace.open_study(study.path)
    window.step("Annotate")
    window.settle()
    for frame in (0, 13):
        window.workspace.show(clip.path, frame)
        window.settle()
        tops = [corners[:, 0].min() for corners in window.viewer.layers["Patches"].data]
        assert tops == pytest.approx([frame] * 5, abs=2)  # outlines lie just inside their patches


def test_edits_are_kept_whatever_the_layers_order_and_selection(open_window, tmp_path):
    window = open_window()
    study, _ = open_small_study(window, tmp_path)
    window.step("Annotate")
    window.settle()
    layers = window.viewer.layers
    window.click_pixel(100, 100)
    layers.move(layers.index("Patches"), 0)
    layers.selection.active = layers[FRAMES]
    window.key("2")
    window.click_pixel(100, 300)
    layers.selection.clear()
    window.click_pixel(250, 400)
    drawn = study.annotations()
    first, _, last = drawn

    layers.select_all()
    for key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
        window.qtbot.wait(20)
        window.hover(100, 300)
        window.qtbot.wait(20)
        window.key(key)
        assert set(study.annotations()) == {first, last} and FRAMES in layers
        window.key("z", CTRL)
        assert set(study.annotations()) == set(drawn)
    window.click_pixel(100, 100, button=Qt.MouseButton.RightButton)
    layers.remove("Patches")
    window.close()

    window = open_window()
    window.workspace.open_study(study.path)
    window.step("Annotate")
    window.settle()
    assert set(window.workspace.study.annotations()) == set(drawn[1:])
    assert window.viewer.layers["Patches"].nshapes == 2


def test_a_cut_clip_warns_and_the_slider_ends_on_a_frame_that_shows(window, tmp_path):
    frames = [np.full((64, 96), 3 * number, np.uint8) for number in range(70)]
    frames = np.stack(frames) + np.random.default_rng(0).integers(0, 2, (70, 64, 96), np.uint8)
    clip = write_video(tmp_path / "a.mp4", frames, mux={"movflags": "faststart"}, bf="0", qp="0")
    window.drop(cut(clip, 0.7))
    window.settle()
    (count, *_) = window.viewer.dims.nsteps
    assert 30 < count < 60
    assert any(f"cut short: {count} of 70" in message for message in window.messages)
    window.viewer.dims.set_current_step(0, count - 1)
    window.settle()
    assert abs(window.colours_at((30, 40))[0][1] - 3 * (count - 1)) <= 2


def test_a_turned_anamorphic_clip_shows_upright_and_round(window, tmp_path):
    def tag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(180)

    y, x = np.mgrid[:120, :120]
    squeezed = np.uint8(255) * (np.hypot((x - 60) * 4 / 3, y - 40) < 30)
    window.drop(write_video(tmp_path / "a.mp4", [squeezed] * 2, configure=tag))
    window.settle()
    picture = window.viewer.screenshot(canvas_only=True, flash=False)
    circle = picture[..., :3].min(axis=-1) > 200
    rows, columns = (np.flatnonzero(circle.sum(axis) > 20) for axis in (1, 0))
    assert abs(len(rows) / len(columns) - 1) < 0.04
    assert rows.mean() > 0.6 * len(picture)
