"""The frames on show, their scale, and how files reach the viewer."""

import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image

from napari_endoscc.gui.canvas import FRAMES
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.media.opening import MEDIA_SUFFIXES


def write_stack(path, values, **tags):
    frames = np.stack([np.full((120, 160), value, np.uint8) for value in values])
    tifffile.imwrite(path, frames, photometric="minisblack", metadata={"axes": "TYX"}, **tags)
    return path


def test_dropped_recordings_are_scrubbed_and_then_join_a_new_study(window, tmp_path):
    first = write_stack(tmp_path / "a.tif", [40, 80, 120])
    second = write_stack(tmp_path / "b.tif", [200, 220])
    workspace = window.workspace
    window.drop(first, second)
    window.settle()
    window.viewer.dims.set_current_step(0, 2)
    assert workspace.place == (first, 2)
    assert window.colours_at((60, 80)) == [(120, 120, 120)]
    workspace.step(1)
    window.settle()
    assert workspace.place == (second, 0)
    assert window.colours_at((60, 80)) == [(200, 200, 200)]

    workspace.create_study(tmp_path / "study.endoscc")
    window.settle()
    window.drop(write_stack(tmp_path / "c.tif", [10, 20]))
    window.settle()
    assert [entry.path.name for entry in workspace.study.recordings()] == [
        "a.tif",
        "b.tif",
        "c.tif",
    ]
    workspace.show(tmp_path / "c.tif", 1, Box(10, 10))
    window.settle()
    assert window.colours_at((60, 60)) == [(20, 20, 20)]


@pytest.mark.parametrize("microns", [None, 0.5])
def test_layers_stay_on_their_pixels_under_a_scale_bar(window, tmp_path, microns):
    tags = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER"} if microns else {}
    window.viewer.open(write_stack(tmp_path / "a.tif", [0, 0], **tags), plugin="napari-endoscc")
    window.settle()
    canvas = window.workspace.canvas
    cells = np.zeros((2, 3, 4), np.uint8)
    cells[1, 2] = 255
    canvas.show_image("Map", cells, Grid((10, 20), (30, 30), (50, 50), (2, 3)))
    window.settle()

    # The last cell's tile covers rows 50 to 79 and columns 90 to 119.
    inside, outside = [(50, 90), (79, 119)], [(49, 90), (50, 89), (80, 119), (79, 120)]
    assert window.colours_at(*inside, *outside) == [(255, 255, 255)] * 2 + [(0, 0, 0)] * 4
    assert window.viewer.canvas.overlays.scale_bar.visible == bool(microns)
    assert canvas.get(FRAMES).data_to_world((0, 100, 0))[1] == 100 * (microns or 1)
    window.hover(30, 70)
    assert canvas.pixel_at(window.viewer.cursor.position) == pytest.approx((30, 70), abs=0.5)


def test_an_unreadable_file_gets_a_plain_message(window, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"\x89PNG not really")
    window.drop(tmp_path / "broken.png")
    window.settle()
    assert "broken.png" in window.messages[-1]
    assert not window.viewer.layers


def test_a_folder_of_stills_opens_as_one_sequence_in_natural_order(window, tmp_path):
    for name, value in (("f10", 30), ("f2", 20), ("f1", 10)):
        Image.new("RGB", (160, 120), (value, 90, 90)).save(tmp_path / f"{name}.png")
    (layer,) = window.viewer.open(tmp_path, plugin="napari-endoscc")
    assert layer.rgb
    assert layer.data[:, 0, 0, 0].tolist() == [10, 20, 30]
    window.settle()
    window.viewer.layers.remove(layer)
    window.settle()
    assert window.workspace.frames is None


def test_samples_open(window):
    for key, dtype in (("nbi", np.uint8), ("cle", np.uint16)):
        window.viewer.open_sample("napari-endoscc", key)
        window.settle()
        assert window.workspace.frames.dtype == dtype
    window.viewer.open_sample("napari-endoscc", "cle-study")
    window.settle()
    assert len(window.workspace.study.examples().patients) > 1
    assert window.workspace.frames is not None


def test_the_manifest_claims_every_format_that_we_read(request):
    manifest = request.config.rootpath / "src" / "napari_endoscc" / "napari.yaml"
    (reader,) = yaml.safe_load(manifest.read_text())["contributions"]["readers"]
    assert {f"*{suffix}" for suffix in MEDIA_SUFFIXES} <= set(reader["filename_patterns"])
