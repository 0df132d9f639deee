"""How long `evaluate` takes on the NBI paper's data, and its audit on a large study."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import DATA, Row, best_time, print_rows
from napari_endoscc.evaluation.audit.checks import audit
from napari_endoscc.evaluation.splits import make_experiment
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Example, Examples

COMMAND = "from napari_endoscc.cli.main import main; raise SystemExit(main())"


def seconds(work):
    return best_time(work, repeats=1, warm_up=False) / 1000


def command_row(folder, *options):
    """In a new process, so that imports count and no feature is cached."""
    arguments = ["evaluate", DATA / "nbi-laryngeal", *options, "--out", folder]
    run = partial(subprocess.run, [sys.executable, "-c", COMMAND, *arguments], check=True)
    elapsed = seconds(partial(run, capture_output=True))
    return Row(f"`evaluate nbi-laryngeal {' '.join(options)}`", elapsed, unit="s")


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
    elapsed = seconds(partial(audit, examples, [experiment], Progress()))
    return Row(f"Audit of {len(examples):,} patches", elapsed, unit="s")


def measure():
    with tempfile.TemporaryDirectory() as name:
        examples = large_study(Path(name))
        return [
            command_row(Path(name, "out"), "--method", "texture"),
            audit_row(examples.subset(range(len(examples) // 10))),
            audit_row(examples),
        ]


def main():
    rows = measure()
    with tempfile.TemporaryDirectory() as folder:
        print_rows([*rows, command_row(folder, "--protocol", "nbi-paper")])


if __name__ == "__main__":
    main()
