"""The figures of `qc`: the median along a sequence, and its histogram for each site."""

from collections import Counter
from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, ScalarFormatter

from napari_endoscc.imaging.medians import median_label, site_histograms
from napari_endoscc.imaging.quality import NOISY_RAW_MEDIAN
from napari_endoscc.report import drawing

_NOISY = f"Very noisy below {NOISY_RAW_MEDIAN}"


def sequence_svg(
    name: str, frames: np.ndarray, medians: np.ndarray, flagged: np.ndarray, raw: bool
) -> bytes:
    """A frame with no field has NaN for its median, and its flag is drawn at zero."""
    figure, (axes,) = drawing.panels(1, 3)
    axes.plot(frames, medians, linewidth=1)
    (dots,) = axes.plot(frames[flagged], np.nan_to_num(medians[flagged]), ".")
    entries = [(dots, "Flagged")]
    if raw:
        entries.append((axes.axhline(NOISY_RAW_MEDIAN, color=drawing.MUTED, ls="dashed"), _NOISY))
    axes.set(title=drawing.shortened(name, 80), xlabel="Frame", ylabel=median_label(raw))
    axes.set_ylim(bottom=np.nanmin(medians, initial=0))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    drawing.legend(axes, entries, (1.01, 0.8))
    return drawing.finish(figure, name, "").svg


def histograms_svg(medians: Mapping[str, Counter[float]], raw: bool, title: str) -> bytes:
    figure, (axes,) = drawing.panels(1, 4)
    edges, shares = site_histograms(medians)
    entries: list[tuple[object, str]] = []
    for (site, share), dash in zip(shares.items(), cycle(drawing.DASHES)):
        name = f"{drawing.shortened(site)} (n = {medians[site].total():,})"
        entries.append((axes.stairs(share, edges, linestyle=dash, linewidth=1.5), name))
    if raw:
        entries.append((axes.axvline(NOISY_RAW_MEDIAN, color=drawing.MUTED), _NOISY))
    axes.set(title=title, xscale="log", xlabel=f"{median_label(raw)}, log scale")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    drawing.share_axis(axes, "y", "Share of the site's frames")
    drawing.legend(axes, entries)
    return drawing.finish(figure, title, "").svg
