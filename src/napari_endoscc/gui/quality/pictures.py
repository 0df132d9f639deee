"""Each step of preparation as a picture. Nothing here touches a widget."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from napari_endoscc.imaging.extrapolation import extent_of, extrapolate
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Prepared
lazy from napari_endoscc.features.vessels import vessel_mask
lazy from napari_endoscc.imaging.diffusion import diffuse
lazy from napari_endoscc.imaging.speculars import specular_mask

FIELD = "Field of view"
MAX_SIZE = 720


class Picture(NamedTuple):
    data: np.ndarray
    grid: Grid | None = None


class Step(NamedTuple):
    draw: Callable[[Prepared], Picture]
    tip: str
    colours: tuple[str, ...] = ()  # of a mask's values from 1 up; none for an image


def _field(prepared: Prepared) -> Picture:
    width = 3 + 2 * (max(prepared.field.shape) // 500)
    near = cv2.dilate(prepared.field.view(np.uint8), np.ones((width, width), np.uint8))
    return Picture(~prepared.field * (1 + near))


def _extrapolation(prepared: Prepared) -> Picture:
    extent = extent_of(prepared)
    size = int(np.clip(max(extent.sides), 1, MAX_SIZE))
    step = extent.scale(size)
    return Picture(extrapolate(prepared, size), Grid(extent.origin, step, step, (size, size)))


def _diffusion(prepared: Prepared) -> Picture:
    return Picture(diffuse(prepared.image))


def _speculars(prepared: Prepared) -> Picture:
    return Picture(specular_mask(prepared.image) & prepared.field)


def _vessels(prepared: Prepared) -> Picture:
    return Picture(vessel_mask(_diffusion(prepared).data) & prepared.field)


STEPS = {
    FIELD: Step(_field, "What is tinted blue enters no result", ("#0072b280", "#56b4e9")),
    "8-bit compression": Step(
        lambda prepared: Picture(prepared.image),
        "CLE: the field's 0.5th to 99.5th percentile, stretched over 0 to 255",
    ),
    "Extrapolation": Step(_extrapolation, "What the networks see: the field, mirrored at its edge"),
    "Diffusion": Step(_diffusion, "Smoothing that keeps edges, before texture is measured"),
    "Specular mask": Step(_speculars, "NBI: glints, which count in no feature", ("#ff00ff",)),
    "Vessel mask": Step(_vessels, "What the vessel method measures", ("#00e5ff",)),
}
