import numpy as np
import pytest
from PIL import Image

from napari_endoscc.imaging.extrapolation import extent_of, extrapolate, field_at
from napari_endoscc.imaging.field import disc_mask
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import Prepared, prepare_frame
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame


def test_beyond_the_rim_it_matches_the_authors_output(real_data):
    folder = real_data / "cle-head-neck" / "extrapolation"
    frame, theirs = (
        np.array(Image.open(folder / name).convert("L"))
        for name in ("input.jpg", "authors-output.png")
    )
    prepared = prepare_frame(frame, "cle")
    extent = extent_of(prepared)
    size = round(extent.sides[0])
    rows, columns = (extent.to_frame(axis, np.arange(size), size).round() for axis in (0, 1))
    beyond = np.hypot(rows[:, None] - 287.5, columns - 287.5) > 288
    theirs = theirs[np.ix_(rows.astype(int), columns.astype(int))]
    assert np.corrcoef(extrapolate(prepared, size)[beyond], theirs[beyond])[0, 1] >= 0.98


@pytest.mark.parametrize("size", [40, 99, 299, 700])
@pytest.mark.parametrize("disc", [Disc(260, 190.5, 230), None])
def test_output_pixels_map_back_to_their_place_in_the_frame(disc, size):
    y, x = np.indices((400, 500))
    field = disc_mask(y.shape, disc) if disc else (x > 40) & (y < 350)
    spot = 255 * np.exp(-((y - 151) ** 2 + (x - 302) ** 2) / 400)
    prepared = Prepared(spot.round().astype(np.uint8), field, disc)
    square = extrapolate(prepared, size).astype(float)
    for axis, place in ((0, 151), (1, 302)):
        centre = np.average(np.arange(size), weights=square.sum(axis=1 - axis))
        assert extent_of(prepared).to_frame(axis, centre, size) == pytest.approx(place, abs=0.3)


def test_a_quarter_turn_is_numpys():
    disc = Disc(120, 100, 110)
    prepared = prepare_frame(cle_sequence(0, 1, shape=(200, 260), disc=disc).frames[0], "cle")
    turned = np.rot90(extrapolate(prepared, 120)).astype(int)
    assert np.abs(extrapolate(prepared, 120, 90) - turned).max() <= 2
    assert np.mean(field_at(prepared, 120, 90) != np.rot90(field_at(prepared, 120))) < 0.005


@pytest.mark.parametrize("size", [64, 150, 288])
def test_shrinking_does_not_alias(size):
    stripes = np.tile(np.uint8([0, 200]), (576, 288))
    disc = Disc(287.5, 287.5, 285)
    square = extrapolate(Prepared(stripes, disc_mask(stripes.shape, disc), disc), size)
    assert square.std() < 20  # point sampling gives 58


@pytest.mark.parametrize("angle", [0, 37])
def test_the_outside_is_filled_from_the_inside_whatever_the_fields_shape(angle):
    y, x = np.indices((300, 400))
    clipped = Disc(230, 140, 170)
    fields = [
        (disc_mask(y.shape, clipped) & (y > 20), clipped),
        ((x > 50) & (y < 200), None),
        (nbi_frame(shape=(300, 400)).labels > 0, None),
    ]
    for field, disc in fields:
        image = np.where(field[..., None], np.uint8([200, 120, 90]), np.uint8(255))
        square = extrapolate(Prepared(image, field, disc), 128, angle)
        assert np.abs(square - np.array([200, 120, 90])).max() <= 2


def test_the_field_at_output_size_is_the_inscribed_circle():
    prepared = prepare_frame(cle_sequence(0, 1, shape=(200, 200)).frames[0], "cle")
    assert field_at(prepared, 101).mean() == pytest.approx(np.pi / 4, abs=0.01)
