"""`vessels`: the baseline of Barbalata and Mattos that the NBI paper compares against."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from napari_endoscc.features.texture import texture_windows
from napari_endoscc.features.vessels import SHAPE_FEATURES, vessel_features, vessel_mask
from napari_endoscc.features.windows import Windows
from napari_endoscc.imaging.diffusion import diffuse
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.imaging.speculars import specular_mask
from napari_endoscc.methods.handcrafted import Handcrafted


@dataclass(frozen=True)
class Vessels(Handcrafted):
    """The tortuosity, thickness and density of segmented vessels. A baseline to compare with."""

    name = "vessels"

    def describe(self, prepared: Prepared, grid: Grid) -> Windows:
        usable = prepared.field & ~specular_mask(prepared.image)
        shapes = vessel_features(vessel_mask(diffuse(prepared.image)), usable, grid)
        # Three numbers cannot tell tissue from anything else, so familiarity also sees texture.
        texture = texture_windows(prepared, grid)
        return replace(texture, features=np.concatenate([shapes, texture.features], axis=-1))

    @property
    def descriptor(self) -> Hashable:
        return self.name

    def columns(self, length: int, channels: int) -> np.ndarray:
        return np.arange(SHAPE_FEATURES)


METHOD = Vessels
