from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from media_writers import cut, noise
from PIL import Image

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.opening import open_recording

STACK = noise(10, 40, 50, dtype=np.uint16)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stack.tif"


def assert_holds(path, frames):
    recording = open_recording(path)
    np.testing.assert_array_equal(np.array(list(recording)), frames, strict=True)
    assert (recording.frame_shape, recording.dtype) == (frames.shape[1:], frames.dtype)
    return recording


def save_with_pillow(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, **options)


@pytest.mark.parametrize("shape", [(3, 10, 11), (4, 10, 11), (10, 11, 3)])
def test_a_grey_stack_is_never_taken_for_colour(path, shape):
    tifffile.imwrite(path, noise(*shape), photometric="minisblack")
    assert assert_holds(path, noise(*shape)).warnings == ()


def test_an_rgb_page_is_one_frame_however_it_is_stored(path):
    rgb = noise(1, 10, 11, 3)
    tifffile.imwrite(path, rgb[0], photometric="rgb")
    assert_holds(path, rgb)
    tifffile.imwrite(path, np.moveaxis(rgb[0], -1, 0), photometric="rgb", planarconfig="separate")
    assert_holds(path, rgb)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"bigtiff": True},
        {"compression": "zlib", "tile": (16, 16)},
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"ome": True},
    ],
)
def test_raw_values_are_kept(path, dtype, options):
    tifffile.imwrite(path, STACK.view(dtype), **options)
    assert assert_holds(path, STACK.view(dtype)).warnings == ()


def test_threads_read_an_lzw_stack_from_another_writer(path):
    save_with_pillow(path, STACK, compression="tiff_lzw")
    recording, order = open_recording(path), np.random.default_rng(0).integers(10, size=200)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(recording.__getitem__, order)), STACK[order])


def test_thumbnails_are_not_frames_and_white_is_high(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(~STACK[0], photometric="miniswhite")
        writer.write(STACK[0, ::2, ::2], subfiletype=1)
    assert assert_holds(path, STACK[:1]).warnings == ()


def test_scale_and_time_come_from_imagej_but_not_from_dots_per_inch(path):
    metadata = {"unit": "um", "finterval": 0.5, "axes": "TYX"}
    tifffile.imwrite(path, STACK, imagej=True, resolution=(2.5, 2.5), metadata=metadata)
    recording = open_recording(path)
    assert (recording.microns_per_pixel, recording.timestamps[3]) == (0.4, 1.5)
    tifffile.imwrite(path, STACK, resolution=(72, 72), resolutionunit="inch")
    assert open_recording(path).microns_per_pixel is None


@pytest.mark.parametrize("write", [tifffile.imwrite, save_with_pillow])
def test_a_cut_stack_opens_with_its_whole_frames(path, write):
    write(path, STACK)
    assert "cut short" in assert_holds(cut(path, 0.55), STACK[:5]).warnings[0]


def test_what_cannot_be_frames_is_refused(path):
    tifffile.imwrite(path, STACK.astype(np.float32))
    with pytest.raises(EndosccError, match="float32"):
        open_recording(path)
    tifffile.imwrite(path, STACK.reshape(5, 2, 40, 50), imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(EndosccError, match="channels"):
        open_recording(path)
    save_with_pillow(path, [STACK[0], STACK[1, :20]])
    with pytest.raises(EndosccError, match=r"Page 1 .* differs in size"):
        open_recording(path)[1]
