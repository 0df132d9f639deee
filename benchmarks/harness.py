"""What the benchmarks share: the data folder, a timer and the table's rows."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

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
