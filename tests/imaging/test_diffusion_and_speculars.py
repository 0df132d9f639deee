import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2hsv
from texture_references import numpy_diffusion

from napari_endoscc.imaging.diffusion import diffuse
from napari_endoscc.imaging.speculars import specular_mask


def read(path):
    return np.asarray(Image.open(path).convert("RGB"))


@pytest.mark.parametrize("shape", [(1, 1), (2, 9, 3), (40, 1), (101, 98, 3), (600, 500, 3)])
@pytest.mark.parametrize("steps", [0, 1, 8])
def test_diffusion_is_the_rounded_numpy_result(shape, steps):
    image = np.random.default_rng(steps).integers(0, 256, shape, dtype=np.uint8)
    result = diffuse(image, steps)
    assert result.dtype == np.uint8
    assert np.abs(result - numpy_diffusion(image, steps)).max() <= 0.501


def test_diffusion_smooths_noise_and_keeps_an_edge():
    step = np.where(np.arange(64) < 32, 40, 220)
    noisy = (step + np.random.default_rng(0).normal(0, 5, (64, 64))).astype(np.uint8)
    smooth = diffuse(noisy).astype(float)
    assert smooth[:, :28].std() < 1.5
    assert (smooth[:, 32] - smooth[:, 31]).mean() > 165


def test_specular_mask_follows_its_definition_across_bands():
    random = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(random.normal(size=(640, 400)), 6)[..., None]
    image = np.clip(170 + 900 * blobs + random.normal(0, 12, (640, 400, 3)), 0, 255).astype("u1")
    low, high = image.min(axis=2).astype(int), image.max(axis=2).astype(int)
    tophat = ndimage.white_tophat(low, 21, mode="nearest")
    expected = (100 * (high - low) < 35 * high) & (high > 0.75 * 255) & (tophat >= 40)
    assert 0.01 < expected.mean() < 0.5
    np.testing.assert_array_equal(specular_mask(image), expected)


def test_grey_images_have_no_speculars():
    assert not specular_mask(np.eye(50, dtype=np.uint8) * 255).any()


def test_leukoplakia_is_spared(real_data):
    shares = [specular_mask(read(p)).mean() for p in real_data.glob("nbi-laryngeal/*/Le/*.png")]
    assert len(shares) == 330
    assert np.mean(shares) < 0.01


def test_white_light_glints_are_caught(real_data):
    caught = []
    for path in sorted(real_data.glob("larynx-white-light/frames/*"))[::4]:
        image = read(path)
        hsv = rgb2hsv(image)
        caught += specular_mask(image)[(hsv[..., 1] < 0.1) & (hsv[..., 2] > 0.95)].tolist()
    assert len(caught) > 100
    assert np.mean(caught) > 0.85
