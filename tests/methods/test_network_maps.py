"""What a trained `ppf` or `inception-cam` makes of frames and patches."""

import cv2
import numpy as np
import pytest
import tifffile
from media_writers import write_mkt

from napari_endoscc.imaging.field import disc_mask
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.confidence import Status
from napari_endoscc.methods.model_file import load_model, save_model
from napari_endoscc.methods.networks.scoring import read
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.progress import Progress
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.samples.writers import write_cle_samples, write_nbi_samples
from napari_endoscc.study.examples import Example, Examples
from napari_endoscc.study.sources import load_examples

METHODS = ("ppf:epochs=4", "inception-cam:epochs=3")


@pytest.fixture(scope="module")
def cle_examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cle")
    return load_examples(write_cle_samples(folder, patients=5, frames=3, artefact_share=0))


@pytest.fixture(scope="module", params=METHODS)
def model(request, cle_examples):
    return parse_method(request.param).fit(cle_examples, Progress(), device="cpu")


@pytest.fixture(scope="module")
def frame():
    return cle_sequence(20, 1, carcinoma=True, shape=(288, 288)).frames[0]


@pytest.mark.parametrize("lesion", [Disc(250, 190, 85), Disc(440, 330, 85), Disc(320, 290, 70)])
def test_the_maps_peak_on_the_lesion(model, lesion):
    def offsets(grid, values):
        peak = np.unravel_index(np.nanargmax(values), values.shape)
        return np.abs([grid.centres(0)[peak[0]] - lesion.y, grid.centres(1)[peak[1]] - lesion.x])

    sequence = cle_sequence(21, 1, shape=(520, 640), disc=Disc(335, 255, 250), lesion=lesion)
    result = model.score_frame(sequence.frames[0])
    carcinoma = model.card.classes.index("carcinoma")
    logits = result.activation.logits
    evidence = logits[..., carcinoma] - logits[..., 1 - carcinoma]
    assert np.hypot(*offsets(result.activation.grid, evidence)) < lesion.radius
    # A tile of ppf's probability map is nearly as wide as the lesion's radius.
    to_centre = offsets(result.grid, result.cells.probabilities[..., carcinoma])
    assert np.hypot(*np.maximum(to_centre - result.grid.step[0] / 2, 0)) < lesion.radius


def test_new_patients_are_classified_and_familiar(model):
    for patient, label in enumerate(["healthy", "carcinoma"] * 2, start=30):
        sequence = cle_sequence(patient, 1, carcinoma=label == "carcinoma", shape=(288, 288))
        result = model.score_image(sequence.frames[0])
        assert model.card.classes[result.predicted] == label
        assert result.familiar


def test_painting_outside_the_disc_changes_nothing(model):
    sequence = cle_sequence(22, 1, shape=(288, 288))
    clean = sequence.frames[0]
    painted = np.where(disc_mask(clean.shape, sequence.disc), clean, 3000).astype(clean.dtype)
    expected = model.score_frame(clean).cells.probabilities
    assert np.array_equal(model.score_frame(painted).cells.probabilities, expected, equal_nan=True)


