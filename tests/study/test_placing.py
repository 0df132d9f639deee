from itertools import combinations

import numpy as np
import pytest
from skimage.measure import points_in_poly

from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.consensus import overlap
from napari_endoscc.study.placing import Ground


def clear_ground():
    return Ground(np.zeros((600, 800), bool), np.zeros((600, 800), bool))


def test_a_rectangle_takes_as_many_patches_as_fit():
    ground = clear_ground()
    assert len(ground.fill([(13, 27), (13, 440), (330, 440), (330, 27)], 100, [])) == 4 * 3
    assert ground.fill([(0, 0), (0, 500), (90, 500)], 100, []) == []
    assert ground.fill([(-50, -50), (-50, 900), (900, 900), (900, -50)], 700, []) == []


@pytest.mark.parametrize("seed", range(5))
def test_filled_patches_lie_inside_the_outline_and_have_no_faults(seed):
    rng, ground, taken = np.random.default_rng(seed), clear_ground(), Box(350, 250, 60)
    ground.outside[:, 600:] = ground.glare[150:190, 300:340] = True
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    outline = (300, 400) + rng.uniform(200, 380, (9, 1)) * np.c_[np.sin(angles), np.cos(angles)]
    boxes = ground.fill(outline.tolist(), 60, [taken])
    assert len(boxes) > 15
    corners = [
        (box.y + down, box.x + across) for box in boxes for down in (2, 57) for across in (2, 57)
    ]
    assert points_in_poly(corners, outline).all()
    assert all(box.fits((600, 800)) and not ground.faults(box) for box in boxes)
    assert not any(overlap(*pair) for pair in combinations([taken, *boxes], 2))
