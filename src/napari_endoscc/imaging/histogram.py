"""Exact percentiles of 8- and 16-bit pixels, by counting instead of sorting."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def ranked_values(values: np.ndarray, mask: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """What `np.sort(values[mask])[ranks]` gives, for flat uint16 values and ascending ranks."""
    counts = np.zeros(2**16, np.uint32)
    for pixel in range(len(values)):
        if mask[pixel]:
            counts[values[pixel]] += 1
    found = np.empty(len(ranks))
    value, below = 0, 0
    for number in range(len(ranks)):
        while below + counts[value] <= ranks[number]:
            below += counts[value]
            value += 1
        found[number] = value
    return found
