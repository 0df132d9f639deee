"""Synthetic data sets on disk, each with a labelled manifest."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from napari_endoscc.files import atomic_path, write_table
from napari_endoscc.imaging.geometry import PATCH_SIZE, Box
from napari_endoscc.samples.cle import SITE_MEDIANS, Artefact, cle_sequence
from napari_endoscc.samples.drawing import Shape
from napari_endoscc.samples.nbi import NBI_SHAPE, nbi_frame
from napari_endoscc.study.classes import CLE_CLASSES, NBI_CLASSES

_ARTEFACTS: tuple[Artefact, ...] = ("noisy", "motion", "noisy", "doubled", "lost_contact", "motion")


def write_nbi_samples(
    folder: Path,
    *,
    patients: int = 6,
    frames: int = 2,
    patches: int = 3,
    shape: Shape = NBI_SHAPE,
    seed: int = 0,
) -> Path:
    """Write PNG frames, with `patches` labelled patches a class in each. Returns the manifest."""
    rng = np.random.default_rng(seed)
    rows = []
    for patient, frame in np.ndindex(patients, frames):
        sample = nbi_frame(patient, frame, seed=seed, shape=shape)
        code = _patient_code("N", patient)
        name = f"{code}/frame_{frame}.png"
        with atomic_path(folder / name) as partial:
            Image.fromarray(sample.image).save(partial, compress_level=1)
        for number, label in enumerate(NBI_CLASSES, start=1):
            boxes = _boxes_in(rng, sample.labels == number, patches)
            rows += [(name, code, label, *box) for box in boxes]
    manifest = folder / "manifest.csv"
    write_table(manifest, ("path", "patient", "label", "x", "y", "size"), rows)
    return manifest


def write_cle_samples(
    folder: Path,
    *,
    patients: int = 6,
    frames: int = 16,
    shape: Shape = (288, 288),
    artefact_share: float = 0.25,
    seed: int = 0,
) -> Path:
    """Write two TIFF stacks a patient, one of each class. Returns the manifest of their frames.

    Both have the patient's site and cohort, and the same share of frames with an artefact.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for patient in range(patients):
        code = _patient_code("C", patient)
        site, cohort = list(SITE_MEDIANS)[patient % len(SITE_MEDIANS)], "AB"[patient % 2]
        kinds = np.roll(_ARTEFACTS, -patient).tolist() * frames
        for order, label in enumerate(rng.permutation(len(CLE_CLASSES))):
            spoilt = rng.permutation(np.arange(1, frames))[: int(artefact_share * frames)]
            sequence = cle_sequence(
                patient,
                frames,
                seed=seed,
                shape=shape,
                carcinoma=bool(label),
                site=site,
                artefacts=dict(zip(spoilt.tolist(), kinds, strict=False)),
            )
            name = f"{code}/sequence_{order}.tif"
            with atomic_path(folder / name) as partial:
                axes = {"axes": "TYX"}
                tifffile.imwrite(partial, sequence.frames, photometric="minisblack", metadata=axes)
            rows += [(name, code, CLE_CLASSES[label], site, cohort, n) for n in range(frames)]
    manifest = folder / "manifest.csv"
    write_table(manifest, ("path", "patient", "label", "site", "cohort", "frame"), rows)
    return manifest


def _patient_code(prefix: str, patient: int) -> str:
    return f"synthetic-{prefix}{patient + 1:02}"


def _boxes_in(rng: np.random.Generator, region: np.ndarray, count: int) -> Iterator[Box]:
    """Patches that lie almost wholly in the region, each far from those before it."""
    share = cv2.blur(region.astype(np.float32), (PATCH_SIZE, PATCH_SIZE), anchor=(0, 0))
    share = share[: 1 - PATCH_SIZE, : 1 - PATCH_SIZE]
    corners = rng.permutation(np.argwhere(share >= 0.96 * share.max()))[: 20 * count]
    distance = np.full(len(corners), np.inf)
    for _ in range(count):
        y, x = corners[distance.argmax()].tolist()
        yield Box(x, y)
        distance = np.minimum(distance, np.hypot(*(corners - (y, x)).T))
