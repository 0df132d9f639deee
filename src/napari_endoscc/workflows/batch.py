"""Working through many files: one bad file stops nothing, and an interrupted run resumes.

Each task streams its rows to a part file, so memory does not grow with the number of frames.
"""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import atomic_path
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.media.opening import open_recording
from napari_endoscc.media.recording import Recording
from napari_endoscc.progress import Progress
from napari_endoscc.scheduling import run_tasks
from napari_endoscc.study.listing import Row
from napari_endoscc.threads import read_ahead
from napari_endoscc.workflows.inputs import Source

FILES_PER_TASK = 128
BYTES_PER_TASK = 16 * 2**20


@dataclass(frozen=True, eq=False)
class Opened:
    source: Source
    recording: Recording
    wanted: dict[int, list[Row]]


@dataclass(frozen=True)
class Frame:
    file: Opened
    number: int
    image: np.ndarray

    @property
    def rows(self) -> list[Row]:
        return self.file.wanted[self.number]


# Turns frames into table rows. Its repr must hold every setting that the rows depend on.
Work = Callable[[Iterator[Frame]], Iterator[list[Any]]]


@dataclass
class BatchResult:
    table: Path
    count: int = 0  # rows written
    problems: list[str] = field(default_factory=list)  # files that were not read, or not whole

    @property
    def summary(self) -> str:
        return f"Wrote {self.count:,} rows to {self.table}."


def parts_folder(table: Path) -> Path:
    return table.absolute().with_name(f".{table.stem}-parts")


class Batch:
    """Runs `work` over the sources; `rows()` then streams what it gave, in their order."""

    def __init__(self, work: Work, sources: Sequence[Source], table: Path) -> None:
        self.result = BatchResult(table)
        self.folder = parts_folder(table)
        self._tasks = [
            _Task(work, chunk, self.folder / f"{_key(work, chunk)}.jsonl")
            for chunk in _chunks(sources)
        ]

    def run(self, scheduler: str | None, progress: Progress) -> None:
        pending = [task for task in self._tasks if not task.part.exists()]
        if done := len(self._tasks) - len(pending):
            progress.note(f"Resuming: {done} of {len(self._tasks)} parts were already finished.")
        for _ in run_tasks(_run, pending, scheduler=scheduler, progress=progress, stage="Part"):
            pass
        for line in self._lines():
            if isinstance(line, str):
                self.result.problems.append(line)
            else:
                self.result.count += 1

    def rows(self) -> Iterator[list[Any]]:
        return (line for line in self._lines() if not isinstance(line, str))

    def finish(self) -> BatchResult:
        shutil.rmtree(self.folder)
        return self.result

    def _lines(self) -> Iterator[Any]:
        for task in self._tasks:
            with task.part.open(encoding="utf-8") as part:
                yield from map(json.loads, part)


@dataclass(frozen=True)
class _Task:
    work: Work
    sources: list[Source]
    part: Path


def _run(task: _Task, progress: Progress) -> None:
    """Write a JSON line for each row, and then one for each problem."""
    problems: list[str] = []

    def frames() -> Iterator[Frame]:
        for done, frame in enumerate(read_ahead(_read(task.sources, problems))):
            total = len(frame.file.wanted) if len(task.sources) == 1 else 0
            progress.report(frame.file.source.path.name, done, total)
            yield frame

    with atomic_path(task.part) as partial, partial.open("w", encoding="utf-8") as part:
        part.writelines(f"{json.dumps(row)}\n" for row in task.work(frames()))
        part.writelines(f"{json.dumps(problem)}\n" for problem in problems)


def _read(sources: list[Source], problems: list[str]) -> Iterator[Frame]:
    for source in sources:
        try:
            recording = open_recording(source.path)
            file = Opened(source, recording, source.rows_by_frame(recording))
            yield from (Frame(file, number, recording[number]) for number in file.wanted)
            problems += recording.damage
        except EndosccError as error:
            problems.append(str(error))


def _chunks(sources: Sequence[Source]) -> Iterator[list[Source]]:
    """Small files of one folder share a task."""
    chunk: list[Source] = []
    size = 0
    for source in sources:
        own = source.path.stat().st_size if source.path.is_file() else 0
        full = len(chunk) == FILES_PER_TASK or size + own > BYTES_PER_TASK
        if chunk and (full or chunk[0].path.parent != source.path.parent):
            yield chunk
            chunk, size = [], 0
        chunk.append(source)
        size += own
    yield chunk


def _key(work: Work, sources: list[Source]) -> str:
    contents = [_content(source.path) for source in sources]
    settings = version("napari-endoscc"), work, sources, contents
    return hashlib.sha256(ascii(settings).encode()).hexdigest()[:32]


def _content(path: Path) -> str:
    try:
        return fingerprint(path)
    except EndosccError as error:  # the task will report it
        return str(error)
