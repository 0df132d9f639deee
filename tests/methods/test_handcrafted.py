from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from napari_endoscc import EndosccError, Progress, load_examples, load_model, save_model, train
from napari_endoscc.errors import Cancelled
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.confidence import Scores, Status
from napari_endoscc.methods.feature_cache import FEATURES
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.samples.writers import write_cle_samples


@pytest.fixture(scope="module")
def examples(nbi_manifest):
    return load_examples(nbi_manifest)


def test_the_map_finds_each_tissue_in_a_new_patient(texture_model_file):
    from napari_endoscc.study.classes import NBI_CLASSES

    model, sample = load_model(texture_model_file), nbi_frame(9, 0)
    scores = model.score_frame(sample.image)
    hits = []
    for cell in np.ndindex(scores.grid.shape):
        truth = sample.labels[scores.grid.slices(*cell)]
        if truth.min() == truth.max() > 0:
            called = model.card.classes[scores.cells.predicted[cell]]
            hits.append(called == NBI_CLASSES[truth.max() - 1])
        if not sample.field[scores.grid.slices(*cell)].any():
            assert not scores.cells.assessable[cell]
    assert len(hits) > 10
    assert np.mean(hits) > 0.85


@pytest.mark.parametrize(
    ("method", "length"),
    [
        ("texture", 171),
        ("texture:features=stat,classifier=bayes", 9),
        ("texture:features=lbp,classifier=knn", 162),
        ("texture:features=glcm,classifier=forest", 144),
        ("texture:features=glcm+stat,classifier=knn", 153),
        ("vessels:classifier=lda", 3),
    ],
)
def test_a_saved_model_gives_the_same_map(method, length, examples, tmp_path):
    model = train(examples, method=method)
    save_model(model, tmp_path / "m")
    frame = nbi_frame(9, 0, shape=(320, 400)).image
    before, after = model.score_frame(frame), load_model(tmp_path / "m").score_frame(frame)
    assert len(model.scaler.columns) == length
    assert before.cells.assessable.any()
    np.testing.assert_allclose(after.cells.probabilities, before.cells.probabilities, atol=1e-12)
    np.testing.assert_array_equal(after.cells.familiar, before.cells.familiar)


def test_the_same_seed_gives_the_same_model_whatever_is_cached(tmp_path):
    frames = load_examples(write_cle_samples(tmp_path, patients=3, frames=3))
    method = parse_method("texture:classifier=forest,max_patches=100")
    FEATURES.clear()
    first = method.fit(frames, Progress()).arrays()
    FEATURES.clear()
    method.fit(frames.subset(range(0, len(frames), 2)), Progress())
    np.testing.assert_equal(method.fit(frames, Progress()).arrays(), first)


def test_cle_frames_are_fused_from_windows(tmp_path):
    manifest = write_cle_samples(tmp_path, patients=4, frames=4, artefact_share=0)
    model = train(manifest, method="texture")
    for carcinoma in (False, True):
        frame = cle_sequence(8, 1, shape=(288, 288), carcinoma=carcinoma).frames[0]
        called = model.card.classes[int(model.score_image(frame).predicted)]
        assert (called == model.card.positive) == carcinoma
    tinted = np.dstack([frame // 2, frame, frame // 4]) * 16
    assert model.score_image(np.dstack([frame] * 3) * 16).familiar
    assert not model.score_image(tinted).familiar


def test_changed_pixels_are_not_answered_from_the_cache(examples, texture_model_file, tmp_path):
    model, path = load_model(texture_model_file), tmp_path / "patch.png"
    one = replace(examples, rows=(replace(examples[0], path=path, box=None),))
    for example in (examples[0], examples[-1]):
        Image.fromarray(read_frame(example.path, 0)[example.box.slices]).save(path)
        predicted = model.score_examples(one, Progress()).predicted[0]
        assert model.card.classes[predicted] == example.label


def test_what_is_not_tissue_is_not_accepted(texture_model_file):
    model = load_model(texture_model_file)
    noise = np.random.default_rng(0).integers(0, 256, (100, 100, 3), dtype=np.uint8)
    assert model.score_image(noise).status(0) == Status.UNFAMILIAR
    assert model.score_image(nbi_frame(0, 0).image[..., 1]).status(0) == Status.UNFAMILIAR
    for blank in (np.zeros((300, 300, 3), np.uint8), noise[:20]):
        assert model.score_image(blank).status(0) == Status.NOT_ASSESSABLE


def test_bad_training_data_gets_a_plain_message(examples):
    with pytest.raises(EndosccError, match="at least two classes"):
        train(examples.subset([0, 1]), method="texture")
    with pytest.raises(EndosccError, match="nothing to train on"):
        train(examples.subset([]), method="texture")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("textures", "no method 'textures'"),
        ("texture:colour=red", "no option 'colour'"),
        ("texture:classifier=tree", "'svm'"),
        ("texture:diffusion=many", "valid integer"),
        ("texture:diffusion=-1", "at least 0"),
        ("texture:knn", "KEY=VALUE"),
    ],
)
def test_a_mistyped_method_gets_a_plain_message(text, message):
    with pytest.raises(EndosccError, match=message):
        parse_method(text)


def test_cancelling_stops_the_tuning(examples):
    progress = Progress(lambda update: update.stage == "Tuning" and progress.cancel())
    with pytest.raises(Cancelled):
        train(examples, method="texture", progress=progress)


@pytest.fixture(scope="module")
def paper_folds(real_data):
    """The NBI paper's patches, and for each fold its rows and the model that never saw them."""
    patches = load_examples(real_data / "nbi-laryngeal")
    folds = []
    for fold in np.unique(patches.groups):
        rest = patches.subset(np.flatnonzero(patches.groups != fold))
        own = patches.subset(np.flatnonzero(patches.groups == fold))
        folds.append((own, train(rest, method="texture")))
    return folds


def test_the_papers_recall_is_reached(paper_folds):
    recalls, kept_recalls, kept = [], [], []
    for own, model in paper_folds:
        scores = model.score_examples(own, Progress())
        right, accepted = scores.predicted == own.labels, scores.status(0.9) == Status.ACCEPTED
        recalls += [right[own.labels == c].mean() for c in range(4)]
        kept_recalls += [right[(own.labels == c) & accepted].mean() for c in range(4)]
        kept.append(accepted.mean())
    assert np.median(recalls) >= 0.92
    assert np.mean(kept) >= 0.75
    assert np.median(kept_recalls) >= 0.97


def test_jpeg_costs_at_most_two_points(paper_folds, tmp_path):
    lost = []
    for own, model in paper_folds:
        compressed = []
        for row in own:
            Image.fromarray(read_frame(row.path, 0)).save(tmp_path / "patch.jpg", quality=75)
            compressed.append(
                model.score_image(np.asarray(Image.open(tmp_path / "patch.jpg")))[None]
            )
        before = model.score_examples(own, Progress()).predicted == own.labels
        lost.append(before.mean() - (Scores.concatenate(compressed).predicted == own.labels).mean())
    assert np.mean(lost) <= 0.02


def test_the_map_agrees_with_cut_out_patches(paper_folds, real_data):
    model, agree = paper_folds[0][1], []
    for path in sorted((real_data / "nbi-contact/images").iterdir())[::80]:
        frame = read_frame(path, 0)
        scores = model.score_frame(frame)
        for cell in map(tuple, np.argwhere(scores.cells.assessable)[::3]):
            alone = model.score_image(frame[scores.grid.slices(*cell)])
            agree.append(alone.predicted == scores.cells.predicted[cell])
    assert len(agree) > 300
    assert np.mean(agree) >= 0.95
