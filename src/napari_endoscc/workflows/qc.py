"""`endoscc qc`: measure the quality of every frame."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from napari_endoscc.files import atomic_path, write_table
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.medians import NO_SITE
from napari_endoscc.imaging.prepare import Modality, check_modality, modality_of
from napari_endoscc.imaging.quality import FrameQuality, measure_frames
from napari_endoscc.methods.tables import path_cell
from napari_endoscc.progress import Progress
from napari_endoscc.study.classes import CLE_CLASSES
from napari_endoscc.workflows.batch import Batch, BatchResult, Frame, Opened
from napari_endoscc.workflows.inputs import Inputs, find_sources

COLUMNS = [
    "path",
    "frame",
    *(one.name for one in fields(FrameQuality)),
    "site",
    "label",
    "sequence",
]
NORMAL = CLE_CLASSES[0]

Rows = Callable[[], Iterator[dict[str, Any]]]


def qc(
    inputs: Inputs,
    out: Path | str,
    *,
    modality: Modality | None = None,
    layout: str | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> BatchResult:
    """Write `frames.csv`, histograms of the median by site, and a plot for each sequence.

    Files that cannot be read are listed in the result's `problems`; the others are still done.
    """
    progress, out = progress or Progress(), Path(out).absolute()
    check_modality(modality)
    sources, problems = find_sources(inputs, out, layout, with_labels=True)
    batch = Batch(_Measurer(modality), sources, out / "frames.csv")
    batch.result.problems += problems
    batch.run(scheduler, progress)
    write_table(batch.result.table, COLUMNS, batch.rows())

    def rows() -> Iterator[dict[str, Any]]:
        return (dict(zip(COLUMNS, row, strict=True)) for row in batch.rows())

    _note_flags(rows, progress)
    _plot_sites(rows, out)
    _plot_sequences(rows, out / "medians", progress)
    return batch.finish()


@dataclass(frozen=True)
class _Measurer:
    modality: Modality | None

    def __call__(self, frames: Iterator[Frame]) -> Iterator[list[Any]]:
        coloured: set[Path] = set()

        def settings(frame: Frame) -> tuple[Path, Modality, Disc | None]:
            source = frame.file.source
            if modality_of(frame.image) == "nbi":
                coloured.add(source.path)  # so that glare later in a video does not make it CLE
            seen: Modality = "nbi" if source.path in coloured else "cle"
            return _sequence(frame.file), self.modality or source.modality or seen, source.disc

        for (_, modality, disc), run in groupby(frames, key=settings):
            yield from _measure(run, modality, disc)


def _measure(run: Iterator[Frame], modality: Modality, disc: Disc | None) -> Iterator[list[Any]]:
    waiting: list[Frame] = []  # itertools.tee would hold dozens of frames

    def images() -> Iterator[np.ndarray]:
        for frame in run:
            waiting.append(frame)
            yield frame.image

    for quality in measure_frames(images(), modality, disc):
        frame = waiting.pop(0)
        measures = asdict(quality) | {"flags": " ".join(quality.flags)}
        yield [
            path_cell(frame.file.source.path),
            frame.number,
            *(
                round(value, 4) if isinstance(value, float) else value
                for value in measures.values()
            ),
            next((row.site for row in frame.rows if row.site), None),
            "; ".join(sorted({row.label for row in frame.rows if row.label})),
            path_cell(_sequence(frame.file)),
        ]


def _sequence(file: Opened) -> Path:
    """A recording is a sequence, and so are the stills of one folder."""
    return file.source.path if len(file.recording) > 1 else file.source.path.parent


def _note_flags(rows: Rows, progress: Progress) -> None:
    if flags := Counter(flag for row in rows() for flag in row["flags"].split()):
        counts = (f"{flag.replace('_', ' ')} {count:,}" for flag, count in flags.most_common())
        progress.note(f"Flagged frames: {', '.join(counts)}.")
    if blank := next((row for row in rows() if row["median"] is None), None):
        others = f", nor in {flags['no_field'] - 1:,} more frames" * (flags["no_field"] > 1)
        progress.note(
            f"No disc or other field of view was found in frame {blank['frame']} of "
            f"{blank['path']}{others}. Such a frame has no median."
        )


def _plot_sites(rows: Rows, out: Path) -> None:
    """Raw and display values never share a plot. Like the CLE paper, it prefers normal frames."""
    from napari_endoscc.report.quality_figures import histograms_svg

    medians: dict[tuple[bool, bool], dict[str, Counter[float]]]
    medians = defaultdict(lambda: defaultdict(Counter))
    for row in rows():
        if row["median"] is not None:
            for only_normal in {False, row["label"].casefold() == NORMAL}:
                medians[row["raw"], only_normal][row["site"] or NO_SITE][row["median"]] += 1
    for raw, name in ((True, "sites-raw.svg"), (False, "sites-8-bit.svg")):
        title = "Healthy frames" if medians[raw, True] else "All frames"
        if chosen := medians[raw, True] or medians[raw, False]:
            _save(out / name, histograms_svg(chosen, raw, title))


def _plot_sequences(rows: Rows, folder: Path, progress: Progress) -> None:
    from napari_endoscc.report.quality_figures import sequence_svg

    runs = groupby(rows(), key=lambda row: (row["sequence"], row["raw"]))
    for number, ((sequence, raw), run) in enumerate(runs, start=1):
        progress.report("Plotting", number)
        points = ((row["frame"], row["median"], bool(row["flags"])) for row in run)
        frames, medians, flagged = np.fromiter(points, (float, 3)).T
        if len(frames) > 1:
            frames = frames if frames.any() else np.arange(len(frames))  # stills are all frame 0
            path = Path(sequence)
            svg = sequence_svg(f"{path.parent.name}/{path.name}", frames, medians, flagged > 0, raw)
            _save(folder / f"{number:03}_{path.stem[:80]}.svg", svg)


def _save(path: Path, svg: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(svg)
