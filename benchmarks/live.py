"""Live mode beside napari-convpaint's default, which maps every pixel where we map windows.

convpaint is not a dependency: put it on PYTHONPATH to have the baseline measured.
"""

import io
import itertools
from contextlib import redirect_stdout
from dataclasses import replace
from unittest import mock

import numpy as np

from benchmarks.harness import DATA, Row, best_time, print_rows
from napari_endoscc.features.embedding import MAPS
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.embedding import Embedding
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import load_examples

IN_STUDY = 880
HEIGHT, WIDTH = 1072, 1920


def mosaic(images):
    """A frame of real patches, in which every window has to be described."""
    tiles = np.stack(
        [np.pad(image, [(0, 9), (0, 9), (0, 0)], "reflect")[:100, :100] for image in images]
    )
    rows = tiles[: 11 * 20].reshape(11, 20, 100, 100, 3).swapaxes(1, 2)
    return rows.reshape(1100, 2000, 3)[:HEIGHT, :WIDTH].copy()


def convpaint_times(images, labels, frame):
    try:
        from napari_convpaint import ConvpaintModel
        from napari_convpaint.feature_extractors import nnlayers
    except ImportError as error:
        print(f"No baseline: napari-convpaint cannot be imported ({error}).\n")
        return None, None
    # VGG16 keeps its random weights. They cost the same time, and spare a 550 MB download.
    with (
        mock.patch.object(nnlayers, "guided_model_download"),
        mock.patch("torch.load"),
        mock.patch("torch.nn.Module.load_state_dict"),
    ):
        model = ConvpaintModel()
    model.set_params(channel_mode="rgb")
    planes = [np.moveaxis(image, -1, 0) for image in images]
    scribbles = [np.zeros(image.shape[:2], np.uint8) for image in images]
    for scribble, label in zip(scribbles, labels, strict=True):
        scribble[46:54, 46:54] = label + 1
    with redirect_stdout(io.StringIO()):  # its classifier logs every round
        refit = best_time(lambda: model.train(planes, scribbles), repeats=1, warm_up=False)
    return refit, best_time(lambda: model.predict_probas(np.moveaxis(frame, -1, 0)), 2, False)


def measure():
    examples = load_examples(DATA / "nbi-laryngeal")
    examples = examples.subset(np.argsort(examples.groups, kind="stable"))
    images = [read_frame(row.path, row.frame) for row in examples]
    frame = mosaic(images[::6])
    sizes = itertools.count(IN_STUDY)
    models = []

    def refit():
        # The added patches join a fold of the study, as a click joins a patient.
        rows = examples.rows[: next(sizes)]
        clicked = tuple(replace(row, fold=rows[0].fold) for row in rows[IN_STUDY:])
        models.append(
            Embedding().fit(replace(examples, rows=rows[:IN_STUDY] + clicked), Progress())
        )

    def first_map():
        MAPS.clear()
        models[-1].score_frame(frame)

    ours = best_time(refit), best_time(first_map)
    redraw = best_time(lambda: models.pop().score_frame(frame), warm_up=False)
    count = IN_STUDY + 1
    theirs = convpaint_times(images[:count], examples.labels[:count], frame)
    return [
        Row(f"Refit after one more patch, with {IN_STUDY} in the study", ours[0], theirs[0]),
        Row(f"First map of {WIDTH}×{HEIGHT} at stride 50", ours[1], theirs[1]),
        Row("That map again, after a refit", redraw),
    ]


def main():
    print_rows(measure())


if __name__ == "__main__":
    main()
