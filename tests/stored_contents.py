"""What a stored study holds and what a stored model predicts, as plain JSON values."""

import json

import numpy as np

from napari_endoscc import Study, load_model, open_recording


def study_contents(path):
    with Study.open(path) as study:
        contents = {
            "settings": [study.modality, study.patch_size, study.positive, study.colours()],
            "recordings": [
                [r.path.relative_to(path.parent).as_posix(), r.patient, r.site, r.cohort, r.disc]
                for r in study.recordings()
            ],
            "codes": [study.patient_code(r.patient) for r in study.recordings()],
            "annotations": sorted(study.annotations()),
            "proposals": study.proposals(),
            "excluded": {key: sorted(frames) for key, frames in study.excluded_frames().items()},
            "examples": [[e.label, e.frame, e.box] for e in study.examples()],
            "history": [study.undo_title(), study.redo_title()],
        }
    return json.loads(json.dumps(contents))


def predictions_of(path, folder):
    """The card, and the map of the last recording's first frame. -1 stands for not assessable."""
    model = load_model(path, "cpu")
    frame = open_recording(sorted((folder / model.card.modality).glob("*/*"))[-1])[0]
    scores = model.score_frame(frame)
    return {
        "card": [model.card.method, list(model.card.classes), model.card.positive],
        "familiar": bool(scores.frame.familiar),
        "frame": scores.frame.probabilities.round(4).tolist(),
        "cells": np.nan_to_num(scores.cells.probabilities[..., 0], nan=-1).round(4).tolist(),
    }
