"""How long the audit takes on a large study."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import Row, best_time, print_rows
from napari_endoscc.evaluation.audit.checks import audit
from napari_endoscc.evaluation.splits import make_experiment
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Example, Examples


def large_study(folder, frames=1000, patches=100):
    """Synthetic frames of noise, ten to a patient."""
    rng, rows = np.random.default_rng(0), []
    for number in range(frames):
        path = folder / f"{number}.jpg"
        cv2.imwrite(str(path), rng.integers(256, size=(400, 400, 3), dtype=np.uint8))
        for n, (x, y) in enumerate(rng.integers(300, size=(patches, 2)).tolist()):
            rows.append(Example(path, "abcd"[n % 4], 0, Box(x, y), patient=str(number // 10)))
    return Examples(tuple(rows), tuple("abcd"), "nbi")


def audit_row(examples):
    experiment = make_experiment(examples, None, 0)
    elapsed = best_time(partial(audit, examples, [experiment], Progress()), 1, warm_up=False)
    return Row(f"Audit of {len(examples):,} patches", elapsed / 1000, unit="s")


def measure():
    with tempfile.TemporaryDirectory() as name:
        examples = large_study(Path(name))
        return [
            audit_row(examples.subset(range(len(examples) // 10))),
            audit_row(examples),
        ]


def main():
    print_rows(measure())


if __name__ == "__main__":
    main()
