"""One pass over the pixels, keeping only what the audit needs of each image."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from napari_endoscc.evaluation.audit.sketches import SIDE, sketch
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.imaging.prepare import as_grey
from napari_endoscc.media.opening import MEDIA_SUFFIXES, read_frame, recent_recording
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples


@dataclass(frozen=True)
class Survey:
    """Pictures are what could be duplicated: every example, and the frames around patches."""

    rows: np.ndarray  # the example that each picture belongs to
    contents: np.ndarray  # equal for pictures with equal pixels
    sketches: np.ndarray
    sizes: list[str]  # of each example's frame
    encodings: list[str]  # of each example's file
    warnings: dict[Path, tuple[str, ...]]  # from each file's reader, once its frames were read


def survey(examples: Examples, progress: Progress) -> Survey:
    on_frame: dict[tuple[Path, int], list[int]] = defaultdict(list)
    for index, row in enumerate(examples):
        on_frame[row.path, row.frame].append(index)
    rows: list[int] = []
    contents: list[int] = []
    sketches: list[np.ndarray] = []
    sizes = [""] * len(examples)
    warnings: dict[Path, tuple[str, ...]] = {}
    for place in progress.track(sorted(on_frame), "Auditing", len(on_frame)):
        frame = read_frame(*place)
        warnings[place[0]] = recent_recording(place[0]).warnings
        described: dict[Box | None, tuple[int, np.ndarray] | None] = {}
        for index in on_frame[place]:
            sizes[index] = f"{frame.shape[1]}×{frame.shape[0]}"
            for box in dict.fromkeys([examples[index].box, None]):
                if box not in described:
                    described[box] = _describe(frame[box.slices] if box else frame)
                if description := described[box]:
                    rows.append(index)
                    contents.append(description[0])
                    sketches.append(description[1])
    encodings = {path: _encoding(path) for path in {row.path for row in examples}}
    return Survey(
        np.array(rows, dtype=np.int64),
        np.array(contents, dtype=np.uint64),
        np.array(sketches, dtype=np.int8).reshape(-1, SIDE, SIDE),
        sizes,
        [encodings[row.path] for row in examples],
        warnings,
    )


def _describe(image: np.ndarray) -> tuple[int, np.ndarray] | None:
    """None for a blank image: any two recordings may share one, and it reveals nothing."""
    if not image.size:
        return None
    grey = as_grey(image)
    if grey.min() == grey.max():
        return None
    if image.ndim == 3 and all(np.array_equal(grey, image[..., channel]) for channel in range(3)):
        image = grey
    if image.dtype != np.uint8 and 0 <= image.min() <= image.max() <= 255:
        image = image.astype(np.uint8)
    digest = hashlib.sha256(str(image.shape).encode())
    digest.update(np.ascontiguousarray(image).data)
    return int.from_bytes(digest.digest()[:8]), sketch(grey)


def _encoding(path: Path) -> str:
    """By content for stills, whose extensions lie, and by extension for other files."""
    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP", "WEBP", "TIFF")) as image:
            if tables := getattr(image, "quantization", None):
                return f"JPEG at quality {_jpeg_quality(tables[min(tables)])}"
            if image.format == "TIFF":
                return f"TIFF ({image.mode}, {image.info.get('compression')})"
            return f"{image.format} ({image.mode})"
    except (OSError, ValueError, Image.DecompressionBombError):
        # An unknown ending may be part of a patient's name.
        return path.suffix.lower() if path.suffix.lower() in MEDIA_SUFFIXES else "another format"


def _jpeg_quality(table: list[int]) -> int:
    """Invert libjpeg's scaling of its standard luminance table, whose entries sum to 3688."""
    scale = 100 * sum(table) / 3688
    return round(5000 / scale if scale > 100 else 100 - scale / 2)
