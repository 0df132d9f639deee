"""`texture`: the method of Moccia et al., with every feature set that they compare."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_endoscc.features.statistics import STATISTICS_PER_CHANNEL
from napari_endoscc.features.texture import Descriptor, texture_windows
from napari_endoscc.features.windows import Windows
from napari_endoscc.imaging.diffusion import STEPS
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.methods.handcrafted import Handcrafted
from napari_endoscc.methods.options import option


@dataclass(frozen=True)
class Texture(Handcrafted):
    """Texture features and a tuned classifier. Fast, and needs no download."""

    name = "texture"

    features: Literal["lbp+stat", "lbp", "glcm+stat", "glcm", "stat"] = option(
        "lbp+stat", "Local binary patterns, co-occurrence features or first-order statistics"
    )
    diffusion: int = option(STEPS, "Steps of anisotropic diffusion", minimum=0, maximum=50)

    def describe(self, prepared: Prepared, grid: Grid) -> Windows:
        return texture_windows(prepared, grid, self._texture, self.diffusion)

    @property
    def descriptor(self) -> Hashable:
        return self._texture, self.diffusion

    def columns(self, length: int, channels: int) -> np.ndarray:
        is_statistic = np.arange(length) >= length - STATISTICS_PER_CHANNEL * channels
        return np.flatnonzero(
            np.where(is_statistic, "stat" in self.features, self.features != "stat")
        )

    @property
    def _texture(self) -> Descriptor:
        return "glcm" if "glcm" in self.features else "lbp"


METHOD = Texture
