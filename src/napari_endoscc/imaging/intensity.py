"""Raw values: their percentiles inside the field, and their compression to 8 bits."""

from collections.abc import Sequence

import cv2
import numpy as np

COMPRESSION_PERCENTILES = (0.5, 99.5)


def percentiles(grey: np.ndarray, field: np.ndarray, percents: Sequence[float]) -> np.ndarray:
    """`np.percentile(grey[field], percents)`, for a field that is not empty."""
    from napari_endoscc.imaging.histogram import ranked_values  # numba would slow the dock's start

    if grey.dtype not in (np.uint8, np.uint16, np.int16):
        return np.percentile(grey[field], percents)
    lowest = np.iinfo(grey.dtype).min
    values = grey.astype(np.uint16, copy=False).ravel()
    places = np.divide(percents, 100) * (np.count_nonzero(field) - 1)
    ranks = np.array(sorted([*np.floor(places), *np.ceil(places)]))
    found = ranked_values(values + np.uint16(-lowest) if lowest else values, field.ravel(), ranks)
    return np.interp(places, ranks, found) + lowest


def compress(grey: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Stretch the field's 0.5th to 99.5th percentile over 0 to 255. Outside is zero."""
    if not field.any():
        return np.zeros(grey.shape, np.uint8)
    low, high = percentiles(grey, field, COMPRESSION_PERCENTILES)
    gain = 255 / (high - low) if high > low else 0
    stretched = cv2.addWeighted(grey, gain, grey, 0, -gain * low, dtype=cv2.CV_8U)
    return np.multiply(stretched, field.view(np.uint8), out=stretched)


def to_eight_bit(image: np.ndarray) -> np.ndarray:
    """Scale by the range of the type, so that colours and brightness keep their meaning."""
    if image.dtype == np.uint8:
        return image
    return np.rint(image.clip(0) * np.float32(255 / np.iinfo(image.dtype).max)).astype(np.uint8)
