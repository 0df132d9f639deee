"""A model tested on recordings that it was trained on."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from napari_endoscc.evaluation.audit.findings import Finding
from napari_endoscc.evaluation.splits import Split
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.study.examples import Examples


def tested_on_training(card: ModelCard, paths: Iterable[Path]) -> str | None:
    """A warning if the model learnt from any of these files, even under another name."""
    trained, files = set(card.trained_on), set(paths)
    seen = sum(fingerprint(path) in trained for path in files)
    if not seen:
        return None
    return (
        f"This model was trained on {seen} of these {len(files)} files. Its results there say "
        "nothing about new patients."
    )


def find_overlap(examples: Examples, splits: Sequence[Split]) -> Iterator[Finding]:
    content = {path: fingerprint(path) for path in {row.path for row in examples}}
    files = np.unique([content[row.path] for row in examples], return_inverse=True)[1]
    seen = [split.test[np.isin(files[split.test], files[split.train])] for split in splits]
    if len(rows := np.unique(np.concatenate(seen))):
        yield Finding(
            "overlap",
            f"{len(rows)} test examples come from a recording that their model was also trained "
            "on. Unless that file holds several patients, the figures are too good.",
            tuple(rows.tolist()),
        )
    if examples.groups is None or (len(splits) == 1 and not all(row.patient for row in examples)):
        yield Finding(
            "overlap",
            "Some examples name no patient, so it could not be checked that the test patients "
            "are new to the model.",
        )
