import tracemalloc
from itertools import cycle, islice

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.picking import pick_frames
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.imaging.quality import measure_frames
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame


def flags_of(image, modality):
    return next(measure_frames([np.asarray(image)], modality)).flags


@pytest.mark.parametrize("disc", [None, Disc(100, 120, 60)])
def test_medians_equal_numpys_over_the_disc(disc):
    frames = cle_sequence(0, 4, shape=(240, 300), overlays=True, artefacts={2: "noisy"}).frames
    y, x = np.indices(frames.shape[1:])
    for frame, quality in zip(frames, measure_frames(frames, "cle", disc), strict=True):
        used = disc or prepare_frame(frame, "cle").disc
        assert quality.median == np.median(frame[np.hypot(x - used.x, y - used.y) <= used.radius])
        assert quality.raw


@pytest.mark.parametrize("carcinoma", [False, True])
@pytest.mark.parametrize("side", [288, 576])
def test_each_planted_artefact_and_nothing_else_is_flagged(side, carcinoma):
    planted = {1: "noisy", 3: "motion", 5: "doubled", 6: "lost_contact"}
    frames = cle_sequence(1, 8, shape=(side, side), carcinoma=carcinoma, artefacts=planted).frames
    flags = {n: one.flags for n, one in enumerate(measure_frames(frames, "cle")) if one.flags}
    assert flags == {1: ("noisy",), 3: ("motion",), 5: ("doubled",), 6: ("lost_contact", "noisy")}


def test_the_raw_threshold_is_not_applied_to_display_values():
    frame = cle_sequence(0, 1, shape=(288, 288)).frames[0] // 12
    raw, export = (next(measure_frames([one], "cle")) for one in (frame, frame.astype(np.uint8)))
    assert raw.median == export.median < 100
    assert (raw.flags, export.flags, export.raw) == (("noisy",), (), False)


@pytest.mark.parametrize("modality", ["cle", "nbi"])
def test_a_blank_frame_has_no_median(modality):
    qualities = list(measure_frames(np.zeros((2, 64, 64), np.uint8), modality))
    assert [(one.median, one.flags) for one in qualities] == [(None, ("no_field",))] * 2


def test_doubled_frames_are_found_after_mpeg_compression(tmp_path):
    frames = cle_sequence(0, 6, shape=(336, 464)).frames
    with av.open(tmp_path / "export.mpg", "w") as video:
        stream = video.add_stream("mpeg1video", 24, width=464, height=336, bit_rate=10**6)
        for frame in frames.repeat(2, axis=0):
            picture = av.VideoFrame.from_ndarray(prepare_frame(frame, "cle").image, "gray")
            video.mux(stream.encode(picture))
        video.mux(stream.encode())
    with av.open(tmp_path / "export.mpg") as video:
        decoded = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert ["doubled" in one.flags for one in measure_frames(decoded, "cle")] == [False, True] * 6


def test_real_cle_frames(real_data):
    expected = {
        "clean/frame37.jpg": (),
        "clean/frame38.jpg": (),
        "extrapolation/input.jpg": (),
        "motion/carc_91390_streaky.jpg": ("motion",),
        "motion/streaky_epithel_90632_vc.jpg": ("motion",),
        "simulated-motion/frame38.jpg": ("motion",),
        "viewer-exports/motion.png": ("motion",),
        "viewer-exports/noisy.png": ("noisy",),
    }
    folder = real_data / "cle-head-neck"
    assert {name: flags_of(Image.open(folder / name), "cle") for name in expected} == expected


def test_real_nbi_frames_pass_until_they_are_spoilt(real_data):
    paths = sorted((real_data / "nbi-contact").rglob("*.jpg"))[::30]
    frames = [np.array(Image.open(path).reduce(2)) for path in paths]
    assert np.mean([not flags_of(frame, "nbi") for frame in frames]) >= 0.8
    for frame in frames:
        level = np.median(frame.max(axis=2))
        assert "blurred" in flags_of(cv2.GaussianBlur(frame, (0, 0), 9), "nbi")
        assert "dark" in flags_of(cv2.convertScaleAbs(frame, alpha=40 / level), "nbi")
        assert "overexposed" in flags_of(cv2.convertScaleAbs(frame, alpha=260 / level), "nbi")


def test_memory_does_not_grow_with_the_sequence():
    frames = cle_sequence(0, 3, shape=(128, 128)).frames

    def peak(count):
        tracemalloc.start()
        for _ in measure_frames((frame.copy() for frame in islice(cycle(frames), count)), "cle"):
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(3)
    assert peak(120) < 1.5 * peak(6)


def test_picks_are_the_sharp_well_lit_frame_of_each_view():
    views = [nbi_frame(0, view, shape=(320, 400)).image for view in range(4)]
    video = []
    for image in views:
        blurs = [cv2.GaussianBlur(image, (0, 0), sigma) for sigma in (2, 9)]
        video += [*blurs, image // 4, image, image, cv2.convertScaleAbs(image, alpha=3)]

    def read(index):
        return video[index], prepare_frame(video[index], "nbi")

    assert pick_frames(read, range(len(video)), 4) == [3, 9, 15, 21]
    assert pick_frames(read, [3, 4], 4) == [3]
    assert pick_frames(read, [1, 2, 5], 4) == []
