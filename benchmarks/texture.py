"""The texture kernels beside NumPy and scikit-image."""

import numpy as np

from benchmarks.harness import DATA, Row, best_time, hd_frames, print_rows
from napari_endoscc import train
from napari_endoscc.features.glcm import glcm_features
from napari_endoscc.features.windows import whole_image
from napari_endoscc.imaging.diffusion import diffuse
from napari_endoscc.imaging.planes import as_planes
from tests.texture_references import numpy_diffusion, skimage_glcm, skimage_lbp_codes

BASELINE_STEPS = 5  # fewer than our own, which favours the baseline


def stock_pipeline(frame):
    smooth = numpy_diffusion(frame, BASELINE_STEPS).round().astype(np.uint8)
    return [skimage_lbp_codes(smooth[..., channel]) for channel in range(3)]


def glcm_row(frame):
    patch = as_planes(diffuse(frame[400:500, 600:700].copy()))
    usable, grid = np.ones((100, 100), bool), whole_image((100, 100))
    return Row(
        "GLCM features of one patch; scikit-image",
        best_time(lambda: glcm_features(patch, usable, grid), 20),
        best_time(lambda: [skimage_glcm(plane) for plane in patch], 3),
    )


def measure():
    model = train(DATA / "nbi-laryngeal", method="texture")
    frames = list(hd_frames(5))
    tenfold = np.tile(frames[0], (2, 5, 1))[:, :8192]
    ours = np.mean([best_time(lambda frame=frame: model.score_frame(frame)) for frame in frames])
    stock = best_time(lambda: stock_pipeline(frames[0]), 2, warm_up=False)
    return [
        Row("`texture` map of 1920×1072; NumPy diffusion and scikit-image LBP", ours, stock),
        Row("`texture` map of 8192×2144", best_time(lambda: model.score_frame(tenfold), 3)),
        glcm_row(frames[1]),
    ]


def main():
    print_rows(measure())


if __name__ == "__main__":
    main()
