"""Describing files for a study, noticing missing and changed ones, and finding them again."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import located
from napari_endoscc.imaging.prepare import modality_of
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.media.opening import find_media, open_recording
from napari_endoscc.progress import Progress
from napari_endoscc.study.catalogue import Catalogue
from napari_endoscc.study.records import NewRecording, StudyRecording

Problem = Literal["missing", "changed"]


def describe(path: Path) -> NewRecording:
    """Read what a study needs to know about one file."""
    recording = open_recording(path)
    first = recording[0]
    return NewRecording(
        path,
        fingerprint(path),
        len(recording),
        first.shape,
        modality_of(first),
        recording.patient_id,
    )


def problem_with(recording: StudyRecording) -> Problem | None:
    if not recording.path.is_file():
        return "missing"
    return None if fingerprint(recording.path) == recording.fingerprint else "changed"


def find_problems(recordings: Sequence[StudyRecording], progress: Progress) -> dict[str, Problem]:
    checked = progress.track(recordings, "Checking files", len(recordings))
    return {entry.id: problem for entry in checked if (problem := problem_with(entry))}


def require_intact(recordings: Sequence[StudyRecording]) -> None:
    """Labels belong to the pixels that were labelled, so other pixels are never used."""
    problems = find_problems(recordings, Progress())
    if problems:
        first = next(entry for entry in recordings if entry.id in problems)
        state = (
            "is missing" if problems[first.id] == "missing" else "has changed since it was added"
        )
        others = (
            f" {len(problems) - 1} more files are missing or changed."
            if problems.keys() - {first.id}
            else ""
        )
        raise EndosccError(
            f"{first.path} {state}.{others} In the Data step, relink to the original files or "
            "remove them from the study."
        )


def relink(study: Catalogue, where: Path, progress: Progress) -> tuple[int, int]:
    """Look for lost files, by content, in a folder or at one path.

    Returns how many were found and how many are still lost. Other content changes nothing.
    """
    problems = find_problems(study.recordings(), progress)
    in_use = {entry.path for entry in study.recordings() if entry.id not in problems}
    files = find_media(where) if where.is_dir() else [where]
    candidates = defaultdict(list)
    for path in progress.track(files, "Comparing files", len(files)):
        if located(path) not in in_use:
            try:
                candidates[fingerprint(path)].append(path)
            except EndosccError as error:
                progress.note(str(error))
    found = {}
    for lost in map(study.recording, problems):
        if copies := candidates[lost.fingerprint]:
            found[lost.id] = max(copies, key=lambda path: _shared_tail(path, lost.path))
            copies.remove(found[lost.id])
    if found:
        study.set_paths(found)
    return len(found), len(problems) - len(found)


def _shared_tail(first: Path, second: Path) -> list[bool]:
    """Sorts higher the more of their ends two paths share."""
    return [a == b for a, b in zip(reversed(first.parts), reversed(second.parts), strict=False)]
