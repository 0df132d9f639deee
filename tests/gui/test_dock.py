"""Opening and closing the dock, and its size."""

import subprocess
import sys

import pytest
from painted_model import PaintedModel, write_frames
from qtpy.QtCore import QPoint
from qtpy.QtWidgets import QAbstractButton, QScrollArea

from napari_endoscc.gui.dock import PANELS, open_dock
from napari_endoscc.gui.widgets import Button, Fold

CLOSE_DURING_A_JOB = """
import sys, time

def refuse_network(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), arguments
sys.addaudithook(refuse_network)

import napari
from napari import settings
from qtpy.QtCore import QTimer

settings._SETTINGS = settings.NapariSettings(config_path=None)
viewer = napari.Viewer()
_, dock = viewer.window.add_plugin_dock_widget("napari-endoscc")
print("heavy:", sorted({"torch", "sklearn", "matplotlib", "av"} & set(sys.modules)))

def work(progress):
    try:
        while True:
            progress.report("Working", loss=1.0)
            time.sleep(0.2)
    finally:
        print("stopped")

dock.workspace.jobs.start("Job", work, on_update=lambda _: QTimer.singleShot(0, viewer.close))
napari.run()
"""


def test_a_fresh_dock_is_light_and_closing_it_during_a_job_is_clean(qapp):
    command = [sys.executable, "-c", CLOSE_DURING_A_JOB]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.stdout.splitlines() == ["heavy: []", "stopped"], result.stderr
    assert result.returncode == 0
    assert "Traceback" not in result.stderr


def test_every_control_is_within_reach_on_a_small_screen(window, tmp_path):
    for step in PANELS:
        for button in window.step(step).findChildren(Button):
            assert button.isEnabled() or button.toolTip(), f"{button.text()} gives no reason"
    window.workspace.create_study(tmp_path / "study.endoscc")
    window.drop(write_frames(tmp_path / f"{'a long name ' * 10}.tif", 50, 150))
    window.workspace.set_model(PaintedModel())
    window.settle()
    for step in PANELS:
        panel = window.step(step)
        for fold in panel.findChildren(Fold):
            fold.expand()
        window.settle()
        assert (window.main.width(), window.main.height()) == (1366, 768), step
        page = panel.parent().parent()
        assert isinstance(page, QScrollArea)
        assert page.horizontalScrollBar().maximum() == 0, f"{step} is too wide"
        for button in filter(QAbstractButton.isVisible, panel.findChildren(QAbstractButton)):
            page.ensureWidgetVisible(button)
            corner = button.mapTo(page.viewport(), QPoint(1, 1))
            assert page.viewport().rect().contains(corner), f"{step}: {button.text()}"


def test_closing_the_dock_cancels_its_jobs_and_frees_the_study(window, tmp_path):
    path, model, workspace = tmp_path / "study.endoscc", PaintedModel(), window.workspace
    workspace.create_study(path)
    window.drop(write_frames(tmp_path / "a.tif", 50, 150))
    workspace.set_model(model)
    window.settle()
    model.may_run.clear()
    workspace.jobs.start("Job", lambda _: model.may_run.wait(30), pytest.fail)
    window.viewer.window.remove_dock_widget(window.dock)
    model.may_run.set()
    assert [layer.name for layer in window.viewer.layers] == ["Frames"]

    reopened = open_dock(window.viewer).workspace
    reopened.open_study(path)
    window.wait(lambda: reopened.frames is not None and not reopened.jobs.active)
    reopened.study.add_class("another")
    dock = open_dock(window.viewer)
    assert dock.status.geometry().bottom() > dock.height() - 10  # no empty half beneath it
    assert len(window.viewer.layers) == 1
