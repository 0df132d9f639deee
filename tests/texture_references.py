"""Slow, plain answers that the fast kernels are tested and timed against."""

import numpy as np
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern


def numpy_diffusion(image, steps, kappa=20.0, rate=0.2):
    """Perona-Malik with no flow across the border, not yet rounded."""
    image = image.astype(np.float32)
    for _ in range(steps):
        down, right = np.diff(image, axis=0), np.diff(image, axis=1)
        down = rate * down / (1 + (down / kappa) ** 2)
        right = rate * right / (1 + (right / kappa) ** 2)
        image[:-1] += down
        image[1:] -= down
        image[:, :-1] += right
        image[:, 1:] -= right
    return image


def skimage_lbp_codes(plane):
    return [local_binary_pattern(plane, 8 * radius, radius, "uniform") for radius in (1, 2, 3)]


def skimage_glcm(plane):
    """(12 offsets, 4 properties). scikit-image needs √2 d to step d pixels diagonally."""
    straight = graycomatrix(plane, [1, 2, 3], [0, np.pi / 2], symmetric=True, normed=True)
    diagonal = graycomatrix(
        plane, np.sqrt(2) * np.arange(1, 4), [np.pi / 4, 3 * np.pi / 4], symmetric=True, normed=True
    )
    matrices = np.stack([straight, diagonal], axis=-1).reshape(256, 256, 3, 4)
    names = "contrast", "correlation", "energy", "homogeneity"
    return np.stack([graycoprops(matrices, name).ravel() for name in names], axis=-1)
