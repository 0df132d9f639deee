"""Single-frame files shown as one sequence."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_endoscc.media.recording import Recording


class StillSequence(Recording):
    """Stills of differing size are padded at the right and bottom, so positions stay true."""

    def __init__(self, path: Path, stills: Sequence[Recording], warnings: Sequence[str]) -> None:
        shapes = {still.frame_shape for still in stills}
        size = max(shape[0] for shape in shapes), max(shape[1] for shape in shapes)
        shape = (*size, 3) if any(len(shape) == 3 for shape in shapes) else size
        dtype = np.result_type(*{still.dtype for still in stills})
        super().__init__(path, len(stills), shape, dtype)
        self._stills = stills
        self.warnings = tuple(warnings)
        if any(shape[:2] != size for shape in shapes):
            self.warnings += (f"The images in {path} differ in size; black fills the gaps.",)
        scales = {still.microns_per_pixel for still in stills}
        self.microns_per_pixel = scales.pop() if len(scales) == 1 else None

    def locate(self, index: int) -> tuple[Path, int]:
        return self._stills[index].path, 0

    def _read(self, index: int) -> np.ndarray:
        image = self._stills[index][0]
        if image.shape == self.frame_shape and image.dtype == self.dtype:
            return image
        frame = np.zeros(self.frame_shape, self.dtype)
        height, width = image.shape[:2]
        np.atleast_3d(frame)[:height, :width] = np.atleast_3d(image)
        return frame
