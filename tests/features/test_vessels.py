import cv2
import numpy as np
import pytest

from napari_endoscc.features.vessels import vessel_features, vessel_mask
from napari_endoscc.features.windows import whole_image


def shape_of(mask):
    return vessel_features(mask, np.ones_like(mask), whole_image(mask.shape)).ravel()


def test_a_dark_line_is_a_vessel_and_flat_tissue_is_not():
    line = cv2.line(np.zeros((100, 100), np.uint8), (10, 20), (90, 70), 1, 2).astype(bool)
    image = cv2.GaussianBlur(np.where(line, 90, 160).astype(np.uint8), (0, 0), 1)
    found = vessel_mask(np.dstack([image] * 3))
    assert found[line].mean() > 0.9
    assert not found[cv2.dilate(line.view(np.uint8), np.ones((9, 9))) == 0].any()
    assert not vessel_mask(np.full((100, 100, 3), 160, np.uint8)).any()


def test_a_straight_bar_has_its_width_and_no_tortuosity():
    bar = np.zeros((100, 100), bool)
    bar[48:51] = True
    assert shape_of(bar) == pytest.approx([1, 3, 0.03], rel=0.04)


def test_a_half_circle_is_half_pi_times_its_chord():
    arc = cv2.ellipse(np.zeros((100, 100), np.uint8), (50, 30), (40, 40), 0, 0, 180, 1, 3)
    assert shape_of(arc.astype(bool))[0] == pytest.approx(np.pi / 2, rel=0.08)


@pytest.mark.parametrize("seed", range(10))
def test_any_mask_has_finite_features(seed):
    random = np.random.default_rng(seed)
    features = shape_of(random.random((60, 60)) < seed / 10)
    assert np.isfinite(features).all()
    assert features[0] >= 1 - 1e-6
