from dataclasses import replace

import numpy as np
import pytest

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.confidence import Scores, Status
from napari_endoscc.methods.embedding import Embedding
from napari_endoscc.methods.explanations import SimilarExamples, check_by_blanking
from napari_endoscc.methods.model_file import load_model
from napari_endoscc.methods.score_map import ScoreMap
from napari_endoscc.methods.superpixels import superpixel_map
from napari_endoscc.progress import Progress
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.study.classes import NBI_CLASSES
from napari_endoscc.study.sources import load_examples


@pytest.fixture(scope="module")
def examples(nbi_manifest):
    return load_examples(nbi_manifest)


@pytest.fixture(scope="module")
def model(examples):
    return Embedding().fit(examples, Progress())


def test_a_training_patch_finds_itself_and_then_its_class(examples, texture_model_file):
    search = SimilarExamples(examples, load_model(texture_model_file).card, Progress())
    for example in examples.rows[::25]:
        frame = read_frame(example.path, 0)

        matches = search.at(frame, example.box.y + 50, example.box.x + 50, count=3)

        assert matches[0].example == example
        assert matches[0].similarity == pytest.approx(1, abs=0.01)
        assert np.array_equal(matches[0].image, frame[example.box.slices])
        assert matches[0].similarity >= matches[1].similarity >= matches[2].similarity
        assert {match.example.label for match in matches} == {example.label}


def test_a_place_without_tissue_has_no_matches(examples, model):
    search = SimilarExamples(examples, model.card, Progress())

    assert search.at(np.zeros((300, 300, 3), np.uint8), 0, 299) == []
    with pytest.raises(EndosccError, match="no labelled examples"):
        SimilarExamples(examples.subset([]), model.card, Progress())


def test_blanking_supports_true_maps(model, texture_model_file):
    sample = nbi_frame(8, 0, shape=(400, 500))
    for each in model, load_model(texture_model_file):
        result = check_by_blanking(each, sample.image, Progress(), NBI_CLASSES[3])

        assert result.passed
        assert result.hottest < result.intact / 2
        assert result.mask[sample.labels == 4].mean() > 2 * result.mask.mean()


def test_blanking_exposes_a_map_that_points_elsewhere(model, monkeypatch):
    truthful = model.map_prepared

    def misleading(frame):
        scores = truthful(frame)
        inverted = replace(scores.activation, logits=-scores.activation.logits)
        return replace(scores, activation=inverted)

    monkeypatch.setattr(model, "map_prepared", misleading)
    frame = nbi_frame(8, 0, shape=(400, 500)).image

    result = check_by_blanking(model, frame, Progress(), NBI_CLASSES[3])

    assert not result.passed
    assert "does not support" in result.summary


def test_blanking_needs_a_map(model):
    with pytest.raises(EndosccError, match="cannot be assessed"):
        check_by_blanking(model, np.zeros((300, 300, 3), np.uint8), Progress())


def lesion_map(shape):
    """A round lesion, and a map whose cells take the class of their centre."""
    y, x = np.indices(shape)
    lesion = np.hypot(y - 0.47 * shape[0], x - 0.55 * shape[1]) < 0.3 * shape[0]
    grid = Grid.centred(shape, 50, 50)
    probabilities = np.eye(2)[lesion[25::50, 25::50].astype(int)]
    cells = Scores(probabilities, np.ones(grid.shape, bool))
    return lesion, ScoreMap(grid, cells, cells[0, 0], np.ones(shape, bool))


@pytest.mark.parametrize("shape", [(400, 500), (700, 1000)])
@pytest.mark.parametrize("colours", [[(190, 120, 110), (90, 140, 130)], [40, 200]])
def test_superpixels_follow_a_border_better_than_the_grid(shape, colours):
    lesion, scores = lesion_map(shape)
    image = np.array(colours, np.uint8)[lesion.astype(int)]

    result = superpixel_map(image, scores)

    on_grid = scores.grid.paint(scores.cells.predicted, shape, -1)
    assert np.sum(result.classes(0) != lesion + 1) < np.sum(on_grid != lesion) / 2
    assert result.areas(0).sum() == lesion.size
    assert result.areas(0)[1] == pytest.approx(lesion.sum(), rel=0.05)


def test_rejected_superpixels_have_no_class_and_no_area():
    _, scores = lesion_map((400, 500))
    scores.field[:, :40] = False
    scores.cells.probabilities[:2] = np.nan
    scores.cells.familiar[2:4] = False
    scores.cells.probabilities[4:6] = 0.5

    result = superpixel_map(np.full((400, 500, 3), 128, np.uint8), scores)

    expected = [Status.NOT_ASSESSABLE, Status.UNFAMILIAR, Status.UNSURE, Status.ACCEPTED]
    assert result.statuses(0.9)[50::100, 80].tolist() == expected
    assert (result.statuses(0.9)[:, :40] == Status.NOT_ASSESSABLE).all()
    assert result.areas(0.9).sum() == np.sum(result.statuses(0.9) == Status.ACCEPTED)
    assert np.count_nonzero(result.classes(0.9)) == result.areas(0.9).sum()


def test_a_frame_smaller_than_a_window_has_no_classes(model):
    image = nbi_frame(0, 0).image[200:260, 200:500]

    assert not superpixel_map(image, model.score_frame(image)).areas(0).any()
