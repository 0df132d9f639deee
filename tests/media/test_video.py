from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from media_writers import cut, decode_straight, moving_frames, wipe_packet, write_video

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.opening import open_recording
from napari_endoscc.media.video_packets import Packets
from napari_endoscc.media.video_writer import video_writer

FRAMES = moving_frames(70)
B_FRAMES = {"g": "12", "bf": "2"}
OPEN_GOP = {"x264-params": "keyint=12:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
CLIPS = [
    ("mp4", "libx264", B_FRAMES),
    ("mov", "libx264", OPEN_GOP),
    ("mkv", "libx264", OPEN_GOP),
    ("avi", "libx264", OPEN_GOP),
    ("mts", "libx264", B_FRAMES),
    ("avi", "mpeg4", B_FRAMES),
    ("avi", "mjpeg", {}),
    ("mpg", "mpeg1video", B_FRAMES),
    ("mpg", "mpeg1video", {"g": "12"}),
    ("mpg", "mpeg2video", B_FRAMES),
    ("webm", "libvpx", {"g": "12", "deadline": "realtime"}),
    ("wmv", "wmv2", {"g": "12"}),
]


def difference(first, second):
    return np.abs(np.asarray(first, float) - second).mean()


@pytest.mark.parametrize(("suffix", "codec", "options"), CLIPS)
def test_frame_n_is_the_same_however_it_is_reached(tmp_path, suffix, codec, options):
    path = write_video(tmp_path / f"clip.{suffix}", FRAMES, codec, **options)
    expected, recording = decode_straight(path), open_recording(path)
    assert (len(recording), recording.warnings) == (len(FRAMES), ())
    shuffled = np.random.default_rng(0).permutation(len(FRAMES))
    for index in [*range(len(FRAMES)), *shuffled, 0]:
        np.testing.assert_array_equal(recording[index], expected[index], f"frame {index}")
    assert recording.timestamps == pytest.approx(np.arange(len(FRAMES)) / 25)


@pytest.mark.parametrize(("suffix", "codec", "options"), CLIPS)
def test_a_cut_file_lists_the_frames_that_decode(tmp_path, suffix, codec, options):
    mux = {"movflags": "faststart"} if suffix in ("mp4", "mov") else {}
    path = write_video(tmp_path / f"clip.{suffix}", FRAMES, codec, mux=mux, **options)
    whole = decode_straight(path)
    recording = open_recording(cut(path, 0.71))
    assert 10 < len(recording) < len(FRAMES)
    last, frames = recording[-1], list(recording)
    np.testing.assert_array_equal(last, frames[-1])
    np.testing.assert_array_equal(frames[:-4], whole[: len(frames) - 4])
    states_no_length = suffix in ("mpg", "mts", "wmv")
    assert states_no_length or "cut short" in recording.warnings[0]
    assert not any("stands in" in warning for warning in recording.warnings)


@pytest.mark.parametrize("number", [0, 3])
def test_an_early_frame_that_does_not_decode_is_not_lost_in_silence(tmp_path, number):
    path = write_video(tmp_path / "clip.avi", FRAMES[:20], "mjpeg")
    expected = decode_straight(path)
    recording = open_recording(wipe_packet(path, number))
    np.testing.assert_array_equal(list(recording), np.delete(expected, number, axis=0))
    assert ["left out" in warning for warning in recording.damage] == [True]


def test_a_frame_that_does_not_decode_is_reported_and_shifts_no_other(tmp_path):
    path = write_video(tmp_path / "clip.avi", FRAMES[:20], "mjpeg")
    expected = decode_straight(path)
    recording = open_recording(wipe_packet(path, 10))
    np.testing.assert_array_equal(list(recording), [*expected[:10], expected[11], *expected[11:]])
    np.testing.assert_array_equal(recording[10], expected[11])
    assert ["such as 10" in warning for warning in recording.damage] == [True]


def test_key_frames_that_are_not_whole_pictures_are_not_started_from(tmp_path):
    refresh = {"x264-params": "keyint=12:intra-refresh=1:bframes=0"}
    path = write_video(tmp_path / "refresh.mkv", FRAMES, **refresh)
    recording, expected = open_recording(path), decode_straight(path)
    for index in (61, 50, 37, 13):
        np.testing.assert_array_equal(recording[index], expected[index])
    assert recording.warnings == ()


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "libx264"), ("mpg", "mpeg1video")])
def test_opening_and_seeking_decode_little(tmp_path, monkeypatch, suffix, codec):
    path = write_video(tmp_path / f"long.{suffix}", [*FRAMES] * 5, codec, **B_FRAMES)
    decoded, decode = [], Packets._frames
    monkeypatch.setattr(Packets, "_frames", lambda *call: decoded.append(1) or decode(*call))
    open_recording(path)[300]
    assert len(decoded) < 100


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "libx264"), ("avi", "mpeg4")])
def test_an_indexed_file_is_not_read_through(tmp_path, monkeypatch, suffix, codec):
    path = write_video(tmp_path / f"long.{suffix}", [*FRAMES] * 10, codec, **B_FRAMES)
    read, demux = [], Packets._demux
    monkeypatch.setattr(Packets, "_demux", lambda self: (read.append(1) or p for p in demux(self)))
    np.testing.assert_array_equal(open_recording(path)[400], decode_straight(path)[400])
    assert len(read) < 300


