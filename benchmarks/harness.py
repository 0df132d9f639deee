"""What the benchmarks share: the data folder, a timer and the table's rows."""

import os
import subprocess
import sys
import tempfile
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


def run_command(*arguments):
    """Run `endoscc` in a new process. Returns its seconds, and its peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "napari_endoscc", *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return time.perf_counter() - start, peak_megabytes(usage)


def peak_megabytes(usage):
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def hd_frames(count):
    """Real NBI frames at the paper's 1920×1072, made by mirroring smaller ones sideways."""
    paths = sorted((DATA / "nbi-contact/images").iterdir())
    for path in paths[:: len(paths) // count][:count]:
        image = np.asarray(Image.open(path).convert("RGB"))[:1072, :1920]
        padding = (0, 1072 - image.shape[0]), (0, 1920 - image.shape[1]), (0, 0)
        yield np.pad(image, padding, mode="reflect")
