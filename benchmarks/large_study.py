"""The dock with 100,000 patches in 1,000 synthetic recordings: opening, clicking and scrolling."""

import itertools
import shutil
import statistics
import time
from dataclasses import replace
from functools import partial

from benchmarks.driver import Driver, measure_apart
from benchmarks.harness import Row, print_rows

RECORDINGS, FRAMES, PATCHES = 1000, 10, 10
SHAPE = (1008, 1280)


def measure():
    return measure_apart("benchmarks.large_study", write_study)


def write_study(folder):
    from napari_endoscc.imaging.geometry import Box
    from napari_endoscc.study.classes import NBI_CLASSES
    from napari_endoscc.study.records import NewAnnotation
    from napari_endoscc.study.relinking import describe
    from napari_endoscc.study.store import Study

    clip = describe(_write_clip(folder / "clip.mp4"))
    files = [
        replace(clip, path=shutil.copy(clip.path, folder / f"{n}.mp4"), patient=f"S{n // 4}")
        for n in range(RECORDINGS)
    ]
    with Study.create(folder / "large.endoscc") as study:
        keys = study.add_recordings(files)
        study.add_annotations(
            NewAnnotation(key, NBI_CLASSES[n % 4], frame, Box(120 + 100 * n, 300))
            for key, frame, n in itertools.product(keys, range(FRAMES), range(PATCHES))
        )


def _write_clip(path):
    import av
    import numpy as np

    from napari_endoscc.samples.nbi import nbi_frame

    image = nbi_frame(0, 0, shape=SHAPE).image
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=25, height=SHAPE[0], width=SHAPE[1])
        for number in range(FRAMES):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(image, 2 * number, 1))))
        container.mux(stream.encode())
    return path


class LargeStudyDriver(Driver):
    def open_large(self, when):
        workspace = self.workspace
        opening = partial(workspace.open_study, self.folder / "large.endoscc")
        took = self.timed(opening, lambda: workspace.canvas.get("Patches") is not None)
        self.rows.append(Row(f"Opening the study {when}, until its first frame is drawn", took))
        self.settle()

    def click(self):
        from qtpy.QtCore import QPoint, Qt
        from qtpy.QtTest import QTest

        self.dock.open_step("Annotate")
        self.settle()
        canvas, layer = self.viewer.window._qt_viewer.canvas, self.workspace.canvas.get("Patches")
        drawn, clicks, redraws = [], [], []
        canvas.events.draw.connect(lambda _: drawn.append(layer.nshapes), position="last")
        step = round(110 * self.viewer.scene.camera.zoom)
        for row, column in itertools.product(range(3), range(-4, 4)):
            at = canvas.native.rect().center() + QPoint(column * step, row * step)
            QTest.mousePress(canvas.native, Qt.MouseButton.LeftButton, pos=at)
            self.pause(0.05)
            release = partial(QTest.mouseRelease, canvas.native, Qt.MouseButton.LeftButton, pos=at)
            wanted = layer.nshapes + 1
            clicks.append(self.timed(release, lambda wanted=wanted: wanted in drawn))
            redraws.append(self.timed(canvas.native.update, lambda: True))
            self.pause(0.2)
        assert self.workspace.study.counts().total() == RECORDINGS * FRAMES * PATCHES + len(clicks)
        self.spread("A click, from release until stored and drawn", clicks)
        self.rows.append(Row("Of that, drawing the canvas, median", statistics.median(redraws)))

    def scroll(self):
        gallery = self.dock.open_step("Review").gallery
        self.rows.append(Row("Listing the gallery", self.timed(lambda: 0, lambda: gallery.tiles)))
        self.settle()
        bar = gallery.verticalScrollBar()

        def scroll_to(position):
            return self.timed(partial(bar.setValue, position), lambda: True)

        def is_loaded():
            tiles = (gallery.tiles[row] for row in gallery.rows_in_view())
            return all(gallery.thumbnails.get(tile.where) is not None for tile in tiles)

        self.spread("A scroll step, as thumbnails load", [scroll_to(40 * n) for n in range(200)])
        jumps = [partial(bar.setValue, bar.maximum() * n // 10) for n in range(1, 11)]
        self.spread("A jump, until its thumbnails show", [self.timed(j, is_loaded) for j in jumps])

    def pause(self, seconds):
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    def spread(self, work, times):
        self.rows.append(Row(f"{work}, median", statistics.median(times)))
        self.rows.append(Row(f"{work}, longest", max(times)))


def run(folder):
    driver = LargeStudyDriver(folder)
    driver.open_dock()
    driver.rows.clear()
    driver.open_large("straight after start-up")
    driver.click()
    driver.scroll()
    driver.dock.open_step("Data")
    driver.workspace.create_study(folder / "empty.endoscc")
    driver.open_large("again")
    driver.finish()


def main():
    print_rows(measure())


if __name__ == "__main__":
    main()
