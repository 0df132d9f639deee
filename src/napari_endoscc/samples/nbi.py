"""Synthetic NBI frames of the vocal folds, with the tissue type of every pixel."""

from dataclasses import dataclass

import numpy as np

from napari_endoscc.samples.drawing import Shape, blur, clouds, ramp, spots, strands
from napari_endoscc.study.classes import NBI_CLASSES

NBI_SHAPE = (540, 720)
HEALTHY, HYPERTROPHIC, LEUKOPLAKIA, IPCL = range(1, len(NBI_CLASSES) + 1)

# The share of red, green and blue that each kind of vessel takes away. NBI shows deep vessels
# as cyan and those at the surface as brown.
_DEEP = np.array([0.68, 0.38, 0.38], np.float32)
_SHALLOW = np.array([0.45, 0.62, 0.62], np.float32)


@dataclass(frozen=True, eq=False)
class NbiFrame:
    image: np.ndarray  # uint8 (H, W, 3)
    labels: np.ndarray  # uint8: 1 + an index into NBI_CLASSES, or 0 where there is no tissue
    field: np.ndarray  # bool: the endoscope's window
    speculars: np.ndarray  # bool


@dataclass(frozen=True)
class _Look:
    """What one patient's frames share."""

    mucosa: np.ndarray
    plaque: np.ndarray
    contrast: float
    vessel_width: int
    loop_density: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "_Look":
        pink, grey = np.array([196, 124, 116]), np.array([146, 134, 120])
        return cls(
            mucosa=(pink + rng.uniform(0, 0.85) * (grey - pink)) * rng.uniform(0.85, 1.1),
            plaque=np.array([rng.uniform(196, 226), 224, 206]) * rng.uniform(0.88, 1.02),
            contrast=rng.uniform(0.75, 1.1),
            vessel_width=int(rng.integers(3, 6)),
            loop_density=rng.uniform(0.004, 0.007),
        )


def nbi_frame(
    patient: int = 0, frame: int = 0, *, seed: int = 0, shape: Shape = NBI_SHAPE
) -> NbiFrame:
    """One frame with all four tissue types. From 320×400 up, each holds a 100-pixel patch."""
    look = _Look.draw(np.random.default_rng([seed, patient]))
    rng = np.random.default_rng([seed, patient, frame, 1])
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in shape)
    y, x = y[:, None], x[None, :]
    lesions = _lesions(rng, shape, y, x)
    light, airway = _lighting(rng, shape, y, x)
    field = abs(x) + abs(y) < 1.72
    field &= (abs(x) < 0.97) & (abs(y) < 0.99)
    labels = np.full(shape, HEALTHY, np.uint8)
    for label, depth in lesions.items():
        labels[depth > 0] = label
    labels[airway | ~field] = 0

    image = blur(_tissue(rng, shape, look, lesions) * light[..., None], rng.uniform(0.7, 1.1))
    glints = _glints(rng, shape) * (labels > 0)
    image += glints[..., None] * (262 - image)
    image += rng.standard_normal((*shape, 1), dtype=np.float32) * rng.uniform(1.5, 3)
    image = np.clip(np.rint(image), 0, 255).astype(np.uint8) * field[..., None]
    return NbiFrame(image, labels, field, glints > 0.9)


def _lesions(
    rng: np.random.Generator, shape: Shape, y: np.ndarray, x: np.ndarray
) -> dict[int, np.ndarray]:
    """For each lesion, a map that is positive inside it. One quarter of the frame stays healthy."""
    quarters = rng.permutation([(-1, -1), (-1, 1), (1, -1), (1, 1)]).tolist()
    lesions = {}
    for label, (down, right) in zip((HYPERTROPHIC, LEUKOPLAKIA, IPCL), quarters, strict=False):
        dy = abs(y - down * rng.uniform(0.44, 0.5)) / 0.43
        dx = abs(x - right * rng.uniform(0.48, 0.54)) / 0.37
        lesions[label] = 1 - (dy**2.6 + dx**2.6) ** (1 / 2.6) + 0.06 * clouds(rng, shape, 45)
    return lesions


def _tissue(
    rng: np.random.Generator, shape: Shape, look: _Look, lesions: dict[int, np.ndarray]
) -> np.ndarray:
    area = shape[0] * shape[1]
    vessels = blur(strands(rng, shape, area // 2600, look.vessel_width, 0.38), 0.9)
    vessels *= ramp(lesions[HYPERTROPHIC], -0.12, 0.08)
    loops = blur(spots(rng, shape, int(area * look.loop_density), (1, 3)), 1.1)
    loops = (loops + 0.1 + 0.07 * clouds(rng, shape, 12)) * ramp(lesions[IPCL], -0.1, 0.08)
    loops += 0.13 * blur(strands(rng, shape, area // 7000, 2, 0.2), 1.3)
    loops += 0.05 * clouds(rng, shape, 70) + 0.018 * clouds(rng, shape, 6)
    colour = look.mucosa.astype(np.float32) * (1 - (look.contrast * vessels)[..., None] * _DEEP)
    colour *= 1 - (look.contrast * loops)[..., None] * _SHALLOW

    edge = lesions[LEUKOPLAKIA] + 0.02 * clouds(rng, shape, 11)
    relief = 0.8 + 0.2 * ramp(edge, 0, 0.3) + 0.045 * clouds(rng, shape, 30)
    cover = ramp(edge, -0.06, 0.05)[..., None]
    return colour + cover * (relief[..., None] * look.plaque.astype(np.float32) - colour)


def _lighting(
    rng: np.random.Generator, shape: Shape, y: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The light that falls on each pixel, and the dark gap between the folds."""
    light = 1.08 - 0.2 * ((x - rng.uniform(-0.3, 0.3)) ** 2 + (y - rng.uniform(-0.3, 0.3)) ** 2)
    light *= rng.uniform(0.85, 1.05) + 0.03 * clouds(rng, shape, 150)
    opening = rng.uniform(0.03, 0.06) * (0.75 - y)
    from_gap = abs(x - rng.uniform(-0.04, 0.04) * y) - opening
    light *= 0.03 + 0.72 * ramp(from_gap, -0.015, 0.025) + 0.25 * ramp(from_gap, 0, 0.14)
    return light, from_gap < 0.015


def _glints(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Small reflections, from 0 to 1, in clusters as on wet tissue."""
    scattered = spots(rng, shape, shape[0] * shape[1] // 1800, (1, 4)) > 0.3
    wet = clouds(rng, shape, 60)
    return ramp(blur(scattered & (wet > np.quantile(wet[::8, ::8], 0.85)), 0.9), 0.1, 0.65)
