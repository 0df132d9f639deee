"""Adding recordings, and the labels that come with them, to a study."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.prepare import Modality, check_modality
from napari_endoscc.media.opening import open_recording
from napari_endoscc.progress import Progress
from napari_endoscc.study.catalogue import DETAILS
from napari_endoscc.study.listing import Listing, Row, name_key
from napari_endoscc.study.merging import merge
from napari_endoscc.study.records import NewAnnotation, NewRecording
from napari_endoscc.study.relinking import describe
from napari_endoscc.study.settings import PATCH_SIZES
from napari_endoscc.study.sources import is_study, is_table, read_listing, usual_modality
from napari_endoscc.study.store import Study
from napari_endoscc.workflows.inputs import Inputs, paths_of


@dataclass
class ImportResult:
    files: list[Path] = field(default_factory=list)  # every file read, new to the study or not
    recordings: int = 0  # how many the study gained
    labels: int = 0
    problems: list[str] = field(default_factory=list)  # what was left out, wholly or in part

    @property
    def summary(self) -> str:
        problems = f" Problems: {len(self.problems):,}." if self.problems else ""
        return f"Recordings added: {self.recordings:,}. Labels added: {self.labels:,}.{problems}"


@dataclass(frozen=True)
class _File:
    recording: NewRecording
    labelled: list[Row]


def import_sources(
    study: Study | Path | str,
    sources: Inputs,
    *,
    layout: str | None = None,
    modality: Modality | None = None,
    progress: Progress | None = None,
) -> ImportResult:
    """Add files, folders, manifests, and COCO files as one undo step, and merge other studies.

    A study given by path is created if it is missing. Importing again adds nothing twice.
    """
    progress, result = progress or Progress(), ImportResult()
    check_modality(modality)
    sources = paths_of(sources)
    if not isinstance(study, Study) and not is_study(Path(study)):
        raise EndosccError(f"{study} is not a study: a study's name ends in .endoscc.")
    studies = [source for source in sources if is_study(source)]
    listings = _listings([s for s in sources if not is_study(s)], layout, result, progress)
    files = _read_files(listings, result, progress)
    if not files and not studies:
        raise EndosccError("\n".join(result.problems[:5]) or "There is nothing to import.")
    if isinstance(study, Study):
        _store(study, files, studies, modality, result, progress)
    else:
        with Study.open(study) if Path(study).exists() else Study.create(study) as opened:
            _store(opened, files, studies, modality, result, progress)
    return result


def _listings(
    sources: Sequence[Path], layout: str | None, result: ImportResult, progress: Progress
) -> list[Listing]:
    listings = []
    for source in sources:
        try:
            listed = source.is_dir() or is_table(source)
            listing = read_listing(source, layout, expect_labels=False) if listed else None
        except EndosccError as error:
            result.problems.append(str(error))
        else:
            listings.append(listing or Listing((Row(source),)))
            for note in listings[-1].notes:
                progress.note(note)
    return listings


def _read_files(listings: list[Listing], result: ImportResult, progress: Progress) -> list[_File]:
    listed = [item for listing in listings for item in listing.by_file().items()]
    files = []
    for path, rows in progress.track(listed, "Reading files", len(listed)):
        try:
            files.append(_read(path, rows, result, progress))
        except EndosccError as error:
            result.problems.append(str(error))
    return files


def _read(path: Path, rows: list[Row], result: ImportResult, progress: Progress) -> _File:
    recording = open_recording(path)
    for row in rows:
        row.frames_in(recording)  # refuses a label that does not fit the file
    details: dict[str, Any] = {name: _detail(path, rows, name) for name in DETAILS}
    result.problems += recording.damage
    for warning in recording.warnings:
        if warning not in recording.damage:
            progress.note(warning)
    return _File(replace(describe(path), **details), [row for row in rows if row.label])


def _detail(path: Path, rows: list[Row], name: str) -> str | None:
    values = sorted({value for row in rows if (value := getattr(row, name))})
    if len(values) > 1:
        raise EndosccError(f"{path} has more than one {name}: {', '.join(values)}.")
    return values[0] if values else None


def _store(
    study: Study,
    files: list[_File],
    studies: list[Path],
    modality: Modality | None,
    result: ImportResult,
    progress: Progress,
) -> None:
    before = len(study.recordings()), len(study.annotations())
    for other in studies:
        try:
            for note in merge(study, other).notes:
                progress.note(note)
        except EndosccError as error:
            result.problems.append(str(error))
    if files := _unchanged(study, files, result):
        with study.edit("Import"):
            _settle_modality(study, files, modality, progress)
            _add(study, files, progress)
    result.files = list(dict.fromkeys(file.recording.path for file in files))
    result.recordings = len(study.recordings()) - before[0]
    result.labels = len(study.annotations()) - before[1]


def _unchanged(study: Study, files: list[_File], result: ImportResult) -> list[_File]:
    kept = []
    for file in files:
        known = study.recording_at(file.recording.path)
        if known and known.fingerprint != file.recording.fingerprint:
            result.problems.append(f"{known.path} has changed since it was added to the study.")
        else:
            kept.append(file)
    return kept


def _settle_modality(
    study: Study, files: list[_File], given: Modality | None, progress: Progress
) -> None:
    seen = usual_modality(file.recording.modality for file in files)
    if given or study.modality is None:
        study.set_modality(given or seen)
    elif seen != study.modality:
        progress.note(
            f"These files look like {seen.upper()}; the study is {study.modality.upper()}."
        )


def _add(study: Study, files: list[_File], progress: Progress) -> None:
    classes = {name_key(name): name for name in study.colours()}
    patients = {name_key(one.patient): one.patient for one in study.recordings() if one.patient}

    def spelled(name: str | None, known: dict[str, str]) -> str:
        return known.setdefault(name_key(name), name) if name else ""

    rows = [row for file in files for row in file.labelled]
    study.ensure_classes(spelled(row.label, classes) for row in rows)
    sizes = {row.box.size for row in rows if row.box}
    if (
        len(sizes) == 1
        and min(sizes) in PATCH_SIZES
        and not any(a.box for a in study.annotations())
    ):
        study.set_patch_size(min(sizes))
    new = [file.recording for file in files]
    keys = study.add_recordings(replace(one, patient=spelled(one.patient, patients)) for one in new)
    labels = (
        NewAnnotation(key, spelled(row.label, classes), row.frame, row.box)
        for key, file in zip(keys, files, strict=True)
        for row in file.labelled
    )
    study.add_annotations(progress.track(labels, "Storing labels", len(rows)))
