import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from precision import force_dtype

from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.features.backbone import Backbone
from napari_endoscc.features.device import compute_dtype
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.imaging.prepare import prepare_patch
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.classifiers.base import softmax
from napari_endoscc.methods.confidence import Status
from napari_endoscc.methods.embedding import Embedding
from napari_endoscc.methods.model_file import load_model, save_model
from napari_endoscc.progress import Progress
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.samples.writers import write_cle_samples
from napari_endoscc.study.classes import CLE_CLASSES, NBI_CLASSES
from napari_endoscc.study.examples import Example
from napari_endoscc.study.sources import load_examples


@pytest.fixture(scope="module")
def patches(nbi_manifest):
    return load_examples(nbi_manifest)


@pytest.fixture(scope="module")
def patch_model(patches):
    return Embedding().fit(patches, Progress())


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cle")
    return load_examples(write_cle_samples(folder, patients=4, frames=3, artefact_share=0))


@pytest.fixture(scope="module")
def frame_model(frames):
    return Embedding().fit(frames, Progress())


@pytest.fixture(scope="module")
def laryngeal(real_data):
    """A model of two folds, and the third."""
    examples = load_examples(real_data / "nbi-laryngeal")
    last = examples.groups == max(examples.groups)
    model = Embedding().fit(examples.subset(np.flatnonzero(~last)), Progress())
    return model, examples.subset(np.flatnonzero(last))


@pytest.fixture
def described(monkeypatch):
    """The number of images in each batch that reaches the network."""
    counts, taps = [], Backbone._taps
    monkeypatch.setattr(
        Backbone, "_taps", lambda self, images: counts.append(len(images)) or taps(self, images)
    )
    return counts


def test_a_new_patients_frame_is_mapped_to_its_tissue(patch_model):
    sample = nbi_frame(9, 0)

    scores = patch_model.score_frame(sample.image)

    truth = {
        cell: sample.labels[scores.grid.box(*cell).slices] for cell in np.ndindex(scores.grid.shape)
    }
    right = [
        patch_model.card.classes[scores.cells.predicted[cell]] == NBI_CLASSES[labels[0, 0] - 1]
        for cell, labels in truth.items()
        if labels.min() == labels.max() > 0
    ]
    assert len(right) > 20
    assert np.mean(right) > 0.9
    np.testing.assert_allclose(softmax(scores.activation.logits), scores.cells.probabilities)


@pytest.mark.parametrize("carcinoma", [False, True])
def test_a_frames_result_is_exactly_the_mean_of_its_activation_map(frame_model, carcinoma):
    frame = cle_sequence(7, 1, shape=(288, 288), carcinoma=carcinoma).frames[0]

    scores = frame_model.score_frame(frame)

    assert frame_model.card.classes[scores.frame.predicted] == CLE_CLASSES[carcinoma]
    assert np.isnan(scores.activation.logits[0, 0]).all()
    mean = np.nanmean(scores.activation.logits, axis=(0, 1))
    np.testing.assert_allclose(softmax(mean), scores.frame.probabilities, atol=1e-4)


def test_examples_score_as_their_frames_do(frame_model, frames):
    scores = frame_model.score_examples(frames.subset([5, 0]), Progress())

    for row, probabilities in zip((frames[5], frames[0]), scores.probabilities, strict=True):
        alone = frame_model.score_image(read_frame(row.path, row.frame))
        np.testing.assert_allclose(probabilities, alone.probabilities, atol=1e-4)


def test_held_out_predictions_need_known_patients(patches, patch_model):
    unknown = replace(patches, rows=tuple(replace(row, patient=None) for row in patches))

    assert len(patch_model.held_out.labels) == len(patches)
    assert len(set(patch_model.held_out.groups)) == 4
    assert Embedding().fit(unknown, Progress()).held_out is None


def test_twenty_clicks_on_one_patient_give_a_usable_map(patches):
    clicks = patches.subset(range(20))
    notes = []

    model = Embedding().fit(clicks, Progress(on_note=notes.append))

    assert len(clicks.patients) == 1
    assert model.held_out is None
    assert "Too few patients" in notes[0]
    cells = model.score_frame(nbi_frame(0, 3).image).cells
    status = cells.status(0.9)[cells.assessable]
    assert np.mean(status == Status.ACCEPTED) > 0.25
    assert np.mean(status == Status.UNFAMILIAR) < 0.25


def test_one_patch_of_each_class_trains_but_is_unsure(patches):
    two = patches.subset([0, np.argmax(patches.labels != patches.labels[0])])

    scores = Embedding().fit(two, Progress()).score_examples(two, Progress())

    assert scores.predicted.tolist() == [0, 1]
    assert (scores.status(0.9) == Status.UNSURE).all()


