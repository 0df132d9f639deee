"""A real window for the benchmarks, with a heartbeat that shows when its thread stalls."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple
from pathlib import Path

from benchmarks.harness import Row
from tests.virtual_display import ensure_display


def measure_apart(module, write_data, cold=False):
    """The window has a process of its own, since first imports are among what is measured."""
    ensure_display()
    with tempfile.TemporaryDirectory() as folder:
        write_data(Path(folder))
        settings = {"NAPARI_CONFIG": f"{folder}/napari.yaml", "XDG_CONFIG_HOME": folder}
        if cold:
            settings["NUMBA_CACHE_DIR"] = f"{folder}/kernels"
        script = f"import sys, pathlib, {module}; {module}.run(pathlib.Path(sys.argv[1]))"
        subprocess.run(
            [sys.executable, "-c", script, folder], env=os.environ | settings, check=True
        )
        return [Row(*row) for row in json.loads(Path(folder, "rows.json").read_text())]


class Driver:
    def __init__(self, folder):
        import napari
        from qtpy.QtCore import QEventLoop, Qt, QTimer

        self.folder, self.rows = folder, []
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1366, 768)
        self._loop, self._beats, self._done = QEventLoop(), [], None
        self._heart = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._heart.timeout.connect(self._beat)
        self._heart.start()
        shown = time.perf_counter()
        self.until(lambda: time.perf_counter() > shown + 1)  # napari's own first drawing

    def _beat(self):
        self._beats.append(time.perf_counter())
        if self._done and self._done():
            self._done = None
            self._loop.quit()

    def until(self, done):
        self._done = done
        self._loop.exec()

    def settle(self):
        for _ in range(3):  # one job's end may start another, and the last one draws
            self.until(lambda: not self.workspace.jobs.active)

    def timed(self, action, done):
        """Milliseconds from an action until its result has been drawn."""
        start = time.perf_counter()
        action()
        self.until(done)
        self.until(lambda: True)
        return 1000 * (time.perf_counter() - start)

    def stall(self, name, action):
        self._beats = [time.perf_counter()]
        action()
        self.settle()
        gaps = [b - a for a, b in zip(self._beats, self._beats[1:], strict=False)]
        self.rows.append(Row(f"Longest stall: {name}", 1000 * max(gaps)))

    def finish(self):
        (self.folder / "rows.json").write_text(json.dumps([astuple(row) for row in self.rows]))
        self.viewer.close()

    def open_dock(self):
        def add():
            self.dock = self.viewer.window.add_plugin_dock_widget("napari-endoscc")[1]

        self.rows.append(Row("Opening the dock", self.timed(add, lambda: True)))
        self.workspace = self.dock.workspace
        self.workspace.message.connect(lambda text, bad: bad and print(text, file=sys.stderr))
        self.workspace.set_live(False)

    def open_study(self, modality):
        self.workspace.create_study(self.folder / f"{modality}.endoscc")
        manifest = self.folder / modality / "manifest.csv"
        self.stall(
            f"adding {modality.upper()} files", lambda: self.workspace.open_paths([manifest])
        )

    def train(self, method):
        from napari_endoscc.methods.registry import parse_method

        options = parse_method(method)
        self.stall(f"training `{method}`", lambda: self.workspace.trainer.train(options))
