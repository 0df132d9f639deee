import cv2
import numpy as np
import pytest
from painting import painted, writing
from PIL import Image

from napari_endoscc.imaging.extrapolation import extrapolate
from napari_endoscc.imaging.field import disc_mask
from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.imaging.prepare import modality_of, prepare_frame, prepare_patch
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame


def read(path, mode="L"):
    return np.array(Image.open(path).convert(mode))


def assert_paint_changes_nothing(frame, inside):
    plain = prepare_frame(frame, "cle")
    for other in painted(frame, inside):
        prepared = prepare_frame(other, "cle")
        assert prepared.disc == plain.disc
        assert np.array_equal(prepared.field, plain.field)
        assert np.array_equal(prepared.image, plain.image)
        assert np.array_equal(extrapolate(prepared, 99, 20), extrapolate(plain, 99, 20))


@pytest.mark.parametrize("seed", range(12))
def test_a_disc_off_centre_clipped_or_under_overlays_is_found_within_3_pixels(seed):
    rng = np.random.default_rng(seed)
    shape = [(336, 464), (300, 300), (400, 390)][seed % 3]
    y, x = np.multiply(shape, rng.uniform(0.38, 0.62, 2))
    disc = Disc(x, y, min(shape) * rng.uniform(0.25, 0.58))
    artefacts = {1: "noisy", 2: "motion", 3: "lost_contact"}
    options = {"carcinoma": seed % 2, "overlays": seed % 4 > 0, "artefacts": artefacts}
    for frame in cle_sequence(seed, 4, shape=shape, disc=disc, **options).frames:
        prepared = prepare_frame(frame, "cle")
        assert prepared.disc == pytest.approx(disc, abs=3)
        assert not (prepared.field & ~disc_mask(shape, disc)).any()


def test_the_disc_of_real_frames_is_centred_with_a_radius_of_285_to_288(real_data):
    paths = sorted((real_data / "cle-head-neck").rglob("*.jpg"))
    assert len(paths) == 13
    for path in paths:
        frame = read(path)
        disc = prepare_frame(frame, "cle").disc
        assert disc[:2] == pytest.approx((287.5, 287.5), abs=1)
        assert 285 <= disc.radius <= 288
        for radius in (288, 293):
            assert_paint_changes_nothing(frame, disc_mask(frame.shape, Disc(287.5, 287.5, radius)))


def test_the_overlays_of_viewer_exports_do_not_move_the_disc(real_data):
    for name in ("motion.png", "noisy.png"):
        frame = read(real_data / "cle-head-neck" / "viewer-exports" / name, "RGB")
        assert modality_of(frame) == "cle"
        assert prepare_frame(frame, "cle").disc == pytest.approx((236.5, 168.5, 169), abs=3)


def test_black_bands_are_no_part_of_the_field(real_data):
    banded = 0
    for path in sorted((real_data / "cle-oesophagus").rglob("*.png"))[::40]:
        frame = read(path)
        prepared = prepare_frame(frame, "cle")
        assert prepared.disc == pytest.approx((129.5, 130.5, 140), abs=1.5)
        black_rows = ~frame.any(axis=1)
        banded += black_rows.any()
        assert not prepared.field[black_rows].any()
        assert prepared.field[15:-15, 130].all()
        assert_paint_changes_nothing(frame, disc_mask(frame.shape, Disc(129.5, 130.5, 141)))
    assert banded > 5


@pytest.mark.parametrize("margin", [0, 2, 15])
@pytest.mark.parametrize(
    "disc", [Disc(199.5, 199.5, 198), Disc(180, 210, 140), Disc(240.5, 170, 215)]
)
def test_painting_outside_a_synthetic_disc_changes_nothing(disc, margin):
    frame = cle_sequence(1, 1, shape=(400, 400), disc=disc).frames[0]
    kept = disc._replace(radius=disc.radius + margin)
    assert_paint_changes_nothing(frame, disc_mask(frame.shape, kept))


def test_signed_values_and_a_surround_that_is_not_zero_give_the_same_image():
    frame = cle_sequence(0, 1, shape=(300, 320)).frames[0]
    plain = prepare_frame(frame, "cle")
    for other in (frame.astype(np.int16) - 700, frame + 3000):
        prepared = prepare_frame(other, "cle")
        assert prepared.disc == plain.disc
        assert np.abs(prepared.image.astype(int) - plain.image).max() <= 1


