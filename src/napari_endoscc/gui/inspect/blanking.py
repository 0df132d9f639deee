"""Checking a map by blanking its hottest regions."""

import cv2
import numpy as np

from napari_endoscc.gui.widgets import Button, Stack, Text
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.progress import Progress
lazy from napari_endoscc.methods.explanations import Blanking, check_by_blanking

LAYER, CHECKING = "Blanked regions", "Checking the map"
TIP = "Blanking the hottest regions should lower the chosen class more than blanking others."


class BlankingView(Stack):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.check, self.result = Button("Check this frame's map", self._check, TIP), Text()
        super().__init__(self.check, self.result)
        for change in (workspace.frame_changed, workspace.model_changed, workspace.blind_changed):
            change.connect(self._clear)
        self._clear()

    def _clear(self) -> None:
        workspace = self._workspace
        workspace.jobs.cancel(CHECKING)
        workspace.canvas.remove(LAYER)
        self.result.clear()
        self.check.require("" if workspace.frames is not None else "Open a recording first.")

    def _check(self) -> None:
        workspace = self._workspace
        request, label = workspace.maps.requests(workspace.frame)[0], workspace.maps.class_name

        def check(progress: Progress) -> Blanking:
            pixels = request.frames.read(request.index)
            return check_by_blanking(request.model, pixels, progress, label, request.disc)

        workspace.jobs.start(CHECKING, check, self._show)

    def _show(self, blanking: Blanking) -> None:
        self.result.setText(blanking.summary)
        mask = blanking.mask.astype(np.uint8)
        outline = mask - cv2.erode(mask, np.ones((5, 5), np.uint8), borderValue=0)
        colours = {None: "transparent", 1: "white"}
        self._workspace.canvas.show_labels(LAYER, outline, colormap=colours)
