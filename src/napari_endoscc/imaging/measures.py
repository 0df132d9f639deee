"""Measures of how well an image shows its tissue. Each takes float32 pixels and a mask."""

import cv2
import numpy as np

_TINY = 1e-3


def grain_and_structure(image: np.ndarray, inside: np.ndarray) -> tuple[float, float]:
    """The spread of detail finer than a cell wall, and of detail about the size of cells."""
    grain = image - _blur(image, 1)
    structure = _blur(image, 1.5) - _blur(image, 5)
    return float(grain[inside].std()), float(structure[inside].std())


def streakiness(image: np.ndarray, inside: np.ndarray) -> float:
    """How well fine lines share one direction in the streakiest quarter, from 0 to 1."""
    dx, dy = _gradient(_blur(image, 1) - _blur(image, 2))
    # Faint lines count as much as bright ones, or the edge of one gland would pass for motion.
    weight = 1 / (_blur(dx * dx + dy * dy, 2) + _TINY)
    window = (len(image) // 5,) * 2
    xx, yy, xy = (cv2.blur(weight * part, window) for part in (dx * dx, dy * dy, dx * dy))
    coherence = np.hypot(xx - yy, 2 * xy) / (xx + yy + _TINY)
    return float(np.percentile(coherence[inside], 75))


def edge_sharpness(image: np.ndarray, inside: np.ndarray) -> float:
    """How much steeper edges are than they would be if blurred; 0 is no steeper.

    Only the slope across an edge counts, so sensor noise hardly passes for sharpness.
    """
    (fine_x, fine_y), (x, y) = _gradient(image), _gradient(_blur(image, 3))
    across, blurred = (fine_x * x + fine_y * y)[inside].mean(), (x * x + y * y)[inside].mean()
    return max(0.0, float(across / (blurred + _TINY)) - 1)


def novelty(before: np.ndarray, after: np.ndarray) -> float:
    """How much two images differ, as a share of their fine detail: 0 for a copy."""
    first, second = (image - _blur(image, 1) for image in (before, after))
    detail = np.sqrt(np.mean(first**2 + second**2))
    return float(np.sqrt(np.mean((first - second) ** 2)) / (detail + _TINY))


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _gradient(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)
