"""The dock's cost at start-up, playback with a map, redraws, and stalls of the GUI thread.

`--cold` also compiles every kernel afresh, as on a first run. That takes a few minutes.
"""

import sys
import time
from copy import copy

from benchmarks.driver import Driver, measure_apart
from benchmarks.harness import Row, print_rows

PLAYED_FRAMES = 96
PROBE_RATE = 12  # frames a second, the fastest that CLE probes record


def measure(cold=False):
    return measure_apart("benchmarks.gui", write_data, cold)


def write_data(folder):
    import tifffile

    from napari_endoscc.samples.cle import cle_sequence
    from napari_endoscc.samples.writers import write_cle_samples, write_nbi_samples

    write_nbi_samples(folder / "nbi", patients=2, frames=1, patches=5, shape=(1072, 1920))
    write_cle_samples(folder / "cle", patients=4, frames=4, artefact_share=0)
    frames = cle_sequence(9, PLAYED_FRAMES, carcinoma=True).frames
    tifffile.imwrite(folder / "played.tif", frames, metadata={"axes": "TYX"})


class MapDriver(Driver):
    def open_dock(self):
        super().open_dock()
        self._drawn = set()
        self.viewer.window._qt_viewer.canvas.events.draw.connect(self._note_drawing)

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
        MAPS.clear()
        workspace.set_model(copy(model))  # which has no cached map
        self.rows.append(Row(f"{work}, first playing", self.play(), played))
        self.rows.append(Row(f"{work}, cached, as fast as possible", self.race(), raced))


def run(folder):
    driver = MapDriver(folder)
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
