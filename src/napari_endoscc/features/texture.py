"""The NBI paper's pipeline from pixels to features: mask glints, diffuse, describe."""

from typing import Literal

import numpy as np

from napari_endoscc.features.glcm import glcm_features
from napari_endoscc.features.lbp import lbp_features
from napari_endoscc.features.statistics import intensity_counts, statistics
from napari_endoscc.features.windows import MIN_USABLE_SHARE, Windows
from napari_endoscc.imaging.diffusion import STEPS, diffuse_planes
from napari_endoscc.imaging.grid import Grid
from napari_endoscc.imaging.planes import as_planes
from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.imaging.speculars import speculars_in_planes

Descriptor = Literal["lbp", "glcm"]
_DESCRIPTORS = {"lbp": lbp_features, "glcm": glcm_features}


def texture_windows(
    prepared: Prepared, grid: Grid, descriptor: Descriptor = "lbp", diffusion_steps: int = STEPS
) -> Windows:
    """Each window's descriptor, followed by its three statistics per channel."""
    planes = as_planes(prepared.image)
    usable = prepared.field & ~speculars_in_planes(planes)
    planes = diffuse_planes(planes, diffusion_steps)
    counts = intensity_counts(planes, usable, grid)
    features = [_DESCRIPTORS[descriptor](planes, usable, grid), statistics(counts)]
    assessable = counts[:, :, 0].sum(axis=-1) >= MIN_USABLE_SHARE * np.prod(grid.window)
    return Windows(grid, np.concatenate(features, axis=-1), assessable)
