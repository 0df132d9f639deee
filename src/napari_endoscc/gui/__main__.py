"""`python -m napari_endoscc.gui [FILE...]` opens napari with the dock, a study and a model."""

import sys
from pathlib import Path

import napari

from napari_endoscc.gui.dock import open_dock


def main() -> None:
    dock = open_dock(napari.Viewer(title="napari EndoSCC"))
    dock.window().showMaximized()
    dock.workspace.open_paths([Path(argument) for argument in sys.argv[1:]])
    napari.run()


if __name__ == "__main__":
    main()
