"""The dock's cost at start-up, playback with a map, redraws, and stalls of the GUI thread.

`--cold` also compiles every kernel afresh, as on a first run. That takes a few minutes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from copy import copy
from dataclasses import astuple
from pathlib import Path

from benchmarks.harness import Row, print_rows
from tests.virtual_display import ensure_display

PLAYED_FRAMES = 96
PROBE_RATE = 12  # frames a second, the fastest that CLE probes record


def measure(cold=False):
    return measure_apart("benchmarks.gui", _write_data, cold)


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


def _write_data(folder):
    import tifffile

    from napari_endoscc.samples.cle import cle_sequence
    from napari_endoscc.samples.writers import write_cle_samples, write_nbi_samples

    write_nbi_samples(folder / "nbi", patients=2, frames=1, patches=5, shape=(1072, 1920))
    write_cle_samples(folder / "cle", patients=4, frames=4, artefact_share=0)
    frames = cle_sequence(9, PLAYED_FRAMES, carcinoma=True).frames
    tifffile.imwrite(folder / "played.tif", frames, metadata={"axes": "TYX"})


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
        self._drawn = set()
        self.viewer.window._qt_viewer.canvas.events.draw.connect(self._note_drawing)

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

    def refit(self):
        workspace, redraws = self.workspace, []
        study, refitted = workspace.study, []
        self.stall("first live map, importing PyTorch", lambda: workspace.set_live(True))
        workspace.model_changed.connect(lambda: refitted.append(time.perf_counter()))

        def click(x):
            before = workspace.model
            study.add_patch(study.recording_at(workspace.place[0]).id, 0, x, 400, "healthy")
            self.until(lambda: workspace.maps.shown[0][0].model is not before)
            self.until(lambda: True)
            redraws.append(1000 * (time.perf_counter() - refitted[-1]))

        self.stall("five live refits", lambda: [click(x) for x in range(1100, 1600, 100)])
        self.rows.append(Row("Redraw of a 1920×1072 map after a refit, median", sorted(redraws)[2]))
        moves = [
            self.timed(lambda t=t: workspace.set_tau(t), lambda: True) for t in (0.5, 0.7, 0.9)
        ]
        self.rows.append(Row("Redraw of that map after moving τ, median", sorted(moves)[1]))
        workspace.set_live(False)

    def play(self):
        """Milliseconds for each frame that napari's playback draws, with its map if it has one."""
        self._rewind()
        slider, start = self.viewer.window._qt_viewer.dims, time.perf_counter()
        slider.play(0, fps=PROBE_RATE, loop_mode="once")
        self.until(lambda: PLAYED_FRAMES - 1 in self._drawn or not slider.is_playing)
        slider.stop()
        return 1000 * (time.perf_counter() - start) / max(len(self._drawn - {0}), 1)

    def play_waiting(self):
        """The same with the dock's Play button, which waits for each map."""
        from napari.settings import get_settings

        get_settings().application.playback_fps = PROBE_RATE
        self._rewind()
        start = time.perf_counter()
        self.workspace.maps.player.play()
        self.until(lambda: PLAYED_FRAMES - 1 in self._drawn)
        return 1000 * (time.perf_counter() - start) / len(self._drawn - {0})

    def race(self):
        """Milliseconds a frame when each is asked for as soon as the last has been drawn."""
        self._rewind()
        start = time.perf_counter()
        for frame in range(1, PLAYED_FRAMES):
            self.workspace.go_to(frame)
            self.until(lambda frame=frame: frame in self._drawn)
        return 1000 * (time.perf_counter() - start) / (PLAYED_FRAMES - 1)

    def _rewind(self):
        self.workspace.go_to(0)
        self.settle()
        self._drawn = set()

    def _note_drawing(self, event):
        if self.workspace.model is None or self.workspace.maps.shown:
            self._drawn.add(self.workspace.frame)

    def playback(self, name):
        from napari_endoscc.features.embedding import MAPS

        workspace, model = self.workspace, self.workspace.model
        workspace.set_model(None)
        workspace.show(self.folder / "played.tif")
        self.settle()
        played, raced = self.play(), self.race()
        work = f"A CLE frame with its `{name}` map"
        for button, play in ("napari's", self.play), ("the dock's", self.play_waiting):
            MAPS.clear()
            workspace.set_model(copy(model))  # which has no cached map
            self.rows.append(Row(f"{work}, first playing with {button} button", play(), played))
        self.rows.append(Row(f"{work}, cached, as fast as possible", self.race(), raced))


def run(folder):
    driver = Driver(folder)
    driver.open_dock()
    driver.open_study("nbi")
    driver.train("texture")
    driver.refit()
    driver.open_study("cle")
    for method in ("ppf:epochs=3", "embedding"):
        driver.train(method)
        driver.playback(method.partition(":")[0])
    driver.finish()


def main():
    print_rows(measure(cold="--cold" in sys.argv))


if __name__ == "__main__":
    main()
