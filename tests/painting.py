"""Ways to paint over what lies outside a field of view."""

import cv2
import numpy as np


def writing(shape):
    marks = np.zeros(shape, np.uint8)
    for y in range(15, shape[0], 24):
        cv2.putText(marks, "SYNTHETIC 1970-01-01 " * 6, (0, y), 0, 0.6, 255, 2)
    return marks > 127


def painted(frame, inside):
    """The frame with its outside black, white, grey, written on and noisy."""
    top = int(frame.max())
    noise = np.random.default_rng(0).integers(0, top + 1, frame.shape)
    white, grey = np.iinfo(frame.dtype).max, np.median(frame[inside])
    for paint in (0, white, grey, top * writing(frame.shape), noise):
        yield np.where(inside, frame, paint).astype(frame.dtype)
