"""Channel-first images, which is the layout that the kernels vectorise on."""

import cv2
import numpy as np


def as_planes(image: np.ndarray) -> np.ndarray:
    """A grey or RGB image as one contiguous (channels, height, width) array."""
    view = np.moveaxis(np.atleast_3d(image), -1, 0)
    if view.flags.c_contiguous and view.flags.writeable:
        return view
    planes = np.empty(view.shape, dtype=image.dtype)
    cv2.split(image, list(planes))
    return planes
