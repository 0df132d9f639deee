"""Finding recordings and opening them. A file's content says what it is, not its name."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.fingerprint import FileState, file_state
from napari_endoscc.media.recording import Recording, reading
from napari_endoscc.media.sequence import StillSequence

STILL_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".dcm", ".dicom")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mpg", ".mpeg", ".mkv", ".webm", ".mts", ".wmv")
MEDIA_SUFFIXES = (*STILL_SUFFIXES, *VIDEO_SUFFIXES, ".mkt")

_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "dicomdir"}
# Readers are imported on first use, since their libraries are slow to load.
_READERS = {
    ("dicom", "open_dicom"): rb".{128}DICM",
    ("mkt", "MktRecording"): rb"\n<CSTA",
    ("tiff", "TiffRecording"): rb"II[*+]\0|MM\0[*+]",
    ("still", "Still"): rb"\x89PNG|\xff\xd8\xff|BM.{4}\0{4}|RIFF.{4}WEBP",
}
_VIDEO_READER = ("video", "VideoRecording")


def open_recording(path: Path | str) -> Recording:
    """Open a file, or the stills directly in a folder, without decoding all the frames."""
    path = Path(path)
    return _open_readable(path, find_stills(path)) if path.is_dir() else _open_file(path)


def open_stills(paths: Iterable[Path]) -> Recording:
    """Open single-frame files as one sequence in which frame n is the nth path."""
    stills = [_open_still(Path(path)) for path in paths]
    return StillSequence(stills[0].path.parent, stills, warnings=())


def recent_recording(path: Path) -> Recording:
    """What `read_frame` reads from. Recent files stay indexed, until they change."""
    return _open_recent(Path(path), file_state(Path(path)))


def read_frame(path: Path, index: int = 0) -> np.ndarray:
    recording = recent_recording(path)
    if not 0 <= index < len(recording):
        raise EndosccError(
            f"{path} has no frame {index}: its frames are numbered 0 to {len(recording) - 1}."
        )
    return recording[index]


def find_media(folder: Path) -> list[Path]:
    """Every image and recording under a folder, in natural order, without hidden files."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        folders[:] = [name for name in folders if not _is_skipped_folder(here / name)]
        found += (here / name for name in names if _is_media(here / name))
    return natural_order(found)


def find_stills(folder: Path) -> list[Path]:
    """The images directly in a folder, in natural order. There must be some."""
    with reading(folder):
        files = [file for file in folder.iterdir() if _is_media(file) and not _is_video(file)]
    if not files:
        raise EndosccError(f"There are no images directly in {folder}.")
    return natural_order(files)


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sort so that f2 comes before f10, in the same way on every system."""
    return natsorted(sorted(paths, key=str), key=lambda path: path.parts, alg=ns.IGNORECASE)


@lru_cache(maxsize=8)
def _open_recent(path: Path, state: FileState) -> Recording:
    return open_recording(path)


def _open_file(path: Path) -> Recording:
    # Unpacking a Windows archive on Linux can leave such names, which no table or study can hold.
    if (shown := str(path).encode(errors="replace").decode()) != str(path):
        raise EndosccError(f"Cannot read {shown}: its name is not UTF-8 text. Rename it.")
    with reading(path):
        head = _head(path)
    if not head:
        raise EndosccError(f"Cannot read {path}: the file is empty.")
    module, name = _reader_for(head) or _VIDEO_READER
    reader = getattr(import_module(f"{__package__}.{module}"), name)
    with reading(path):
        return reader(path)


def _open_still(path: Path) -> Recording:
    still = _open_file(path)
    if len(still) > 1:
        raise EndosccError(f"{path} holds {len(still)} frames, so it must be opened by itself.")
    return still


def _open_readable(folder: Path, files: list[Path]) -> Recording:
    stills, problems = [], []
    for file in files:
        try:
            stills.append(_open_still(file))
        except EndosccError as error:
            problems.append(str(error))
    if not stills:
        raise EndosccError(f"There is no readable still image in {folder}. {problems[0]}")
    return StillSequence(folder, stills, [f"Left out: {problem}" for problem in problems])


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(132)


def _reader_for(head: bytes) -> tuple[str, str] | None:
    matches = (reader for reader, magic in _READERS.items() if re.match(magic, head, re.DOTALL))
    return next(matches, None)


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in _SYSTEM_NAMES


def _is_skipped_folder(folder: Path) -> bool:
    if _is_hidden(folder):
        return True
    # A link to a folder above it would be followed for ever.
    return folder.is_symlink() and folder.resolve() in (up.resolve() for up in folder.parents)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _is_media(path: Path) -> bool:
    """A damaged file counts by its name, to be reported; DICOM files often have no suffix."""
    if _is_hidden(path):
        return False
    if path.suffix.lower() in MEDIA_SUFFIXES:
        return path.is_file() or not path.exists()  # a link that leads nowhere
    return path.is_file() and os.access(path, os.R_OK) and _head(path)[128:] == b"DICM"
