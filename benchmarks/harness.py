"""What the benchmarks share: the data folder, a timer and the table's rows."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

DATA = Path(os.environ.get("ENDOSCC_DATA", "../shared/data"))


@dataclass(frozen=True)
class Row:
    """One measurement, in `unit`, beside its baseline from the same run if it has one."""

    work: str
    ours: float
    baseline: float | None = None
    unit: str = "ms"


def best_time(work, repeats=5, warm_up=True):
    """The shortest of several runs, in milliseconds."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def print_rows(rows):
    print("| Work | Ours | Baseline | Baseline ÷ ours |\n| --- | --- | --- | --- |")
    for row in rows:
        cells = [row.work, _amount(row.ours, row.unit), "", ""]
        if row.baseline is not None:
            cells[2:] = _amount(row.baseline, row.unit), f"{row.baseline / row.ours:.2f}"
        print("| " + " | ".join(cells) + " |", flush=True)


def _amount(value, unit):
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


# A process inherits its parent's peak memory, so a small one stands between us and the work.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def run_module(module, *arguments):
    """Run `python -m module` afresh. Returns its seconds, peak memory in MB and output."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    *output, last = done.stdout.splitlines()
    seconds, megabytes = map(float, last.split())
    return seconds, megabytes, "\n".join(output)


def hd_frames(count):
    """Real NBI frames at the paper's 1920×1072, made by mirroring smaller ones sideways."""
    paths = sorted((DATA / "nbi-contact/images").iterdir())
    for path in paths[:: len(paths) // count][:count]:
        image = np.asarray(Image.open(path).convert("RGB"))[:1072, :1920]
        padding = (0, 1072 - image.shape[0]), (0, 1920 - image.shape[1]), (0, 0)
        yield np.pad(image, padding, mode="reflect")
