"""A study's labels as data sets that say nothing of where, when or whom they came from."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from napari_endoscc.files import write_table
from napari_endoscc.imaging.geometry import is_patch_sized
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.media.opening import read_frame
from napari_endoscc.progress import Progress
from napari_endoscc.study.coco import COCO_NAME, write_coco
from napari_endoscc.study.examples import Example, Examples
from napari_endoscc.study.listing import NAME_COLUMNS, Row, name_key
from napari_endoscc.study.store import Study

_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.I)  # by Windows
# The field is found a little inside its rim. Cut there, it would shrink with every export.
_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))


class AnonymousName(NamedTuple):
    patient: str | None
    stem: str  # of the files made from a recording


def anonymous_names(study: Study) -> dict[Path, AnonymousName]:
    names, numbers = {}, Counter[str | None]()
    for entry in study.recordings():
        code = study.patient_code(entry.patient) if entry.patient else None
        numbers[code] += 1
        names[entry.path] = AnonymousName(code, f"{code or 'unknown'}_{numbers[code]:04d}")
    return names


class Exporter:
    """Writes the examples that training would see, with patients and files renamed."""

    def __init__(self, study: Study, examples: Examples, progress: Progress) -> None:
        self._examples, self._progress = examples, progress
        self._patch_size = study.patch_size
        self._names = anonymous_names(study)

    def write_class_folders(self, out: Path) -> None:
        """An image for each patch or labelled frame, and manifest.csv."""
        folders, table = folder_names(self._examples.classes), []
        for name, frame, rows in self._frames("Exporting patches"):
            for row in rows:
                if row.box:
                    stem, pixels = f"{name}_x{row.box.x}_y{row.box.y}", frame[row.box.slices]
                else:
                    stem, pixels = name, self._blanked(frame, [row])
                file = _write_image(out / folders[row.label], stem, pixels)
                listed = self._listed(file, row)
                names = (getattr(listed, column) for column in NAME_COLUMNS)
                table.append([file.relative_to(out).as_posix(), *names])
        write_table(out / "manifest.csv", ["path", *NAME_COLUMNS], table)

    def write_coco(self, out: Path) -> None:
        """Each labelled frame, and its boxes."""
        listed = []
        for name, frame, rows in self._frames("Exporting frames"):
            file = _write_image(out / "images", name, self._blanked(frame, rows))
            shape = frame.shape[:2]
            listed += [replace(self._listed(file, row), box=row.box, shape=shape) for row in rows]
        write_coco(out / COCO_NAME, listed, self._examples.classes)

    def _frames(self, stage: str) -> Iterator[tuple[str, np.ndarray, list[Example]]]:
        places: dict[tuple[Path, int], list[Example]] = {}
        for row in self._examples:
            places.setdefault((row.path, row.frame), []).append(row)
        for (path, index), rows in self._progress.track(places.items(), stage, len(places)):
            yield f"{self._names[path].stem}_f{index:05d}", read_frame(path, index), rows

    def _listed(self, file: Path, row: Example) -> Row:
        patient = self._names[row.path].patient
        return Row(
            file, row.label, patient=patient, site=row.site, cohort=row.cohort, fold=row.fold
        )

    def _blanked(self, frame: np.ndarray, rows: list[Example]) -> np.ndarray:
        """Black outside the field, where names are burned in. Patches keep every pixel."""
        if is_patch_sized(frame.shape, self._patch_size):
            return frame
        field = prepare_frame(frame, self._examples.modality, rows[0].disc).field
        kept = cv2.dilate(field.view(np.uint8), _RIM).view(bool)
        if not kept.any() and not any(row.box for row in rows):
            where = f"Frame {rows[0].frame} of {rows[0].path}"
            self._progress.note(f"{where} has no field of view, so it is exported blank.")
        for box in filter(None, (row.box for row in rows)):
            kept[box.slices] = True
        blanked = frame.copy()
        blanked[~kept] = min(frame.min(), 0)
        return blanked


def folder_names(classes: Iterable[str]) -> dict[str, str]:
    """For each class, a folder name that is legal and distinct on every system."""
    folders: dict[str, str] = {}
    for name in classes:
        plain = re.sub(r"[^\w ()+,-]", "_", name)[:50].strip(" +-_") or "class"
        taken = set(map(name_key, folders.values()))
        choices = (plain if number == 1 else f"{plain}_{number}" for number in count(1))
        folders[name] = next(
            choice
            for choice in choices
            if name_key(choice) not in taken and not _RESERVED.fullmatch(choice)
        )
    return folders


def _write_image(folder: Path, stem: str, pixels: np.ndarray) -> Path:
    """Lossless and without metadata. PNG has no signed pixels, so those go in TIFF."""
    folder.mkdir(parents=True, exist_ok=True)
    if pixels.dtype == np.int16:
        import tifffile

        path = folder / f"{stem}.tif"
        photometric = "minisblack" if pixels.ndim == 2 else "rgb"
        tifffile.imwrite(path, pixels, photometric=photometric, metadata=None, software=False)
    else:
        path = folder / f"{stem}.png"
        stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        path.write_bytes(cv2.imencode(".png", stored)[1].tobytes())
    return path
