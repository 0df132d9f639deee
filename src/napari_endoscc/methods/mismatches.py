"""The examples on which a model and the labels differ."""

from typing import NamedTuple

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.methods.confidence import Scores
from napari_endoscc.methods.model import Model
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Example, Examples


class Mismatches(NamedTuple):
    cases: list[tuple[Example, Scores]]  # the most confident first
    compared: Examples  # those whose class the model knows
    assessable: int


def find_mismatches(model: Model, labelled: Examples, progress: Progress) -> Mismatches:
    classes = model.card.classes
    examples = labelled.subset(n for n, row in enumerate(labelled) if row.label in classes)
    if not len(examples):
        raise EndosccError(f"The study has no labels of the model's classes: {', '.join(classes)}.")
    scores = model.score_examples(examples, progress)
    truth = np.array([classes.index(row.label) for row in examples])
    wrong = np.flatnonzero(scores.assessable & (scores.predicted != truth))
    wrong = wrong[np.argsort(-scores.confidence[wrong], kind="stable")]
    cases = [(examples[n], scores[n]) for n in wrong.tolist()]
    return Mismatches(cases, examples, int(scores.assessable.sum()))
