"""The INPUT of `predict` and `qc`, as a list of files and what is wanted from each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.media.fingerprint import file_state
from napari_endoscc.media.opening import find_media
from napari_endoscc.media.recording import Recording
from napari_endoscc.study.listing import Row
from napari_endoscc.study.relinking import problem_with
from napari_endoscc.study.sources import is_study, is_table, read_listing
from napari_endoscc.study.store import Study

Inputs = Path | str | Iterable[Path | str]


@dataclass(frozen=True)
class Source:
    """One file. A row with no frame stands for every frame that no other row mentions.

    If it has a label, it also stands for those that hold patches, as it does in training.
    """

    path: Path
    rows: tuple[Row, ...]
    disc: Disc | None = None
    modality: Modality | None = None

    def rows_by_frame(self, recording: Recording) -> dict[int, list[Row]]:
        wanted: dict[int, list[Row]] = defaultdict(list)
        for row in sorted(self.rows, key=_means_the_rest):
            for frame in row.frames_in(recording):
                taken = any(not (row.label and other.box) for other in wanted[frame])
                if not (_means_the_rest(row) and taken):
                    wanted[frame].append(row)
        return dict(sorted(wanted.items()))


def paths_of(inputs: Inputs) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, Path | str) else list(map(Path, inputs))


def boxes_of(rows: Iterable[Row]) -> list[Box | None]:
    return list(dict.fromkeys(row.box for row in rows))


def find_sources(
    inputs: Inputs, out: Path, layout: str | None, *, with_labels: bool = False
) -> tuple[list[Source], list[str]]:
    """The files in the order given, each once, and a message for each input that failed."""
    found: dict[Path, Source] = {}
    problems: list[str] = []
    for path in paths_of(inputs):
        try:
            for source in _sources_in(path.resolve(), out, layout, with_labels, problems):
                if earlier := found.get(source.path):
                    source = replace(earlier, rows=earlier.rows + source.rows)
                found[source.path] = source
        except EndosccError as error:
            problems.append(str(error))
    if not found:
        raise EndosccError("\n".join(problems) or "There is nothing to read.")
    return list(found.values()), problems


def _means_the_rest(row: Row) -> bool:
    return row.frame is None and row.box is None


def _sources_in(
    path: Path, out: Path, layout: str | None, with_labels: bool, problems: list[str]
) -> Iterator[Source]:
    if is_study(path):
        yield from _study_sources(path, problems)
    elif is_table(path) or (path.is_dir() and layout):
        for file, rows in read_listing(path, layout).by_file().items():
            yield Source(file.resolve(), tuple(rows))
    elif path.is_dir():
        yield from _folder_sources(path, out.resolve() / "maps", with_labels)
    else:
        file_state(path)  # refuses a mistyped name before an earlier table is replaced
        yield Source(path, (Row(path),))


def _folder_sources(folder: Path, own_maps: Path, with_labels: bool) -> Iterator[Source]:
    files = [file for file in find_media(folder) if not file.is_relative_to(own_maps)]
    if not files:
        raise EndosccError(f"There are no images or recordings in {folder}.")
    manifest = folder / "manifest.csv"
    listed = read_listing(manifest).by_file() if with_labels and manifest.is_file() else {}
    for file in files:
        yield Source(file, (*listed.get(file, ()), Row(file)))


def _study_sources(path: Path, problems: list[str]) -> Iterator[Source]:
    with Study.open(path) as study:
        recordings, places, modality = study.recordings(), study.places(), study.modality
    if not recordings:
        raise EndosccError(f"{path} has no recordings yet.")
    labelled = defaultdict(list)
    for place in places:
        labelled[place.recording].append(place)
    for recording in recordings:
        if problem := problem_with(recording):
            problems.append(f"{recording.path} is {problem}. Open {path} in napari to relink it.")
            continue
        rest = Row(recording.path, patient=recording.patient, site=recording.site)
        rows = [
            replace(rest, label=place.label, frame=frame, box=place.box)
            for place in labelled[recording.id]
            for frame in range(place.frame, place.last + 1)
        ]
        yield Source(recording.path, (*rows, rest), recording.disc, modality)
