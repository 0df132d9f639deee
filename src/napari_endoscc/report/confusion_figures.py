"""The confusion matrix, in numbers and in example images."""

from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.axes import Axes

from napari_endoscc.evaluation.cases import Cases
from napari_endoscc.evaluation.measures import Figures
from napari_endoscc.evaluation.metrics import ratio
from napari_endoscc.imaging.geometry import PATCH_SIZE
from napari_endoscc.imaging.prepare import as_rgb
from napari_endoscc.methods.regions import Region, read_regions
from napari_endoscc.report.drawing import Picture, finish, panels, shortened
from napari_endoscc.report.wording import percent
from napari_endoscc.study.examples import Examples

MOST_CLASSES_IN_DETAIL = 10

_THUMBNAIL = 56
_MARGIN = 3
_CELL = 2 * (_THUMBNAIL + _MARGIN)


def confusion_matrices(result: Figures, classes: Sequence[str]) -> Picture:
    figure, axes = panels(2, 4.2)
    for each, key, title in zip(axes, ("assessed", "accepted"), _titles(result), strict=True):
        matrix = np.array(result[key]["confusion"])
        shares = ratio(matrix, matrix.sum(axis=1, keepdims=True))
        edges = np.arange(len(classes) + 1) - 0.5
        each.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.1)
        _label_axes(each, classes, title)
        if len(classes) <= MOST_CLASSES_IN_DETAIL:
            _write_counts(each, matrix, shares)
    caption = "Confusion matrix: the number of cases, and their share of the true class."
    return finish(figure, "confusion", caption)


def visual_confusion(result: Figures, cases: Cases, examples: Examples, seed: int) -> Picture:
    figure, axes = panels(2, 5)
    shuffled = cases[np.random.default_rng(seed).permutation(len(cases))]
    shown = (shuffled[shuffled.assessable], shuffled[shuffled.accepted])
    edge = len(examples.classes) - 0.5
    for each, own, title in zip(axes, shown, _titles(result), strict=True):
        each.imshow(_mosaic(own, examples), extent=(-0.5, edge, edge, -0.5), interpolation="none")
        _label_axes(each, examples.classes, title)
    caption = (
        "The confusion matrix in images: up to four cases a cell, drawn at random. Of a whole "
        "frame, only the centre is shown."
    )
    return finish(figure, "examples", caption)


def _titles(result: Figures) -> tuple[str, str]:
    accepted = result["accepted"]
    return (
        f"All {result['assessed']['cases']:,} with an answer",
        f"The {accepted['cases']:,} accepted ({percent(accepted['kept'])})",
    )


def _label_axes(axes: Axes, classes: Sequence[str], title: str) -> None:
    names = [shortened(name, 20) for name in classes]
    crowded = max(map(len, names)) * len(names) > 44
    angle, side = (30, "right") if crowded else (0, "center")
    axes.set_xticks(range(len(names)), names, rotation=angle, ha=side)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="True", title=title, ylim=(len(names) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def _write_counts(axes: Axes, matrix: np.ndarray, shares: np.ndarray) -> None:
    for (row, column), cases in np.ndenumerate(matrix):
        share = float(shares[row, column])
        axes.text(
            column,
            row,
            f"{cases:,}\n{percent(share)}" if cases else "0",
            color="white" if share > 0.6 else "black",
            fontsize=10 if len(matrix) <= 5 else 6,
            ha="center",
            va="center",
        )


def _mosaic(cases: Cases, examples: Examples) -> np.ndarray:
    count = cases.class_count
    corners, rows = [], []
    for cell, own in cases.split_by(cases.labels * count + cases.predicted).items():
        for slot, row in zip(np.ndindex(2, 2), own.rows, strict=False):
            corners.append(_CELL * np.array(divmod(cell, count)) + _THUMBNAIL * np.array(slot))
            rows.append(row)
    mosaic = np.full((count * _CELL, count * _CELL, 3), 244, dtype=np.uint8)
    for region in read_regions(examples.subset(rows), examples.modality, PATCH_SIZE):
        top, left = corners[region.index] + _MARGIN
        mosaic[top : top + _THUMBNAIL, left : left + _THUMBNAIL] = _thumbnail(region)
    return mosaic


def _thumbnail(region: Region) -> np.ndarray:
    """Names are burned in around the field and near its edges, so neither is shown."""
    image = as_rgb(region.prepared.image) * region.prepared.field[..., None]
    if not region.is_patch:
        side = max(1, min(image.shape[:2]) // 2)
        top, left = ((length - side) // 2 for length in image.shape[:2])
        image = image[top : top + side, left : left + side]
    return cv2.resize(image, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
