"""What the dock's and `qc`'s plots of medians share."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

NO_SITE = "no site"
_BINS_A_DECADE = 16


def median_label(raw: bool) -> str:
    return "Median raw value" if raw else "Median (8 bit, not raw)"


def site_histograms(
    medians: Mapping[str, Counter[float]],
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Log-spaced bin edges, and the share of each site's frames in each bin.

    `medians` counts each site's frames by their median. Those under 1 count as 1.
    """
    bins = {
        site: np.floor(_BINS_A_DECADE * np.log10(np.clip(list(counts), 1, None))).astype(int)
        for site, counts in sorted(medians.items())
    }
    if not bins:
        return np.empty(0), {}
    used = np.concatenate(list(bins.values()))
    first, count = used.min() - 1, np.ptp(used) + 3
    shares = {
        site: np.bincount(own - first, list(medians[site].values()), count) / medians[site].total()
        for site, own in bins.items()
    }
    return 10 ** ((first + np.arange(count + 1)) / _BINS_A_DECADE), shares
