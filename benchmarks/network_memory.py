"""Peak memory of `endoscc train` with each network, on some frames and on ten times as many.

No cap applies, so every frame is read.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import Row, print_rows, run_module
from napari_endoscc.samples.writers import write_cle_samples

PATIENTS = 3
FRAMES = 60


def peak_megabytes(manifest, method):
    options = ["--method", f"{method}:epochs=2,frames_per_patient=1000", "--device", "cpu"]
    out = manifest.with_name("model")
    return run_module("napari_endoscc", "train", manifest, "--out", out, *options)[1]


def measure():
    with tempfile.TemporaryDirectory() as folder:
        large, small = (
            write_cle_samples(
                Path(folder, str(count)), patients=PATIENTS, frames=count // (2 * PATIENTS)
            )
            for count in (10 * FRAMES, FRAMES)
        )
        return [
            Row(
                f"Peak memory of training `{method}` on {10 * FRAMES} frames; on {FRAMES}",
                peak_megabytes(large, method),
                peak_megabytes(small, method),
                "MB",
            )
            for method in ("ppf", "inception-cam")
        ]


def main():
    print_rows(measure())


if __name__ == "__main__":
    main()
