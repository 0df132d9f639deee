import numpy as np
import pytest
from skimage.exposure import rescale_intensity

from napari_endoscc.imaging.intensity import compress, percentiles
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.samples.cle import cle_sequence


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16])
def test_percentiles_equal_numpys(dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    for _ in range(40):
        shape = rng.integers(1, 40, 2)
        grey = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        field = rng.random(shape) < rng.random()
        field[0, 0] = True
        percents = [0, 0.5, 50, 99.5, 100]
        found = percentiles(grey, field, percents)
        assert found == pytest.approx(np.percentile(grey[field].astype(float), percents))
        assert found[2] == np.median(grey[field].astype(float))


def test_compression_stretches_the_fields_percentiles_and_blanks_the_rest():
    frame = cle_sequence(0, 1, shape=(200, 260), overlays=True).frames[0]
    original, prepared = frame.copy(), prepare_frame(frame, "cle")
    inside = frame[prepared.field].astype(float)
    expected = rescale_intensity(inside, tuple(np.percentile(inside, [0.5, 99.5])), (0, 255))
    assert np.abs(prepared.image[prepared.field] - expected).max() <= 0.501
    assert not prepared.image[~prepared.field].any()
    assert np.array_equal(frame, original)


def test_a_flat_field_compresses_to_black():
    assert not compress(np.full((9, 9), 700, np.uint16), np.ones((9, 9), bool)).any()
