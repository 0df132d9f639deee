import struct
import time
import tracemalloc

import numpy as np
import pytest
import tifffile
from media_writers import chunk, index_chunk, noise, write_mkt

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.opening import open_recording

FRAMES = noise(5, 12, 20, dtype=np.int16)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "probe.mkt"


def test_frames_scale_and_rate_are_read_and_other_keys_are_not_kept(path):
    write_mkt(path, FRAMES, framerate=12.5, fovx=240, patient_id="007", serial="SECRET")
    recording = open_recording(path)
    np.testing.assert_array_equal(np.array(list(recording)), FRAMES, strict=True)
    assert (recording.microns_per_pixel, recording.patient_id) == (12, "007")
    assert recording.timestamps == pytest.approx([0, 0.08, 0.16, 0.24, 0.32])
    assert recording.warnings == () and "SECRET" not in repr(vars(recording))


def test_the_same_frames_as_tiff_are_identical(path):
    tifffile.imwrite(path.with_suffix(".tif"), FRAMES)
    mkt, tiff = open_recording(write_mkt(path, FRAMES)), open_recording(path.with_suffix(".tif"))
    np.testing.assert_array_equal(np.array(list(mkt)), np.array(list(tiff)), strict=True)


@pytest.mark.parametrize("keys", [{}, {"framerate": 0}, {"framerate": "nan"}])
def test_the_rate_is_unknown_unless_stated(path, keys):
    assert open_recording(write_mkt(path, FRAMES, **keys)).timestamps is None


@pytest.mark.parametrize(
    "shape", [(574, 576), (576, 576), (578, 576), (580, 576), (510, 512), (514, 512), (450, 448)]
)
def test_without_an_index_the_squarest_shape_is_taken(path, shape):
    frames = noise(1, *shape, dtype=np.int16)
    recording = open_recording(write_mkt(path, frames, index=False))
    np.testing.assert_array_equal(recording[0], frames[0])
    assert "no usable index" in recording.warnings[0]


def test_unknown_chunks_and_markers_inside_pixels_are_passed_over(path):
    lookalike = chunk(2, b"")[:32].ljust(FRAMES[0].nbytes, b"\1")
    body = chunk(2, lookalike) + chunk(9, b"?" * 77) + chunk(2, FRAMES[1].tobytes())
    path.write_bytes(index_chunk(width=20, height=12) + body)
    assert [frame.tobytes() for frame in open_recording(path)] == [lookalike, FRAMES[1].tobytes()]


def test_a_cut_file_opens_with_its_whole_frames_and_says_what_is_lost(path):
    frames = noise(3, 16, 16, dtype=np.int16)
    path.write_bytes(write_mkt(path, frames, index=False).read_bytes()[:-100])
    recording = open_recording(path)
    np.testing.assert_array_equal(list(recording), frames[:2])
    assert f"2 whole frames; its last {512 + 32 - 100} bytes are lost" in recording.warnings[0]


def test_no_frames_and_oversized_frames_are_refused(path):
    for content in (b"\n<CSTA", index_chunk(width=20, height=12), chunk(2, b"")):
        path.write_bytes(content)
        with pytest.raises(EndosccError, match="no complete frame"):
            open_recording(path)
    with pytest.raises(EndosccError, match="limit is 8192"):
        open_recording(write_mkt(path, np.zeros((1, 1, 9000))))


def test_too_many_frames_are_refused(path, monkeypatch):
    monkeypatch.setattr("napari_endoscc.media.recording.MAX_FRAMES", 4)
    with pytest.raises(EndosccError, match="more than 4 frames"):
        open_recording(write_mkt(path, FRAMES))


def mutated(data, rng):
    data = bytearray(data)
    headers = [at for at in range(len(data)) if data.startswith(b"\n<CSTA", at)]
    for _ in range(rng.integers(1, 4)):
        header, anywhere = rng.choice(headers), rng.integers(6, len(data) + 7)
        extreme = int(rng.choice([0, 1, 2, 5, 479, 2**31 - 1, 2**31, 2**32 - 1]))
        place, replacement = [
            (slice(header + 10, header + 14), struct.pack(">I", extreme)),
            (slice(header + 8, header + 10), struct.pack(">H", extreme % 2**16)),
            (slice(header + 16, header + 20), struct.pack("<I", extreme)),
            (slice(anywhere, anywhere + 8), rng.bytes(rng.integers(17))),
            (slice(anywhere, None), b""),
        ][rng.integers(5)]
        data[place] = replacement
    return data


@pytest.mark.timeout(60)
def test_fuzzed_files_read_or_are_refused_within_bounds(path):
    rng, outcomes = np.random.default_rng(0), []
    values = [20, 12, 240, 0, -20, "1e400", "nan", "9" * 5000, "", "x", 2**40, 0.5]
    tracemalloc.start()
    try:
        for _ in range(600):
            keys = dict(zip(["width", "height", "fovx"], rng.choice(values, 3), strict=True))
            path.write_bytes(mutated(write_mkt(path, FRAMES[:2], **keys).read_bytes(), rng))
            start = time.process_time()
            try:
                recording = open_recording(path)
                outcomes.append({frame.shape for frame in recording} == {recording.frame_shape})
            except EndosccError as error:
                assert path.name in str(error)
                assert error.__cause__ is None, "the reader stumbled instead of refusing"
                outcomes.append("refused")
            assert time.process_time() - start < 1
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()
    assert set(outcomes) == {True, "refused"}
