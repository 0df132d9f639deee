"""The networks' layers, views and schedules, against independent answers."""

import numpy as np
import pytest
import timm
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_endoscc.features.weights import load_weights
from napari_endoscc.imaging.field import disc_mask
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.methods.inception_cam import CELL_CENTRES, FRAME_SIDE
from napari_endoscc.methods.networks.inception import WEIGHTS, InceptionNet
from napari_endoscc.methods.networks.layers import Convolution, frozen, max_pool
from napari_endoscc.methods.networks.patch_net import PatchNet
from napari_endoscc.methods.networks.schedule import capped, validation_rows
from napari_endoscc.methods.networks.stream import _turned
from napari_endoscc.methods.networks.views import grid_views, patch_view, whole_view
from napari_endoscc.progress import Progress

CPU = torch.device("cpu")
DISC = Disc(330, 250, 200)


def noise(*shape, dtype=torch.float32):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(dtype)


def spot_at(y, x, shape=(500, 640)):
    rows, columns = np.indices(shape)
    image = 255 * np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 50)
    return Prepared(image.astype(np.uint8), disc_mask(shape, DISC), DISC)


def centre_of_mass(image):
    return [np.average(axis, weights=image) for axis in np.indices(image.shape)]


def test_the_patch_network_has_the_papers_parameter_count():
    assert sum(p.numel() for p in PatchNet(1, 2, quick=False).parameters()) == 252_994


@pytest.mark.parametrize("channels", [1, 3])
@torch.no_grad()
def test_the_stem_equals_timms_inception(channels):
    with torch.device("meta"):
        reference = timm.create_model("inception_v3").eval()
    reference.load_state_dict(load_weights(WEIGHTS, Progress()), strict=False, assign=True)
    up_to_6b = torch.nn.Sequential(*list(reference.children())[:12])
    assert up_to_6b[-1] is reference.Mixed_6b
    network = InceptionNet(channels, 2)
    network.initialise(0, Progress())
    image = 2 * noise(1, channels, 139, 139) - 1
    expected = up_to_6b(image.expand(1, 3, -1, -1))
    torch.testing.assert_close(network.stem(image), expected, atol=1e-4, rtol=1e-4)
    fast = frozen(network, CPU).stem(image)
    assert (fast - expected).norm() < 0.05 * expected.norm()