def test_mkt_and_tiff_give_identical_predictions(model, frame, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", frame)
    from_mkt = model.score_image(read_frame(write_mkt(tmp_path / "a.mkt", [frame]), 0))
    from_tiff = model.score_image(read_frame(tmp_path / "a.tif", 0))
    assert from_mkt.assessable
    assert np.array_equal(from_mkt.probabilities, from_tiff.probabilities)


def test_the_frames_result_follows_from_its_map(model, frame):
    result = model.score_frame(frame)
    if model.card.method == "ppf":
        expected = np.nanmean(result.cells.probabilities, axis=(0, 1))
        assert result.frame.probabilities == pytest.approx(expected)
        return
    views = model._cutter.frame(prepare_frame(frame, "cle"))
    logits = read(model._network, views.images, views.masks).logits[0]
    assert np.isnan(result.activation.logits[0, 0]).all()
    assert np.nanmean(result.activation.logits, axis=(0, 1)) == pytest.approx(logits, abs=1e-4)
    odds = np.exp(logits)
    assert result.frame.probabilities == pytest.approx(odds / odds.sum(), abs=1e-4)


def test_noise_text_and_flat_images_are_rejected(model):
    shape = (288, 288)
    text = np.full(shape, 255, np.uint8)
    for line in range(20, 288, 24):
        cv2.putText(text, "Report of 12 March, page 3", (2, line), 0, 0.6, 30, 2)
    noise = np.random.default_rng(0).integers(1, 256, shape, dtype=np.uint8)
    for image in (noise, text, np.full(shape, 128, np.uint8), np.zeros(shape, np.uint8)):
        for shown in (image, image * disc_mask(shape, Disc(143.5, 143.5, 142)), image[:100, :100]):
            assert model.score_image(shown).status(tau=0) >= Status.UNFAMILIAR


def test_validation_patients_give_held_out_predictions(model):
    held_out = model.held_out
    assert len(set(held_out.groups)) == 1
    assert sorted(held_out.labels) == [0, 0, 0, 1, 1, 1]
    assert held_out.probabilities.sum(axis=1) == pytest.approx(1)


def test_a_saved_model_needs_no_pretrained_weights(model, frame, tmp_path, monkeypatch):
    save_model(model, tmp_path / "m")
    monkeypatch.setenv("ENDOSCC_WEIGHTS", str(tmp_path / "nowhere"))
    results = [m.score_frame(frame).cells for m in (model, load_model(tmp_path / "m", "cpu"))]
    assert np.array_equal(results[0].probabilities, results[1].probabilities, equal_nan=True)
    assert np.array_equal(results[0].familiar, results[1].familiar)


def test_float32_agrees_with_mixed_precision(model, frame, tmp_path, monkeypatch):
    expected = model.score_frame(frame).cells.probabilities
    save_model(model, tmp_path / "m")
    monkeypatch.setenv("ENDOSCC_BF16", "0")
    exact = load_model(tmp_path / "m", "cpu").score_frame(frame).cells.probabilities
    assert np.nanmean(abs(exact - expected)) < 0.01


@pytest.mark.parametrize("method", ["ppf:epochs=10", "inception-cam:epochs=2"])
def test_drawn_nbi_patches_of_four_classes_give_a_map_of_windows(method, tmp_path):
    examples = load_examples(write_nbi_samples(tmp_path, patients=3, frames=1, patches=4))
    model = parse_method(method).fit(examples, Progress(), device="cpu")
    assert np.mean(model.score_examples(examples, Progress()).predicted == examples.labels) > 0.7

    image = nbi_frame(9, 0, shape=(320, 400)).image.copy()
    image[:, :110] = 0
    result = model.score_frame(image)
    assert not result.cells.assessable[:, 0].any()
    assert result.cells.assessable[2, 4]
    odds = np.exp(result.activation.logits[2, 4])
    as_patch = model.score_image(image[result.activation.grid.box(2, 4).slices]).probabilities
    assert odds / odds.sum() == pytest.approx(as_patch, abs=0.02)


@pytest.mark.parametrize("method", ["ppf:epochs=12", "inception-cam:epochs=6"])
def test_whole_nbi_frames_are_mapped_within_their_lit_area(method, tmp_path):
    def image(patient, label):
        pixels = np.pad(nbi_frame(patient, 0, shape=(320, 400)).image, [(0, 0), (150, 0), (0, 0)])
        return cv2.blur(pixels, (1, 25)) if label == "blurred" else pixels

    rows = []
    for number, label in enumerate(["plain", "blurred"] * 2):
        rows.append(Example(tmp_path / f"{number}.tif", label))
        tifffile.imwrite(rows[-1].path, image(number // 2, label))
    examples = Examples(tuple(rows), ("plain", "blurred"), "nbi")
    model = parse_method(method).fit(examples, Progress(), device="cpu")
    assert model.held_out is None
    for number, label in enumerate(examples.classes):
        result = model.score_frame(image(7, label))
        assert result.frame.predicted == number
        assert result.grid.centres(1).min() > 150
