from pathlib import Path

import numpy as np
import pytest
import torch
from precision import force_dtype

from napari_endoscc.features.backbone import WEIGHTS, Backbone
from napari_endoscc.features.embedding import APPEARANCE, LENGTH, MAPS, Embedder
from napari_endoscc.features.weights import load_weights
from napari_endoscc.imaging.prepare import Prepared, prepare_frame
from napari_endoscc.progress import Progress
from napari_endoscc.samples.nbi import nbi_frame


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setenv("ENDOSCC_BF16", "0")


@pytest.fixture(scope="module")
def frame():
    return prepare_frame(nbi_frame(0, 0, shape=(320, 400)).image, "nbi")


@pytest.mark.parametrize("fused", [True, False])
def test_the_backbone_computes_what_timm_does(frame, fused, monkeypatch):
    import timm

    if not fused:  # as on a GPU or an ARM processor
        monkeypatch.setattr("napari_endoscc.features.backbone.can_fuse", lambda _: False)
    network = timm.create_model(WEIGHTS).eval()
    network.load_state_dict(load_weights(WEIGHTS, Progress()))
    blocks, taps = [block for stage in network.blocks for block in stage], []
    for block in blocks[:5]:
        block.register_forward_hook(lambda _, given, result: taps.append(result.mean((2, 3))))
    for block in blocks[5], blocks[11]:
        block.se.register_forward_pre_hook(lambda _, given: taps.append(given[0].mean((2, 3))))
    images = np.stack([frame.image[100:164, 100:164], frame.image[150:214, 200:264]])
    config = network.pretrained_cfg
    with torch.no_grad():
        standard = (images / 255 - config["mean"]) / config["std"]
        network(torch.from_numpy(standard).float().permute(0, 3, 1, 2))

    backbone = Backbone(network.state_dict(), Path(), torch.device("cpu"), torch.float32)
    ours = backbone.means(images.astype(np.float64))

    assert ours.shape == (2, LENGTH)
    assert sum(tap.shape[1] for tap in taps[:6]) == APPEARANCE.stop
    np.testing.assert_allclose(ours, torch.cat(taps, dim=1), atol=2e-3)


@pytest.mark.parametrize("size", [100, 64, 150])
def test_a_window_is_described_as_its_cut_out(frame, size):
    windows = Embedder("cpu").windows(frame, size)
    cells = list(np.ndindex(windows.grid.shape))[::3]

    descriptors, assessable = Embedder("cpu").patches(
        [frame.crop(windows.grid.box(*cell)) for cell in cells]
    )

    assert assessable.any()
    assert assessable.tolist() == [windows.assessable[cell] for cell in cells]
    mapped = np.array([windows.features[cell] for cell in cells])
    np.testing.assert_allclose(mapped[assessable], descriptors[assessable], atol=5e-3)


def test_nothing_outside_the_field_reaches_a_descriptor(frame):
    field = frame.field.copy()
    field[:, :130] = False
    written_on = np.where(field[..., None], frame.image, 255).astype(np.uint8)
    plain, marked = Prepared(frame.image, field), Prepared(written_on, field)
    embedder = Embedder("cpu")

    for describe in embedder.cells, lambda prepared: embedder.windows(prepared, 100):
        assert describe(plain).assessable.any()
        np.testing.assert_allclose(describe(plain).features, describe(marked).features, atol=1e-4)
    assert not embedder.windows(plain, 100).assessable[:, :2].any()


def test_windows_of_glare_are_not_assessable():
    image = np.full((100, 300, 3), (150, 90, 80), np.uint8)
    image[np.arange(100) % 16 < 12, 150:] = 255

    windows = Embedder("cpu").windows(Prepared(image, np.ones((100, 300), bool)), 100)

    assert windows.assessable[0].tolist() == [True, True, True, False, False]


def test_cells_lie_on_the_pixels_that_they_describe():
    plain = np.full((448, 672), 100, np.uint8)
    spotted = plain.copy()
    spotted[112:144, 456:504] = 130
    before, after = (
        Embedder("cpu").cells(Prepared(image, np.ones(image.shape, bool)))
        for image in (plain, spotted)
    )

    change = np.square(after.features - before.features)[..., :144].sum(axis=-1)
    change = np.maximum(change - change.max() / 4, 0)

    centre = [np.average(after.grid.centres(a), weights=change.sum(axis=1 - a)) for a in (0, 1)]
    assert centre == pytest.approx([127.5, 479.5], abs=8)


def test_a_blank_frame_has_no_rim():
    blank = Prepared(np.full((300, 300), 120, np.uint8), np.ones((300, 300), bool))

    assert np.ptp(Embedder("cpu").cells(blank).features, axis=(0, 1)).max() < 0.01


def test_the_cache_follows_pixels_field_size_and_precision(frame, monkeypatch):
    MAPS.clear()
    embedder = Embedder("cpu")
    first = embedder.windows(frame, 150)
    changed, narrowed = frame.image.copy(), frame.field.copy()
    changed[160, 200] ^= 1
    narrowed[160, 200] = False

    assert embedder.windows(Prepared(frame.image.copy(), frame.field.copy()), 150) is first
    assert embedder.windows(Prepared(changed, frame.field), 150) is not first
    assert embedder.windows(Prepared(frame.image, narrowed), 150) is not first
    assert embedder.windows(frame, 200) is not first
    force_dtype(monkeypatch, torch.bfloat16)
    assert embedder.windows(frame, 150) is not first
