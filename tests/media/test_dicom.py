import io

import numpy as np
import pytest
from media_writers import (
    cut,
    decode_straight,
    dicom_of,
    moving_frames,
    noise,
    save_dicom,
    write_video,
)
from PIL import Image
from pydicom import uid

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.opening import open_recording

FRAMES = moving_frames(10)
YBR = np.array([Image.fromarray(frame).convert("YCbCr") for frame in FRAMES])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "IM0001"


def jpeg(frame):
    Image.fromarray(frame).save(buffer := io.BytesIO(), "JPEG", quality=95, subsampling="4:2:2")
    return buffer.getvalue()


def write_rgb(path):
    return save_dicom(path, dicom_of(FRAMES, "RGB"))


def write_planar(path):
    planes = np.moveaxis(FRAMES, -1, 1).tobytes()
    return save_dicom(path, dicom_of(FRAMES, "RGB", PlanarConfiguration=1, PixelData=planes))


def write_ybr(path):
    return save_dicom(path, dicom_of(YBR, "YBR_FULL"))


def write_ybr_422(path):
    return save_dicom(path, dicom_of(YBR, "YBR_FULL_422"))


def write_jpeg(path):
    fragments = [jpeg(frame) for frame in FRAMES]
    return save_dicom(path, dicom_of(YBR, "YBR_FULL_422"), uid.JPEGBaseline8Bit, fragments)


def write_deflated(path):
    return save_dicom(path, dicom_of(FRAMES, "RGB"), uid.DeflatedExplicitVRLittleEndian)


@pytest.mark.parametrize(
    "write", [write_rgb, write_planar, write_ybr, write_ybr_422, write_jpeg, write_deflated]
)
def test_colour_is_converted_exactly_once(path, write):
    recording = open_recording(write(path))
    assert np.abs(np.array(list(recording), float) - FRAMES).mean() < 3
    assert recording.warnings == ()


def test_signed_values_scale_and_time_are_kept_and_other_tags_are_not(path):
    frames = noise(3, 8, 9, dtype=np.int16)
    tags = {"PatientID": "007", "PatientName": "Secret^Name", "PixelSpacing": [0.0004, 0.0004]}
    recording = open_recording(
        save_dicom(path, dicom_of(frames, "MONOCHROME2", FrameTimeVector=[0, 40, 100], **tags))
    )
    np.testing.assert_array_equal(np.array(list(recording)), frames, strict=True)
    assert (recording.patient_id, recording.microns_per_pixel) == ("007", pytest.approx(0.4))
    assert recording.timestamps == pytest.approx([0, 0.04, 0.14])
    assert "Secret" not in repr(vars(recording))


def test_inverted_grey_and_palettes_read_as_they_are_shown(path):
    grey, table = noise(8, 9), noise(3, 256, dtype=np.uint16)
    save_dicom(path, dicom_of(255 - grey, "MONOCHROME1"))
    np.testing.assert_array_equal(open_recording(path)[0], grey)
    palette = dicom_of(grey, "PALETTE COLOR")
    for colour, values in zip(("Red", "Green", "Blue"), table, strict=True):
        palette.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        palette.add_new(f"{colour}PaletteColorLookupTableData", "OW", values.tobytes())
    np.testing.assert_array_equal(open_recording(save_dicom(path, palette))[0], table.T[grey] >> 8)


@pytest.mark.parametrize(
    ("suffix", "codec", "syntax"),
    [("mp4", "libx264", uid.MPEG4HP41), ("mpg", "mpeg2video", uid.MPEG2MPML)],
)
def test_embedded_video_goes_to_the_video_reader(path, suffix, codec, syntax):
    clip = write_video(path.with_suffix(f".{suffix}"), moving_frames(30), codec, g="8", bf="2")
    stream, dataset = clip.read_bytes(), dicom_of(FRAMES, "RGB", PatientID="007")
    recording = open_recording(save_dicom(path, dataset, syntax, [stream[:1000], stream[1000:]]))
    backwards = [recording[index] for index in reversed(range(len(recording)))]
    np.testing.assert_array_equal(backwards[::-1], decode_straight(clip))
    assert (recording.patient_id, recording.warnings) == ("007", ())


def test_an_unsupported_transfer_syntax_is_named(path):
    save_dicom(path, dicom_of(FRAMES[0], "RGB"), uid.JPEG2000MC, [b"\0\0"])
    with pytest.raises(EndosccError, match="JPEG 2000 Part 2 Multi-component"):
        open_recording(path)


@pytest.mark.parametrize("write", [write_rgb, write_jpeg])
def test_a_cut_file_opens_with_its_whole_frames(path, write):
    whole = list(open_recording(write(path)))
    recording = open_recording(cut(path, 0.56))
    np.testing.assert_array_equal(list(recording), whole[:5])
    assert "5 of 10 frames" in recording.warnings[0]


def test_a_file_without_an_image_is_named(path):
    dataset = dicom_of(FRAMES[0], "RGB")
    del dataset.Rows, dataset.PixelData
    with pytest.raises(EndosccError, match="IM0001: this DICOM file holds no image"):
        open_recording(save_dicom(path, dataset))
