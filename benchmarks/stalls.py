"""The GUI thread's longest stall in every step's jobs, from the click until the result is drawn."""

import shutil
from functools import partial

from benchmarks import gui
from benchmarks.driver import Driver, measure_apart
from benchmarks.harness import print_rows


def write_data(folder):
    import tifffile

    gui.write_data(folder)
    frames, scale = tifffile.imread(folder / "played.tif"), {"axes": "TYX", "unit": "um"}
    tifffile.imwrite(folder / "scaled.tif", frames, imagej=True, resolution=(2, 2), metadata=scale)


class StepDriver(Driver):
    def step(self, name):
        self.stall(f"opening {name}", self.dock.buttons[name].click)
        return self.dock.open_step(name)

    def press(self, *texts):
        from qtpy.QtWidgets import QAbstractButton

        for text in texts:
            buttons = self.dock.findChildren(QAbstractButton)
            (button,) = [one for one in buttons if one.text() == text and one.isVisible()]
            assert button.isEnabled(), text
            self.stall(text, button.click)

    def quality(self):
        panel = self.step("Quality")
        self.press(*(name for name, box in panel.layers.boxes.items() if box.isEnabled()))
        self.press("Histograms by site", "Suggest frames to label")
        for box in panel.layers.boxes.values():
            box.setChecked(False)
        self.settle()

    def review(self):
        from napari_endoscc.gui.review.advice import TITLES

        views = self.step("Review").filters.view
        for view, title in TITLES.items():
            self.stall(f"listing {view}", partial(views.setCurrentText, view))
            self.press(title)

    def inspect(self):
        self.step("Inspect")
        self.press("Probability", "Activation", "Where model and label differ", "Find")
        self.press("Superpixels and areas", "Superpixel map")
        self.press("Blanking check", "Check this frame's map")
        self.press("Compare with a second model", "Keep this one", "Remove")

    def share(self):
        from qtpy.QtWidgets import QFileDialog

        copy = shutil.copy(self.workspace.study.path, self.folder / "copy.endoscc")
        QFileDialog.getExistingDirectory = lambda *_: str(self.folder)
        QFileDialog.getOpenFileName = lambda *_: (str(copy), "")
        self.step("Data")
        self.press("Export the model's maps and overlays too", "Export…", "Merge a copy…")


def run(folder):
    driver = StepDriver(folder)
    driver.open_dock()
    driver.open_study("nbi")
    driver.step("Annotate")
    driver.step("Train")
    driver.press("Train")
    driver.review()
    driver.step("Evaluate")
    driver.press("Evaluate by patient")
    driver.inspect()
    driver.share()
    driver.open_study("cle")
    scaled = partial(driver.workspace.open_paths, [folder / "scaled.tif"])
    driver.stall("adding a file with a scale", scaled)
    driver.quality()
    driver.step("Train")
    driver.train("inception-cam:epochs=2")
    driver.step("Inspect")
    driver.finish()


def main():
    print_rows(measure_apart("benchmarks.stalls", write_data))


if __name__ == "__main__":
    main()