@pytest.mark.parametrize("bf16", ["0", "1"])
def test_the_fast_patch_network_equals_the_plain_one(monkeypatch, bf16):
    network = PatchNet(1, 3, quick=True)
    network.initialise(0, Progress())
    inputs = (255 * noise(4, 80, 80, 1)).byte(), torch.ones(4, 1, 1)
    monkeypatch.setenv("ENDOSCC_BF16", "0")
    expected = network(*inputs).logits.detach()
    monkeypatch.setenv("ENDOSCC_BF16", bf16)
    error = (frozen(network, CPU)(*inputs).logits - expected).norm() / expected.norm()
    assert error < (0.05 if bf16 == "1" else 1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("stride", [2, 3])
def test_pooling_on_bits_equals_pooling_on_values(dtype, stride):
    values = (noise(2, 5, 22, 17, dtype=dtype) - 0.8).relu()
    assert torch.equal(max_pool(values, stride), torch.nn.functional.max_pool2d(values, 3, stride))


def test_each_cell_looks_at_the_pixels_around_its_centre(monkeypatch):
    """With even weights and averages for maxima, a cell's gradient is symmetric about it."""
    functional = torch.nn.functional
    monkeypatch.setattr(functional, "max_pool2d", functional.avg_pool2d)
    stem = InceptionNet(1, 2).stem.requires_grad_(False)
    for layer in stem.modules():
        if isinstance(layer, Convolution):
            layer.weight.fill_(1 / layer.weight[0].numel())
            layer.bias.zero_()
    image = torch.ones(1, 1, FRAME_SIDE, FRAME_SIDE, requires_grad=True)
    cells = stem(image)
    cells[0, :, 7, 9].sum().backward()
    assert cells.shape[2:] == (len(CELL_CENTRES),) * 2
    expected = [CELL_CENTRES[7], CELL_CENTRES[9]]
    assert centre_of_mass(image.grad[0, 0].numpy()) == pytest.approx(expected, abs=0.1)


def test_a_spot_at_a_cells_centre_in_the_frame_reaches_that_cells_pixel():
    grid = whole_view(spot_at(0, 0), FRAME_SIDE, CELL_CENTRES, 0).grid
    frame = spot_at(grid.centres(0)[5], grid.centres(1)[9])
    views = whole_view(frame, FRAME_SIDE, CELL_CENTRES, 0)
    expected = [CELL_CENTRES[5], CELL_CENTRES[9]]
    assert centre_of_mass(views.images[0, ..., 0]) == pytest.approx(expected, abs=0.1)
    distance = np.hypot(grid.centres(0)[:, None] - DISC.y, grid.centres(1) - DISC.x)
    assert np.array_equal(views.assessable, distance <= DISC.radius)


def test_a_disc_gives_21_patches_that_know_their_place():
    grid = grid_views(spot_at(0, 0), 288, 80, corners=False).grid
    views = grid_views(spot_at(grid.centres(0)[1], grid.centres(1)[3]), 288, 80, corners=False)
    assert views.images.shape == (21, 80, 80, 1)
    assert grid.step[0] == pytest.approx(40 * 2 * DISC.radius / 288)
    patch = views.images[np.argwhere(views.assessable).tolist().index([1, 3]), ..., 0]
    assert centre_of_mass(patch) == pytest.approx([39.5, 39.5], abs=0.1)


@pytest.mark.parametrize("scale", [None, 0.5, 1.5])
def test_a_patch_stays_centred_at_any_scale(scale):
    patch = Prepared(spot_at(49.5, 49.5, (100, 100)).image, np.ones((100, 100), dtype=bool))
    image = patch_view(patch, 80, scale).images[0, ..., 0]
    assert centre_of_mass(image) == pytest.approx([39.5, 39.5], abs=0.6)


def test_the_mask_turns_with_its_image():
    rng, mask = np.random.default_rng(0), np.arange(9).reshape(3, 3)
    turned = [_turned(mask[..., None], mask, rng) for _ in range(80)]
    assert all(np.array_equal(image[..., 0], mask) for image, mask in turned)
    assert len({mask.tobytes() for _, mask in turned}) == 8


tables = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=1, max_size=60).map(
    lambda rows: [np.unique(column, return_inverse=True)[1] for column in zip(*rows, strict=True)]
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(tables, st.integers(1, 4))
def test_caps_and_validation_patients(table, cap):
    labels, groups = table
    rng = np.random.default_rng(0)
    rows = capped(labels, groups, np.full(len(labels), 3), 3 * cap, rng)
    cells = labels * 10 + groups
    assert len(set(rows)) == len(rows)
    assert np.array_equal(np.bincount(cells[rows]), np.minimum(np.bincount(cells), cap))

    aside = validation_rows(labels, groups, rng)
    assert not set(groups[aside]) & set(groups[~aside])
    assert set(labels[~aside]) == set(labels)
    assert not aside.any() or set(labels[aside]) == set(labels)


@pytest.mark.parametrize(
    ("classes_of_patients", "expected"),
    [
        (["01"] * 6, 2),
        (["01"] * 5, 1),
        (["0", "0", "1", "1", "1"], 2),
        (["0", "1", "2"] * 3, 3),
        (["0"] + ["1"] * 8, 0),
        (["01"], 0),
    ],
)
def test_the_number_of_validation_patients(classes_of_patients, expected):
    rows = [(int(c), patient) for patient, text in enumerate(classes_of_patients) for c in text]
    labels, groups = np.transpose(rows)
    assert len(set(groups[validation_rows(labels, groups, np.random.default_rng(0))])) == expected
