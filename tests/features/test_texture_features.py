import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates
from skimage.measure import shannon_entropy
from texture_references import skimage_glcm, skimage_lbp_codes

from napari_endoscc.features.glcm import glcm_features
from napari_endoscc.features.lbp import lbp_counts, lbp_features
from napari_endoscc.features.statistics import intensity_counts, statistics
from napari_endoscc.features.texture import texture_windows
from napari_endoscc.features.windows import half_overlapping, whole_image
from napari_endoscc.imaging.diffusion import diffuse
from napari_endoscc.imaging.prepare import Prepared


def noise(shape, seed=0, levels=256):
    return np.random.default_rng(seed).integers(0, levels, shape, dtype=np.uint8)


def of_patch(describe, plane, usable=None):
    usable = np.ones(plane.shape, bool) if usable is None else usable
    return describe(plane[None].copy(), usable, whole_image(plane.shape)).ravel()


def stats(planes, usable, grid):
    return statistics(intensity_counts(planes, usable, grid))


def ties(plane, radius):
    """Pixels with an interpolated neighbour so near their own value that rounding decides."""
    y, x = np.indices(plane.shape)
    tied = np.zeros(plane.shape, bool)
    for step in np.flatnonzero(np.arange(8 * radius) % (2 * radius)):
        angle = 2 * np.pi * step / (8 * radius)
        place = y + radius * np.sin(angle), x + radius * np.cos(angle)
        tied |= np.abs(map_coordinates(plane.astype(float), place, order=1) - plane) < 0.01
    return tied


def assert_lbp_matches_skimage(plane):
    ours = np.split(of_patch(lbp_counts, plane), [10, 28])
    for radius, counts, codes in zip((1, 2, 3), ours, skimage_lbp_codes(plane), strict=True):
        certain = ~ties(plane, radius)[3:-3, 3:-3]
        expected = np.bincount(codes[3:-3, 3:-3][certain].astype(int), minlength=len(counts))
        assert certain.mean() > 0.3
        assert counts.sum() == certain.size
        assert (counts >= expected).all()  # so only the tied pixels can be counted differently


@pytest.mark.parametrize("shape", [(101, 101), (98, 102), (9, 230), (57, 56)])
def test_lbp_matches_skimage(shape):
    assert_lbp_matches_skimage(noise(shape))
    assert_lbp_matches_skimage(diffuse(noise(shape, 1), 20))


def test_lbp_matches_skimage_on_real_patches(real_data):
    for path in sorted(real_data.glob("nbi-laryngeal/FOLD 1/IPCL/*.png"))[::20]:
        assert_lbp_matches_skimage(np.asarray(Image.open(path))[..., 1])


@pytest.mark.parametrize("level", [0, 1, 77, 255])
def test_a_tie_counts_as_brighter(level):
    features = of_patch(lbp_features, np.full((20, 20), level, np.uint8))
    assert np.flatnonzero(features).tolist() == [8, 10 + 16, 28 + 24]


@pytest.mark.parametrize("seed", range(5))
def test_lbp_is_normalised_and_unchanged_by_turning_or_brightening(seed):
    plane = noise((60, 75), seed, levels=6)
    features = of_patch(lbp_features, plane)
    np.testing.assert_allclose([np.linalg.norm(h) for h in np.split(features, [10, 28])], 1, 1e-6)
    np.testing.assert_array_equal(of_patch(lbp_features, np.rot90(plane) + 200), features)


@pytest.mark.parametrize("plane", [noise((40, 57)), noise((101, 101), 1, 9), noise((8, 8), 0, 1)])
def test_glcm_matches_skimage(plane):
    ours = of_patch(glcm_features, plane).reshape(12, 4)
    np.testing.assert_allclose(ours, skimage_glcm(plane), rtol=1e-5, atol=1e-7)


def test_statistics_match_numpy_and_skimage():
    plane, usable = noise((90, 101), levels=180), noise((90, 101), 1) > 60
    values = plane[usable]
    expected = values.mean(), values.var(), shannon_entropy(values)
    np.testing.assert_allclose(of_patch(stats, plane, usable), expected, rtol=1e-5)


@pytest.mark.parametrize("describe", [lbp_features, glcm_features, stats])
def test_masked_pixels_count_in_no_feature(describe):
    plane, usable = noise((80, 80)), np.ones((80, 80), bool)
    usable[20:45, 30:50] = False
    painted = np.where(usable, plane, 255)
    masked = of_patch(describe, plane, usable)
    np.testing.assert_array_equal(of_patch(describe, painted, usable), masked)
    assert not np.array_equal(of_patch(describe, plane), masked)


@pytest.mark.parametrize("describe", [lbp_features, glcm_features, stats])
def test_a_window_of_a_frame_equals_the_same_pixels_alone(describe):
    plane = noise((476, 520))
    grid = half_overlapping(plane.shape, 100)
    dense = describe(plane[None], np.ones(plane.shape, bool), grid)
    for cell in [(0, 0), (3, 4), (4, 2), (7, 8)]:
        patch = plane[grid.slices(*cell)]
        np.testing.assert_allclose(dense[cell], of_patch(describe, patch), rtol=1e-6)


@pytest.mark.parametrize(("descriptor", "length"), [("lbp", 171), ("glcm", 153)])
def test_windows_mostly_outside_the_field_are_not_assessable(descriptor, length):
    field = np.zeros((100, 300), bool)
    field[:, :160] = True
    frame = Prepared(noise((100, 300, 3), levels=150), field)
    windows = texture_windows(frame, half_overlapping(field.shape, 100), descriptor)
    assert windows.features.shape == (1, 5, length)
    assert windows.assessable.tolist() == [[True, True, True, False, False]]


def test_two_jobs_at_once_finish_under_the_workqueue_layer():
    script = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from napari_endoscc.features.texture import texture_windows
from napari_endoscc.features.windows import half_overlapping
from napari_endoscc.imaging.prepare import Prepared
image = np.random.default_rng(0).integers(0, 256, (600, 800, 3), dtype=np.uint8)
frame, grid = Prepared(image, np.ones((600, 800), bool)), half_overlapping((600, 800), 100)
results = list(ThreadPoolExecutor(2).map(lambda _: texture_windows(frame, grid), range(8)))
assert all(np.array_equal(r.features, results[0].features) for r in results)
"""
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