def test_a_correction_overrides_the_search():
    frame, disc = cle_sequence(0, 1, shape=(200, 200)).frames[0], Disc(90.5, 100, 50)
    y, x = np.indices(frame.shape)
    prepared = prepare_frame(frame, "cle", disc)
    assert np.array_equal(prepared.field, np.hypot(x - 90.5, y - 100) <= 50)
    assert not prepared.image[~prepared.field].any()
    assert not prepare_frame(frame, "cle", Disc(900, 900, 50)).field.any()


@pytest.mark.parametrize("side", [60, 120, 280])
def test_a_rectangular_field_is_not_taken_for_a_disc(side):
    tissue = cle_sequence(0, 1, shape=(440, 440)).frames[0][80 : 80 + side, 80 : 80 + side]
    assert prepare_frame(tissue, "cle").field.all()
    framed = np.pad(tissue, ((30, 20), (15, 40)))
    framed[2:12][writing(framed.shape)[5:15]] = 4000
    prepared = prepare_frame(framed, "cle")
    assert prepared.disc is None
    assert np.array_equal(prepared.field, np.pad(tissue > 0, ((30, 20), (15, 40))))


@pytest.mark.parametrize(
    "frame",
    [
        np.zeros((200, 200), np.uint16),
        np.full((200, 200), 255, np.uint8),
        np.random.default_rng(0).integers(0, 2000, (576, 576), np.uint16),
        np.random.default_rng(0).integers(-20, 20, (200, 200), np.int16),
        255 * writing((300, 300)).astype(np.uint8),
        np.zeros((1, 1), np.uint8),
        np.ones((3, 500), np.uint8),
    ],
    ids=["black", "white", "static", "faint static", "text", "pixel", "strip"],
)
def test_a_frame_with_nothing_like_a_field_has_none(frame):
    prepared = prepare_frame(frame, "cle")
    assert prepared.disc is None
    assert not prepared.field.any()
    assert not extrapolate(prepared, 32).any()


@pytest.mark.parametrize("black", [0, 20])
def test_the_lit_area_leaves_out_the_surround_and_its_text(black):
    sample = nbi_frame(shape=(400, 520))
    frame = np.pad(sample.image, ((0, 0), (260, 0), (0, 0))).clip(black)
    plain = prepare_frame(frame, "nbi").field
    frame[:, :250][writing((400, 250))] = 255
    cv2.putText(frame, "NAME", (10, 300), 0, 2.5, (255, 255, 0), 8)
    field = prepare_frame(frame, "nbi").field
    assert np.array_equal(field, plain)
    assert not field[:, :260].any()
    assert field[:, 260:][~sample.field].mean() < 0.05
    assert field[:, 260:][sample.labels > 0].mean() > 0.93


def test_a_patch_has_the_lit_area_that_it_has_in_its_frame():
    sample = nbi_frame()
    whole = prepare_frame(sample.image, "nbi")
    for x, y in np.random.default_rng(0).integers(0, (620, 440), (60, 2)):
        box = Box(x, y)
        alone = prepare_patch(sample.image[box.slices], "nbi")
        assert np.mean(alone.field == whole.crop(box).field) > 0.85
        assert alone.field.all() or not sample.labels[box.slices].all()


def test_dark_real_tissue_is_lit_and_every_real_patch_is_nbi(real_data):
    for path in (real_data / "nbi-laryngeal").rglob("*.png"):
        darker = (0.8 * read(path, "RGB")).astype(np.uint8)
        assert modality_of(darker) == "nbi"
        assert prepare_patch(darker, "nbi").field.mean() > 0.9


def test_a_tint_or_a_coloured_logo_leaves_grey_cle_and_a_small_window_is_still_nbi():
    grey = prepare_frame(cle_sequence(0, 1, shape=(300, 400)).frames[0], "cle").image
    export = np.dstack([grey, grey, np.minimum(grey, 252) + 3])
    export[:40, :120] = (20, 90, 220)
    assert modality_of(export) == "cle"
    window = np.pad(nbi_frame(shape=(160, 200)).image, ((300, 300), (500, 500), (0, 0)))
    assert modality_of(window) == "nbi"


def test_16_bit_colour_prepares_as_its_8_bit_copy():
    image = nbi_frame(shape=(160, 200)).image
    deep = image.astype(np.uint16) * 257
    assert modality_of(deep) == "nbi"
    assert np.array_equal(prepare_frame(deep, "nbi").image, image)
