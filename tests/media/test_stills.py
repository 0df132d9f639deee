import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from media_writers import cut, noise
from PIL import Image, ImageOps

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.media.opening import find_media, open_recording, open_stills, read_frame

RGB, GREY = noise(20, 30, 3), noise(20, 30)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def assert_reads_as(path, expected):
    recording = open_recording(path)
    assert (len(recording), recording.frame_shape) == (1, expected.shape)
    np.testing.assert_array_equal(recording[0], expected, strict=True)
    assert recording.dtype == expected.dtype


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF"])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_the_content_decides_the_format(tmp_path, kind, pixels):
    assert_reads_as(save(tmp_path / "really.mp4", pixels, format=kind), pixels)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / f"turned.{suffix}", RGB, exif=exif)
    with Image.open(path) as image:
        assert_reads_as(path, np.array(ImageOps.exif_transpose(image)))


def test_16_bit_values_are_kept(tmp_path):
    ramp = np.arange(2**16, dtype=np.uint16).reshape(128, 512)
    assert_reads_as(save(tmp_path / "grey.png", ramp), ramp)
    colour = noise(20, 30, 3, dtype=np.uint16)
    cv2.imwrite(str(tmp_path / "colour.png"), colour[..., ::-1])
    assert_reads_as(tmp_path / "colour.png", colour)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_a_palette_image_reads_as_its_colours(tmp_path, suffix):
    image = Image.fromarray(RGB).quantize(16)
    image.save(tmp_path / f"palette.{suffix}")
    assert_reads_as(tmp_path / f"palette.{suffix}", np.array(image.convert("RGB")))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_alpha_makes_no_difference(tmp_path, suffix, pixels):
    opaque = np.dstack([pixels, np.full_like(GREY, 255)])
    assert_reads_as(save(tmp_path / f"alpha.{suffix}", opaque), pixels)


def test_a_folder_is_a_sequence_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        save(tmp_path / f"f{number}.png", np.full((4, 4), number, np.uint8))
    for name in ("._f1.png", "Thumbs.db", "notes.txt", ".DS_Store"):
        (tmp_path / name).write_bytes(b"\0\5\26\7")
    recording = open_recording(tmp_path)
    assert [frame[0, 0] for frame in recording] == [1, 2, 10]
    assert recording.locate(2) == (tmp_path / "f10.png", 0)
    assert recording.warnings == ()


def test_a_folder_pads_smaller_stills_and_names_unreadable_ones(tmp_path):
    save(tmp_path / "a.png", RGB)
    save(tmp_path / "b.png", GREY[:10])
    (tmp_path / "c.png").write_text("not an image")
    recording = open_recording(tmp_path)
    assert (len(recording), recording[1].shape) == (2, RGB.shape)
    assert (recording[1][:10] == GREY[:10, :, None]).all() and not recording[1][10:].any()
    assert "c.png" in recording.warnings[0] and "differ in size" in recording.warnings[1]
    with pytest.raises(EndosccError, match=r"c\.png"):
        open_stills([tmp_path / "a.png", tmp_path / "c.png"])


def test_media_are_found_recursively_without_system_files(tmp_path):
    wanted = [save(tmp_path / name, GREY) for name in ("p2/x.PNG", "p10/a.png")]
    for name in ("__MACOSX/p2/x.png", ".trash/x.png"):
        save(tmp_path / name, GREY)
    wanted.append(tmp_path / "p10" / "IM0001")
    for name in ("p10/IM0001", "DICOMDIR"):
        (tmp_path / name).write_bytes(bytes(128) + b"DICM")
    if os.name != "nt":
        (tmp_path / "p2" / "loop").symlink_to(tmp_path)
    assert find_media(tmp_path) == wanted


def test_bad_files_are_named_with_their_cause(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.png").write_text("hello")
    cut(save(tmp_path / "cut.png", RGB), 0.5)
    cut(save(tmp_path / "cut.jpg", noise(99, 99, 3)), 0.5)
    causes = {"empty.png": "is empty", "text.png": "not an image", "gone.png": "No such|not find"}
    for name, cause in (causes | {"cut.png": "cut short", "cut.jpg": "cut short"}).items():
        with pytest.raises(EndosccError, match=f"{name}: .*({cause})"):
            read_frame(tmp_path / name)


@pytest.mark.parametrize("side", [9000, 12_000, 2**20])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    data = bytearray(save(tmp_path / "huge.png", GREY).read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    with pytest.raises(EndosccError, match="limit is 8192"):
        open_recording(tmp_path / "huge.png")


def test_a_changed_file_is_read_afresh(tmp_path):
    path = save(tmp_path / "a.png", GREY)
    before = fingerprint(path)
    assert read_frame(path).shape == GREY.shape
    assert fingerprint(save(tmp_path / "moved.png", GREY)) == before
    assert read_frame(save(path, RGB)).shape == RGB.shape
    assert fingerprint(path) != before
    with pytest.raises(EndosccError, match="no frame 1"):
        read_frame(path, 1)


def test_a_large_file_is_fingerprinted_to_its_last_byte(tmp_path):
    for name in (b"a", b"b"):
        with (tmp_path / name.decode()).open("wb") as file:
            file.seek(40 * 2**20)
            file.write(name)
    assert fingerprint(tmp_path / "a") != fingerprint(tmp_path / "b")
