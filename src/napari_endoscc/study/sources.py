"""A study, a manifest or a folder tree, as one table of examples."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from natsort import natsorted

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.prepare import Modality, check_modality, modality_of
from napari_endoscc.media.opening import MEDIA_SUFFIXES, open_recording, read_frame
from napari_endoscc.study.classes import colours_for, preset_positive
from napari_endoscc.study.coco import COCO_NAME, read_coco
from napari_endoscc.study.examples import Example, Examples
from napari_endoscc.study.listing import Listing, check_agreement, name_key
from napari_endoscc.study.manifest import MANIFEST_SUFFIXES, read_manifest
from napari_endoscc.study.schema import SUFFIX
from napari_endoscc.study.store import Study
from napari_endoscc.study.tree import read_tree

_EXPORTED = "patches/manifest.csv"  # in an export that also has maps or COCO boxes
_TABLE_NAMES = (*(f"manifest{suffix}" for suffix in MANIFEST_SUFFIXES), COCO_NAME, _EXPORTED)
_MODALITY_SAMPLES = 7


def load_examples(
    data: Path | str | Examples,
    *,
    modality: Modality | None = None,
    layout: str | None = None,
    positive: str | None = None,
) -> Examples:
    """Everything labelled in `data`. A bad file is refused: skipping it would bend results."""
    check_modality(modality)
    if isinstance(data, Examples):
        source, examples = "The data", data
    elif is_study(path := Path(data)):
        source, examples = str(path), _study_examples(path)
    else:
        source, examples = str(path), _listed_examples(path, read_listing(path, layout), modality)
    examples = replace(examples, modality=modality or examples.modality)
    if positive is None:
        return examples
    for name in (positive, *examples.classes):
        if name in examples.classes and name_key(name) == name_key(positive):
            return replace(examples, positive=name)
    raise EndosccError(
        f"{source} has no class “{positive}”. Its classes are {', '.join(examples.classes)}."
    )


def read_listing(data: Path, layout: str | None = None, *, expect_labels: bool = True) -> Listing:
    """The rows of a manifest, a COCO file or a folder. Only a layout overrides a folder's table."""
    if data.suffix.lower() in MEDIA_SUFFIXES and data.is_file():
        raise EndosccError(f"{data} has no labels. Give a study, a manifest or a folder tree.")
    if not data.is_dir():
        return read_coco(data) if data.suffix.lower() == ".json" else read_manifest(data)
    for name in () if layout else _TABLE_NAMES:
        if (data / name).is_file():
            listing = read_listing(data / name)
            return replace(listing, notes=(f"Read {data} by its {name}.", *listing.notes))
    return read_tree(data, layout, expect_labels=expect_labels)


def is_study(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def is_table(path: Path) -> bool:
    """Whether a path names a study, a manifest or a COCO file, not media or a folder."""
    return is_study(path) or path.suffix.lower() in (*MANIFEST_SUFFIXES, ".json")


def usual_modality(seen: Iterable[Modality | None]) -> Modality:
    """By a vote among frames, since one black or washed-out colour frame looks grey."""
    votes = Counter(seen)
    return "nbi" if votes["nbi"] >= votes["cle"] else "cle"


def _study_examples(path: Path) -> Examples:
    with Study.open(path) as study:
        examples = study.examples()
    if not examples.rows:
        raise EndosccError(f"{path} has no labelled patches or frames yet.")
    return examples


def _listed_examples(data: Path, listing: Listing, modality: Modality | None) -> Examples:
    labelled = Listing(tuple(row for row in listing.rows if row.label))
    if not labelled.rows:
        raise EndosccError(
            f"{data} has no labels. Give a manifest with the columns path, patient and label, "
            "or a folder with a sub-folder for each class (see --layout)."
        )
    notes = list(listing.notes)
    if unlabelled := len(listing.rows) - len(labelled.rows):
        notes.append(f"Left out {unlabelled} of the entries in {data}, which have no label.")
    found: dict[tuple[object, ...], Example] = {}
    for path, rows in labelled.by_file().items():
        recording = open_recording(path)
        notes += recording.warnings
        if len(recording) == 1:  # then frame 0 and the whole file are one place
            check_agreement(data, (replace(row, frame=row.frame or 0) for row in rows))
        # A row for one frame overrides a row for the whole file.
        for row in sorted(rows, key=lambda row: row.frame is not None):
            found |= {(e.path, e.frame, e.box): e for e in row.examples_in(recording)}
    classes = tuple(natsorted({example.label for example in found.values()}))
    sample = list(found.values())[:: -(-len(found) // _MODALITY_SAMPLES)]
    return Examples(
        rows=tuple(found.values()),
        classes=classes,
        modality=modality
        or usual_modality(modality_of(read_frame(e.path, e.frame)) for e in sample),
        positive=preset_positive(classes),
        colours=colours_for(classes),
        notes=tuple(notes),
    )
