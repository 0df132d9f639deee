"""The median along the sequence, and its histogram for each site."""

import numpy as np
from qtpy.QtCore import Signal

from napari_endoscc.gui.plot import THRESHOLD_COLOUR, Plot, Series
from napari_endoscc.gui.plot_axis import Axis
from napari_endoscc.gui.quality.table import Table
from napari_endoscc.imaging.medians import median_label
from napari_endoscc.imaging.quality import NOISY_RAW_MEDIAN

FLAG_COLOUR = "#e69f00"


class SequencePlot(Plot):
    frame_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__(Axis("Frame (shaded: excluded)", whole=True), Axis(), height=160)
        self.clicked.connect(lambda x: self.frame_clicked.emit(round(x)))

    def show_table(self, table: Table | None, chosen: np.ndarray | None) -> None:
        if table is None or chosen is None:
            self.set_shaded([])
            self.set_series([])
            return
        shown = slice(table.shown)
        frames, medians = np.arange(table.shown), table.medians[shown]
        highest = 1.05 * np.nanmax(medians, initial=NOISY_RAW_MEDIAN) if table.shows_raw else 255
        self.x_axis.limits = -0.5, table.shown - 0.5
        self.y_axis.limits = np.nanmin(medians, initial=0), highest
        self.y_axis.label = median_label(table.shows_raw)
        heights = np.nan_to_num(medians)  # a frame with no field has no median, but a flag
        chosen = chosen[shown]
        flagged = table.flagged()[shown] & ~chosen
        edges = np.flatnonzero(np.diff(np.pad(table.excluded[shown], 1))) - 0.5
        self.set_shaded(edges.reshape(-1, 2).tolist())
        self.set_series(
            [
                Series("", frames, medians),
                Series("flagged", frames[flagged], heights[flagged], FLAG_COLOUR, "dots"),
                Series("chosen", frames[chosen], heights[chosen], THRESHOLD_COLOUR, "dots"),
            ]
        )


class SiteHistograms(Plot):
    def __init__(self) -> None:
        super().__init__(Axis(log=True), Axis("Share of frames"), height=180)

    def show_table(self, table: Table | None, label: str | None) -> None:
        edges, shares = table.histograms(label) if table else (np.empty(0), {})
        if table and shares:
            self.x_axis.label = f"{median_label(table.shows_raw)}, log scale"
            self.x_axis.limits = min(edges[0], 50 if table.shows_raw else 10), edges[-1]
        steps = edges.repeat(2)[1:-1]
        self.set_series([Series(site, steps, share.repeat(2)) for site, share in shares.items()])
