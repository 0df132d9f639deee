from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from napari_endoscc.features.embedding import LENGTH
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.embedding import Embedding
from napari_endoscc.methods.model_file import load_model
from napari_endoscc.methods.suggestions import SearchFrame, choose, doubt_labels, propose_patches
from napari_endoscc.progress import Progress
from napari_endoscc.study.placing import overlaps
from napari_endoscc.study.sources import load_examples


@pytest.fixture(scope="module")
def examples(nbi_manifest):
    return load_examples(nbi_manifest)


def test_choices_are_uncertain_and_cover_every_kind():
    random = np.random.default_rng(0)
    kinds = np.repeat([0, 1, 2, 3], [8, 2, 2, 50])
    descriptors = random.normal(size=(4, LENGTH))[kinds] + random.normal(0, 0.1, (62, LENGTH))
    margins = np.linspace(0, 1, 62)

    assert sorted(kinds[choose(descriptors, margins, 3)]) == [0, 1, 2]
    assert sorted(kinds[choose(descriptors, None, 4)]) == [0, 1, 2, 3]
    assert len(choose(descriptors[[0, 0, 0, 9]], None, 3)) == 2


@pytest.mark.parametrize("method", [None, "embedding", "texture"])
def test_proposals_fit_the_frame_and_overlap_nothing(examples, texture_model_file, method):
    model = {
        None: lambda: None,
        "embedding": lambda: Embedding().fit(examples, Progress()),
        "texture": lambda: load_model(texture_model_file),
    }[method]()
    source = SearchFrame(examples[0].path, taken=[row.box for row in examples.rows[:2]])
    frame = read_frame(source.path, 0)

    proposals = propose_patches([source], 2, Progress(), modality="nbi", model=model)

    boxes = [proposal.box for proposal in proposals]
    assert len(boxes) == 2
    assert all(box.fits(frame.shape) and not overlaps(box, source.taken) for box in boxes)
    assert not any(overlaps(a, [b]) for a, b in combinations(boxes, 2))
    guesses = [
        model and model.card.classes[model.score_image(frame[box.slices]).predicted]
        for box in boxes
    ]
    if method != "texture":  # whose windows see a little of their surroundings
        assert [proposal.label for proposal in proposals] == guesses


def test_frames_without_room_or_tissue_give_no_proposals(tmp_path):
    Image.new("RGB", (300, 300)).save(tmp_path / "black.png")
    Image.new("RGB", (60, 60), "pink").save(tmp_path / "small.png")
    frames = [SearchFrame(path) for path in tmp_path.iterdir()]

    assert propose_patches(frames, 5, Progress(), modality="nbi") == []


@pytest.mark.parametrize("seed", range(3))
def test_planted_wrong_labels_head_the_review_list(examples, seed):
    wrong = np.random.default_rng(seed).choice(len(examples), 4, replace=False)
    rows = list(examples.rows)
    for index in wrong:
        rows[index] = replace(rows[index], label=examples.classes[examples.labels[index] - 1])

    doubts = doubt_labels(replace(examples, rows=tuple(rows)), Progress())

    assert {(d.index, d.likeliest) for d in doubts[:4]} == {(i, examples[i].label) for i in wrong}
    assert [d.support for d in doubts] == sorted(d.support for d in doubts)
