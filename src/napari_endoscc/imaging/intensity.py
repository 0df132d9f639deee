"""Raw values: their percentiles inside the field, and their compression to 8 bits."""

import numpy as np

COMPRESSION_PERCENTILES = (0.5, 99.5)


def compress(grey: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Stretch the field's 0.5th to 99.5th percentile over 0 to 255. Outside is zero."""
    if not field.any():
        return np.zeros(grey.shape, np.uint8)
    low, high = np.percentile(grey[field], COMPRESSION_PERCENTILES)
    scaled = np.clip(np.rint((grey - low) * (255 / max(high - low, 1))), 0, 255)
    return scaled.astype(np.uint8) * field


def to_eight_bit(image: np.ndarray) -> np.ndarray:
    """Scale by the range of the type, so that colours and brightness keep their meaning."""
    if image.dtype == np.uint8:
        return image
    return np.rint(image.clip(0) * (255 / np.iinfo(image.dtype).max)).astype(np.uint8)
