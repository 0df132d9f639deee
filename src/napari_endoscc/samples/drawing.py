"""Random textures from which the synthetic tissue is drawn."""

import cv2
import numpy as np

Shape = tuple[int, int]


def clouds(rng: np.random.Generator, shape: Shape, scale: float) -> np.ndarray:
    """Smooth noise of about unit variance, with features `scale` pixels apart."""
    coarse = rng.standard_normal([int(side / scale) + 3 for side in shape], dtype=np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 before `start` and 1 after `end`, with a smooth rise between them."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def spots(rng: np.random.Generator, shape: Shape, count: int, radii: Shape) -> np.ndarray:
    """Ellipses of random strength, from 0 to 1, with half-axes between the two `radii`."""
    canvas = np.zeros(shape, np.uint8)
    for _ in range(count):
        centre = int(rng.integers(shape[1])), int(rng.integers(shape[0]))
        axes = rng.integers(radii[0], radii[1] + 1, 2).tolist()
        strength = int(rng.integers(110, 256))
        cv2.ellipse(canvas, centre, axes, rng.uniform(0, 180), 0, 360, strength, -1, cv2.LINE_AA)
    return canvas / np.float32(255)


def strands(
    rng: np.random.Generator, shape: Shape, count: int, width: int, winding: float
) -> np.ndarray:
    """Winding lines, from 0 to 1, that share a rough direction and taper as vessels do."""
    canvas = np.zeros(shape, np.uint8)
    direction = rng.normal(np.pi / 2, 0.4)
    for _ in range(count):
        turns = np.convolve(rng.normal(0, winding, 52), np.hanning(5), "valid")
        angles = direction + rng.normal(0, 0.45) + turns + rng.normal(0, 0.07, 48).cumsum()
        path = 4 * np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(axis=0)
        path += rng.uniform(0, shape[::-1]) - path[24]
        strength, thickest = int(rng.integers(140, 256)), int(rng.integers(1, width + 1))
        for points, thickness in ((path, max(1, thickest - 1)), (path[:30], thickest)):
            line = [points.astype(np.int32)]
            cv2.polylines(canvas, line, False, strength, thickness, cv2.LINE_AA)
    return canvas / np.float32(255)


def cells(
    rng: np.random.Generator, shape: Shape, centres: np.ndarray, wall: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mosaic around (y, x) centres: its walls, from 0 to 1, and a random shade per cell."""
    seeds = np.ones(shape, np.uint8)
    seeds[tuple((centres % shape).astype(int).T)] = 0
    _, owner = cv2.distanceTransformWithLabels(
        seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    edges = (owner != np.roll(owner, 1, axis=0)) | (owner != np.roll(owner, 1, axis=1))
    shades = rng.standard_normal(owner.max() + 1, dtype=np.float32)[owner]
    return blur(edges, wall) * (2 * wall), blur(shades, wall)
