"""The shared plot widget."""

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor

from napari_endoscc.gui.plot import Axis, Plot, Series


def shown(qtbot, x, y, series):
    plot = Plot(x, y)
    qtbot.addWidget(plot)
    plot.resize(400, 150)
    plot.set_series(series)
    plot.grab()
    return plot


def reddest_near(plot, x, y):
    image, at = plot.grab().toImage(), (plot.point(x, y) * plot.devicePixelRatioF()).toPoint()
    near = [image.pixelColor(at.x() + dx, at.y() + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)]
    return max(colour.red() - colour.blue() for colour in near)


def test_clicks_and_the_threshold_give_values_on_a_log_axis(qtbot):
    series = Series("a", np.array([10, 1000]), np.array([0, 1]))
    plot = shown(qtbot, Axis(log=True), Axis(), [series])
    halfway = (plot.point(10, 0.5) + plot.point(1000, 0.5)) / 2
    with qtbot.waitSignal(plot.clicked) as clicked:
        qtbot.mouseClick(plot, Qt.MouseButton.LeftButton, pos=halfway.toPoint())
    assert clicked.args[0] == pytest.approx(100, rel=0.02)
    plot.set_threshold(0.52)
    with qtbot.waitSignal(plot.threshold_moved) as moved:
        qtbot.mouseClick(plot, Qt.MouseButton.LeftButton, pos=halfway.toPoint())
    assert moved.args[0] == pytest.approx(0.5, abs=0.01)


def test_a_long_curve_keeps_its_one_spike_and_its_gap(qtbot):
    y = np.zeros(100_000)
    y[30_000], y[60_000:70_000] = 1, np.nan
    plot = shown(qtbot, Axis(), Axis(), [Series("", np.arange(len(y)), y, "#ff0000")])
    assert reddest_near(plot, 30_000, 0.9) > 80
    assert reddest_near(plot, 50_000, 0) > 80
    assert reddest_near(plot, 65_000, 0) < 20


def test_the_plot_follows_the_theme(qtbot):
    plot = shown(qtbot, Axis(), Axis(), [Series("", np.arange(2), np.arange(2))])
    plot.setStyleSheet(f"color: {QColor('red').name()}")
    assert reddest_near(plot, 0.1, 0.5) > 20  # a grid line


@pytest.mark.parametrize("seed", range(20))
def test_ticks_are_few_and_in_range(seed):
    rng = np.random.default_rng(seed)
    low = 10 ** rng.uniform(-3, 3)
    high = low * 10 ** rng.uniform(0.5, 3)
    values = [value for value, _ in Axis(limits=(low, high), log=bool(seed % 2)).ticks()]
    assert 1 <= len(values) <= 6
    assert low * 0.99 <= min(values) <= max(values) <= high * 1.01