def test_a_refit_describes_only_the_new_patch_and_a_redraw_nothing(patches, patch_model, described):
    frame = read_frame(patches[0].path, 0)
    patch_model.score_frame(frame)
    described.clear()
    clicked = replace(patches[0], box=Box(201, 203))

    Embedding().fit(replace(patches, rows=(*patches.rows, clicked)), Progress()).score_frame(frame)

    assert described == [3]  # the patch and its two altered copies


def test_leaving_a_patient_out_describes_no_frame_again(frames, frame_model, described):
    left_out = frames.groups == frames.groups[0]

    model = Embedding().fit(frames.subset(np.flatnonzero(~left_out)), Progress())
    model.score_examples(frames.subset(np.flatnonzero(left_out)), Progress())

    assert described == []


def test_labelled_frames_count_beside_labelled_patches(patches):
    whole = Example(patches[0].path, "other", patient="new")
    mixed = replace(patches, rows=(*patches.rows, whole), classes=(*patches.classes, "other"))

    model = Embedding().fit(mixed, Progress())

    assert model.card.patch_size == 100
    assert model.score_frame(read_frame(whole.path, 0)).cells.probabilities.shape[-1] == 5


def test_a_class_with_nothing_assessable_is_named(patches, tmp_path):
    Image.new("RGB", (300, 300)).save(tmp_path / "black.png")
    black = Example(tmp_path / "black.png", "dark", box=Box(0, 0), patient="new")
    examples = replace(patches, rows=(*patches.rows, black), classes=(*patches.classes, "dark"))

    with pytest.raises(EndosccError, match="No example of 'dark' can be assessed"):
        Embedding().fit(examples, Progress())


@pytest.mark.parametrize("shape", [(300, 300), (100, 100), (40, 500), (1, 1)])
def test_black_images_of_any_size_are_not_assessable(patch_model, frame_model, shape):
    for model in patch_model, frame_model:
        assert not model.score_image(np.zeros((*shape, 3), np.uint8)).assessable


def test_a_model_survives_its_file_and_a_trip_to_a_worker(patches, patch_model, tmp_path):
    save_model(patch_model, tmp_path / "a.endoscc-model")
    some = patches.subset(range(8))
    expected = patch_model.score_examples(some, Progress())

    for copy in load_model(tmp_path / "a.endoscc-model"), pickle.loads(pickle.dumps(patch_model)):
        scores = copy.score_examples(some, Progress())
        np.testing.assert_allclose(scores.probabilities, expected.probabilities, atol=1e-5)
        assert (scores.familiar == expected.familiar).all()


def test_a_cancelled_fit_stops(patches):
    progress = Progress(lambda update: progress.cancel())

    with pytest.raises(Cancelled):
        Embedding().fit(patches, progress)


def test_without_weights_it_says_how_to_supply_them(patches, monkeypatch, tmp_path):
    monkeypatch.setenv("ENDOSCC_WEIGHTS", str(tmp_path))

    with pytest.raises(EndosccError, match=r"download https://.*efficientnet_b0.*ENDOSCC_WEIGHTS"):
        Embedding().fit(patches, Progress())


def test_importing_loads_no_network_library():
    modules = ", ".join(
        f"napari_endoscc.methods.{name}"
        for name in ("embedding", "explanations", "superpixels", "suggestions")
    )
    code = f"import sys, {modules}; sys.exit(bool({{'torch', 'sklearn'}} & set(sys.modules)))"

    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_real_patches_of_new_patients_in_either_precision(laryngeal, monkeypatch):
    model, test = laryngeal
    # Emulated bfloat16 takes a quarter of a second for each patch.
    step = 1 if compute_dtype(torch.device("cpu")) == torch.bfloat16 else 11
    results, sample = [], test.subset(range(0, len(test), step))
    for dtype, cases in (torch.float32, test), (torch.bfloat16, sample):
        force_dtype(monkeypatch, dtype)
        results.append(model.score_examples(cases, Progress()))
        assert np.mean(results[-1].predicted == cases.labels) >= 0.965
        assert results[-1].familiar.mean() >= 0.95
    assert np.mean(results[0].predicted[::step] == results[1].predicted) >= 0.99


def test_other_endoscopes_and_things_that_are_not_tissue_are_refused(laryngeal, real_data):
    model, test = laryngeal
    colours = [read_frame(row.path, 0).mean(axis=(0, 1)) for row in test.rows[::20]]
    random = np.random.default_rng(0)
    for spread in 0, 4, 40:
        images = [np.clip(random.normal(c, spread, (100, 100, 3)), 0, 255) for c in colours]
        patches = [prepare_patch(image.astype(np.uint8), "nbi") for image in images]
        assert not (model.score_prepared_patches(patches).status(0.9) == Status.ACCEPTED).any()
    for folder, step in ("nbi-contact/images", 150), ("larynx-white-light/frames", 16):
        paths = sorted((real_data / folder).iterdir())[::step]
        status = [model.score_frame(read_frame(p, 0)).cells.status(0.9).ravel() for p in paths]
        assert np.mean(np.concatenate(status) == Status.ACCEPTED) <= 0.1