def test_threads_share_a_recording(tmp_path):
    path = write_video(tmp_path / "clip.mp4", FRAMES, **B_FRAMES)
    recording, order = open_recording(path), np.random.default_rng(1).integers(70, size=80)
    with ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(recording.__getitem__, order))
    np.testing.assert_array_equal(frames, np.array(decode_straight(path))[order])


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_uneven_gaps_keep_their_real_times(tmp_path, suffix):
    ticks = np.cumsum(np.random.default_rng(0).integers(1, 9, len(FRAMES))).tolist()
    path = write_video(tmp_path / f"uneven.{suffix}", FRAMES, ticks=ticks, **B_FRAMES)
    recording = open_recording(path)
    assert recording.timestamps == pytest.approx((np.array(ticks) - ticks[0]) / 25)
    np.testing.assert_array_equal(recording[41], decode_straight(path)[41])
    assert recording.warnings == ()


def test_frames_that_an_edit_hides_are_not_counted(tmp_path):
    path = write_video(tmp_path / "trimmed.mp4", FRAMES, ticks=range(-5, 65), **B_FRAMES)
    recording, expected = open_recording(path), decode_straight(path)
    assert len(recording) == len(expected) == 65
    np.testing.assert_array_equal([recording[30], recording[1]], [expected[30], expected[1]])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_is_applied_once(tmp_path, degrees, mirrored):
    def tag(stream):  # anticlockwise, then mirrored
        stream.set_display_rotation(degrees, hflip=mirrored)

    unmirrored = FRAMES[:3, :, ::-1] if mirrored else FRAMES[:3]
    stored = np.ascontiguousarray(np.rot90(unmirrored, -degrees // 90, axes=(1, 2)))
    path = tmp_path / "turned.mp4"
    write_video(path, stored, configure=tag)
    recording = open_recording(path)
    assert recording.frame_shape == FRAMES[0].shape
    assert difference(recording[1], FRAMES[1]) < 6


def test_a_circle_in_an_anamorphic_clip_is_round(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    y, x = np.mgrid[:96, :96]
    squeezed = np.uint8(255) * (np.hypot((x - 48) * 4 / 3, y - 48) < 40)
    recording = open_recording(write_video(tmp_path / "wide.mp4", [squeezed] * 2, configure=widen))
    circle = recording[0][..., 0] > 128
    assert recording.frame_shape == (96, 128, 3)
    assert abs(circle.any(0).sum() - circle.any(1).sum()) <= 1


def test_interlace_is_flagged_and_combs_go_without_changing_frame_numbers(tmp_path):
    combed = FRAMES[:20].copy()
    combed[:, 1::2] = 255 - FRAMES[:20, 1::2].mean(axis=-1, keepdims=True)
    combed[:, ::2] = upper = FRAMES[:20, ::2].mean(axis=-1, keepdims=True)
    path = write_video(tmp_path / "fields.mp4", combed, **{"x264-params": "tff=1:crf=5"})
    recording = open_recording(path)
    assert len(recording) == 20 and "interlaced" in recording.warnings[0]
    assert difference(recording[13][1::2], upper[13]) < 4


def test_grey_video_keeps_16_bits(tmp_path):
    def deep(stream):
        stream.codec_context.pix_fmt = "gray16le"

    grey = FRAMES[:3, ..., 0].copy()
    recording = open_recording(write_video(tmp_path / "raw.mkv", grey, "ffv1", configure=deep))
    np.testing.assert_array_equal(recording[2], grey[2] * np.uint16(257), strict=True)


def test_a_playlist_is_not_followed_and_an_unfinished_mp4_is_named(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", FRAMES)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile clip.mp4\n")
    with pytest.raises(EndosccError, match=r"list\.mp4: it is not an image or recording"):
        open_recording(tmp_path / "list.mp4")
    with pytest.raises(EndosccError, match=r"clip\.mp4: .*cut short"):
        open_recording(cut(clip, 0.5))


def test_written_video_has_its_frames_and_times_and_no_metadata(tmp_path):
    path, times = tmp_path / "Kehlkopf ä 喉.mp4", np.cumsum([0, 0.04, 0.3, 0.001, 0.08])
    with video_writer(path, times) as write:
        for frame in FRAMES[:5]:
            write(frame[:63, :95])
    assert difference(np.array(decode_straight(path))[:, :62, :94], FRAMES[:5, :62, :94]) < 5
    assert open_recording(path).timestamps == pytest.approx(times)
    with av.open(str(path)) as container:
        assert set(container.metadata) == {"major_brand", "minor_version", "compatible_brands"}


def test_a_failed_write_leaves_no_file(tmp_path):
    with pytest.raises(KeyError), video_writer(tmp_path / "overlay.mp4") as write:
        write(FRAMES[0])
        raise KeyError
    assert list(tmp_path.iterdir()) == []
