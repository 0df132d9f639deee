"""Synthetic CLE sequences in raw 16-bit values, with their disc, lesion and artefacts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from napari_endoscc.imaging.field import disc_mask
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.samples.drawing import Shape, blur, cells, clouds, ramp

Artefact = Literal["noisy", "motion", "doubled", "lost_contact"]

CLE_SHAPE = (576, 576)
SITE_MEDIANS = {"vocal fold": 330, "alveolar ridge": 560, "inner lip": 900}  # typical raw values


@dataclass(frozen=True, eq=False)
class CleSequence:
    frames: np.ndarray  # uint16 (N, H, W)
    disc: Disc
    carcinoma: np.ndarray  # bool (H, W), the same for every frame
    artefacts: Mapping[int, Artefact]  # by frame number


def cle_sequence(
    patient: int = 0,
    frames: int = 12,
    *,
    seed: int = 0,
    shape: Shape = CLE_SHAPE,
    carcinoma: bool = False,
    lesion: Disc | None = None,
    disc: Disc | None = None,
    site: str = "alveolar ridge",
    artefacts: Mapping[int, Artefact] | None = None,
    overlays: bool = False,
) -> CleSequence:
    """A probe drifting over healthy tissue or carcinoma.

    `lesion` puts carcinoma at that place in every frame. `overlays` burns in a time stamp, a logo
    and a scale bar. A doubled frame repeats the one before it.
    """
    disc = disc or Disc((shape[1] - 1) / 2, (shape[0] - 1) / 2, min(shape) / 2 - 2)
    artefacts = dict(artefacts or {})
    cell_size = 2 * disc.radius / np.random.default_rng([seed, patient]).uniform(12, 17)
    rng = np.random.default_rng([seed, patient, carcinoma, 1])
    field = disc_mask(shape, disc)
    diseased = field & (disc_mask(shape, lesion) if lesion else carcinoma)
    probe = _Probe(rng, disc, diseased if lesion else np.full(shape, carcinoma), cell_size)
    level = SITE_MEDIANS[site] * rng.lognormal(0, 0.2)

    stack = np.empty((frames, *shape), np.uint16)
    for index in range(frames):
        artefact = artefacts.get(index)
        if artefact == "doubled" and index:
            stack[index] = stack[index - 1]
            continue
        brightness = level * (1 + 0.15 * np.sin(index / 5 + patient))
        stack[index] = _expose(rng, probe.scan(artefact), brightness, artefact) * field
        if overlays:
            _burn_overlays(stack[index], index)
    return CleSequence(stack, disc, diseased, artefacts)


class _Probe:
    """Scans sheets of tissue, which are larger than its field, along a looping path."""

    def __init__(
        self, rng: np.random.Generator, disc: Disc, diseased: np.ndarray, cell_size: float
    ) -> None:
        self._rng, self._disc = rng, disc
        self._shape = diseased.shape[0], diseased.shape[1]
        sheet = int(4 * disc.radius), int(4 * disc.radius)
        weight = blur(diseased, cell_size / 8)
        kinds = ((_healthy, 1 - weight, ~diseased), (_carcinoma, weight, diseased))
        self._sheets = [
            (draw(rng, sheet, cell_size), share) for draw, share, where in kinds if where.any()
        ]
        self._y, self._x = np.indices(diseased.shape, dtype=np.float32)
        self._turn = rng.uniform(0, 2 * np.pi)

    def scan(self, artefact: Artefact | None) -> np.ndarray:
        """The next frame's fluorescence, with a mean near 1."""
        rng, radius = self._rng, self._disc.radius
        self._turn += rng.uniform(0.2, 0.45)
        place = radius * (
            2 + 2j + (0.7 + 0.25 * np.sin(1.37 * self._turn)) * np.exp(1j * self._turn)
        )
        glow = np.exp(0.12 * clouds(rng, self._shape, radius))
        if artefact == "lost_contact":
            return glow
        y, x = self._y, self._x
        if artefact == "motion":
            # Tissue that keeps pace with the scan line is drawn out into streaks.
            start = self._disc.y - rng.uniform(0.2, 1) * radius
            late = np.maximum(y - np.float32(start), 0)
            y, x = y - 0.96 * late, x + rng.uniform(-1, 1) * late
        x, y = x + np.float32(place.real - self._disc.x), y + np.float32(place.imag - self._disc.y)
        return glow * sum(
            share * cv2.remap(sheet, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT_101)
            for sheet, share in self._sheets
        )


