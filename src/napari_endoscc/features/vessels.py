"""Vessel segmentation by a matched filter, and the shape of what it finds."""

from functools import cache

import cv2
import numpy as np

from napari_endoscc.imaging.grid import Grid

SCALES = ((1.5, 9), (1.0, 5))  # σ across the vessel, and the length along it
ORIENTATIONS = 8
EDGE_MEAN = 31
THRESHOLD_FACTOR = 2.3
# Where the method takes a mean or maximum over the image we take it over a patch-sized
# surround, so that a window of a frame is segmented like a cut-out patch.
SURROUND = 101
MIN_AREA = 12
MIN_SEGMENT = 5
SHAPE_FEATURES = 3

_SIDES = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32)
_CORNERS = np.array([[1, 0, 1], [0, 0, 0], [1, 0, 1]], np.float32)


def vessel_mask(image: np.ndarray) -> np.ndarray:
    """True on dark lines in the green channel (MF-FDOG: Zhang et al., 2010)."""
    green = (image if image.ndim == 2 else image[..., 1]).astype(np.float32)
    found = np.logical_or(*(_segment(green, sigma, length) for sigma, length in SCALES))
    _, parts, stats, _ = cv2.connectedComponentsWithStats(found.view(np.uint8))
    return found & (stats[:, cv2.CC_STAT_AREA] >= MIN_AREA)[parts]


def vessel_features(vessels: np.ndarray, usable: np.ndarray, grid: Grid) -> np.ndarray:
    """(rows, columns, 3): tortuosity, thickness and density."""
    from skimage.morphology import skeletonize

    vessels = vessels & usable
    skeleton = skeletonize(vessels)
    features = np.zeros((*grid.shape, SHAPE_FEATURES), np.float32)
    for cell in np.ndindex(grid.shape):
        window = grid.slices(*cell)
        area = vessels[window].sum()
        features[cell] = (
            _tortuosity(skeleton[window]),
            area / max(skeleton[window].sum(), 1),
            area / max(usable[window].sum(), 1),
        )
    return features


def _segment(green: np.ndarray, sigma: float, length: int) -> np.ndarray:
    line = np.zeros_like(green)
    edge = np.zeros_like(green)
    for matched, derivative in _filters(sigma, length):
        np.maximum(line, cv2.filter2D(green, -1, matched), out=line)
        # The derivative's lobes cancel over a line, but add up at a step edge.
        slope = cv2.blur(cv2.filter2D(green, -1, derivative), (EDGE_MEAN, EDGE_MEAN))
        np.maximum(edge, np.abs(slope), out=edge)
    edge /= cv2.dilate(edge, np.ones((SURROUND, SURROUND), np.uint8)) + 1e-3
    return line > (1 + edge) * THRESHOLD_FACTOR * cv2.blur(line, (SURROUND, SURROUND)) + 1e-2


@cache
def _filters(sigma: float, length: int) -> list[tuple[np.ndarray, np.ndarray]]:
    reach = int(np.hypot(3 * sigma, length / 2))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    filters = []
    for angle in np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS:
        across = x * np.cos(angle) + y * np.sin(angle)
        along = y * np.cos(angle) - x * np.sin(angle)
        support = (np.abs(across) <= 3 * sigma + 1e-9) & (np.abs(along) <= length / 2)
        gaussian = np.exp(-(across**2) / (2 * sigma**2)) * support
        matched = (gaussian[support].mean() - gaussian) * support
        filters.append((matched.astype(np.float32), (across * gaussian).astype(np.float32)))
    return filters


def _tortuosity(skeleton: np.ndarray) -> float:
    """Total arc over total chord of the stretches between branch points; 1 if there are none."""
    sides, corners = _neighbours(skeleton)
    stretches = skeleton & (sides + corners <= 2)
    sides, corners = _neighbours(stretches)
    count, parts = cv2.connectedComponents(stretches.view(np.uint8))
    arcs = np.bincount(parts[stretches], (sides + np.sqrt(2) * corners)[stretches] / 2, count)
    y, x = np.nonzero(stretches & (sides + corners == 1))
    ends = np.argsort(parts[y, x], kind="stable").reshape(-1, 2)  # an open stretch has two
    chords = np.hypot(np.diff(y[ends]), np.diff(x[ends])).ravel()
    arcs = arcs[parts[y, x][ends[:, 0]]]
    long = arcs >= MIN_SEGMENT
    return float(arcs[long].sum() / chords[long].sum()) if long.any() else 1.0


def _neighbours(lines: np.ndarray) -> list[np.ndarray]:
    pixels = lines.astype(np.uint8)
    return [cv2.filter2D(pixels, -1, k, borderType=cv2.BORDER_CONSTANT) for k in (_SIDES, _CORNERS)]
