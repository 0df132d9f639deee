"""Turning the paths that a user opens into sequences to show."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import located
from napari_endoscc.gui.frames import Frames
from napari_endoscc.media.opening import MEDIA_SUFFIXES, find_media, open_recording, open_stills
from napari_endoscc.methods.model_file import MODEL_SUFFIX
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import is_table


def is_model(path: Path) -> bool:
    return path.suffix.lower() == MODEL_SUFFIX


def can_open(path: Path) -> bool:
    is_media = path.suffix.lower() in (*MEDIA_SUFFIXES, "")  # DICOM files often have no suffix
    return is_media or is_model(path) or is_table(path) or path.is_dir()


def sequence_files(paths: Sequence[Path], progress: Progress) -> list[tuple[Path, ...]]:
    """Group files and folders into sequences: a recording, or the stills of one folder."""
    files = [file for path in paths for file in (find_media(path) if path.is_dir() else [path])]
    groups, problems = defaultdict(list), []
    for file in progress.track(files, "Reading files", len(files)):
        try:
            is_still = len(open_recording(file)) == 1
        except EndosccError as error:
            problems.append(str(error))
        else:
            groups[file.parent if is_still else file].append(located(file))
    if not groups:
        raise EndosccError(problems[0] if problems else f"There are no images in {paths[0]}.")
    for problem in problems:
        progress.note(f"Left out: {problem}")
    return [tuple(group) for group in groups.values()]


def open_sequence(files: Sequence[Path], first: Path | None = None, frame: int = 0) -> Frames:
    """Open a sequence, and decode the frame that will be shown first."""
    frames = Frames(open_stills(files) if len(files) > 1 else open_recording(files[0]))
    frames.read(frames.index_of(first or files[0], frame) or 0)
    return frames
