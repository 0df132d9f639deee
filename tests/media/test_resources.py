import tracemalloc

import psutil
import pytest
import tifffile
from media_writers import dicom_of, moving_frames, save_dicom, write_mkt, write_video

from napari_endoscc.media.opening import open_recording

WRITERS = {
    "mkt": write_mkt,
    "tif": tifffile.imwrite,
    "dcm": lambda path, frames: save_dicom(path, dicom_of(frames, "MONOCHROME2")),
    "mp4": lambda path, frames: write_video(path, frames, preset="ultrafast"),
}


def is_open(path):
    return any(file.path == str(path.resolve()) for file in psutil.Process().open_files())


@pytest.mark.parametrize("suffix", WRITERS)
def test_reading_through_holds_few_frames_and_leaves_no_file_open(tmp_path, suffix):
    frames, path = moving_frames(1, 200, 200)[..., 0].repeat(150, 0), tmp_path / f"a.{suffix}"
    WRITERS[suffix](path, frames)
    open_recording(path)  # imports the reader
    tracemalloc.start()
    try:
        recording = open_recording(path)
        assert sum(1 for _ in recording) == len(frames)
        assert tracemalloc.get_traced_memory()[1] < frames.nbytes / 4
    finally:
        tracemalloc.stop()
    assert is_open(path) == (suffix == "mp4")
    del recording
    assert not is_open(path)