def _healthy(rng: np.random.Generator, shape: Shape, size: float) -> np.ndarray:
    """An even honeycomb, in which the dye outlines each cell."""
    rows, columns = np.mgrid[: shape[0] / size / 0.87, : shape[1] / size].reshape(2, -1)
    centres = size * np.column_stack([0.87 * rows, columns + rows % 2 / 2])
    centres += rng.normal(0, 0.17 * size, centres.shape)
    walls, shades = cells(rng, shape, centres, max(size / 13, 0.7))
    sheet = 1 + walls * (0.9 + 0.25 * clouds(rng, shape, size)) + 0.07 * shades
    return _warp(rng, sheet + 0.06 * clouds(rng, shape, size / 5), size, 0.07)


def _carcinoma(rng: np.random.Generator, shape: Shape, size: float) -> np.ndarray:
    """Nests of small, dark, uneven cells between pools of leaked dye."""
    centres = rng.uniform(0, shape, (int(3 * shape[0] * shape[1] / size**2), 2))
    walls, shades = cells(rng, shape, centres, max(size / 14, 0.7))
    leaks = ramp(clouds(rng, shape, 1.7 * size) + 0.5 * clouds(rng, shape, size / 2), -0.5, 1.3)
    sheet = (0.75 + 0.25 * walls + 0.85 * leaks) * np.exp(0.16 * shades)
    return _warp(rng, sheet + 0.06 * clouds(rng, shape, size / 5), size, 0.1)


def _warp(rng: np.random.Generator, sheet: np.ndarray, size: float, strength: float) -> np.ndarray:
    """Bend straight walls, and bring the median to 1 so that brightness gives no class away."""
    shape = sheet.shape[0], sheet.shape[1]
    y, x = (
        axis + np.float32(strength * size) * clouds(rng, shape, size)
        for axis in np.indices(shape, dtype=np.float32)
    )
    bent = cv2.remap(sheet, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT_101)
    return bent / np.median(bent[::4, ::4])


def _expose(
    rng: np.random.Generator, scene: np.ndarray, level: float, artefact: Artefact | None
) -> np.ndarray:
    """Add the detector's noise, which swamps a weak signal."""
    if artefact in ("noisy", "lost_contact"):
        level = rng.uniform(55, 85) if artefact == "noisy" else rng.uniform(35, 60)
    grain = 2 * blur(rng.standard_normal(scene.shape, dtype=np.float32), 0.7)
    signal = np.float32(level) * scene
    return np.clip(signal + grain * np.sqrt(600 + 2 * signal.clip(0)), 0, 8191)


def _burn_overlays(frame: np.ndarray, index: int) -> None:
    height, width = frame.shape
    marks = np.zeros(frame.shape, np.uint8)
    scale = width / 1300
    for text, x, y in (
        (f"00:00:{index / 8:05.2f}", 0.02, 0.055),
        ("SYNTHETIC", 0.02, 0.97),
        ("20 um", 0.87, 0.97),
    ):
        cv2.putText(marks, text, (int(x * width), int(y * height)), 0, scale, 255)
    cv2.rectangle(marks, (2, 2), (int(0.26 * width), int(0.075 * height)), 255)
    marks[int(0.91 * height) : int(0.92 * height), int(0.84 * width) : int(0.93 * width)] = 255
    frame[marks > 127] = frame.max()
