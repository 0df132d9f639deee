"""Small synthetic data sets and pooled cases for the evaluation's tests."""

import csv
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from napari_endoscc.evaluation.cases import Cases
from napari_endoscc.methods.confidence import gini
from napari_endoscc.study.examples import Example, Examples

QUICK = "texture:features=lbp,classifier=lda"


def table(*rows, positive=None):
    """Examples without files, from dictionaries of their fields."""
    built = tuple(Example(Path(f"{n}.png"), **row) for n, row in enumerate(rows))
    return Examples(built, tuple(sorted({row.label for row in built})), "nbi", positive)


def patch(rng, grain, tint=0):
    """A colour patch of noise whose grain stands for its class."""
    noise = cv2.GaussianBlur(rng.normal(size=(100, 100, 3)), (0, 0), grain)
    return np.clip(25 * noise / noise.std() + (150 + tint, 110, 90), 0, 255).astype(np.uint8)


def patch_rows(folder, patients=6, classes=("fine", "coarse"), each=3, seed=0):
    """Write patches of every class for every patient, and return their manifest rows."""
    rng, rows = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"p{n}" for n in range(patients)] if isinstance(patients, int) else patients
    for patient in names:
        tint = rng.uniform(-15, 15)
        for grain, label in enumerate(classes, start=1):
            for _ in range(each):
                path = folder / f"{seed}-{len(rows)}.png"
                Image.fromarray(patch(rng, 1.5 * grain, tint)).save(path, compress_level=0)
                rows.append({"path": str(path), "patient": patient, "label": label})
    return rows


def manifest(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def cases_of(labels, probabilities, patients=None, folds=None, familiar=None, tau=0.9):
    """Pooled cases, and examples to go with them whose classes are "a", "b" and so on."""
    count, probabilities = len(labels), np.array(probabilities, dtype=float)
    cases = Cases(
        probabilities,
        np.ones(count, dtype=bool) if familiar is None else np.array(familiar),
        gini(probabilities),
        np.full(count, tau),
        np.arange(count),
        np.array(labels),
        np.full(count, -1) if patients is None else np.array(patients),
        np.zeros(count, dtype=int) if folds is None else np.array(folds),
        np.zeros(count, dtype=bool),
    )
    classes = tuple("abcdefgh"[: probabilities.shape[1]])
    rows = tuple(
        Example(Path(f"{n}.png"), classes[label], patient=f"p{patient}" if patient >= 0 else None)
        for n, (label, patient) in enumerate(zip(labels, cases.patients, strict=True))
    )
    return cases, Examples(rows, classes, "nbi", positive="b")
