"""A frame with its class map drawn over it, and a legend beneath."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.confidence import Status
from napari_endoscc.methods.score_map import ScoreMap

OPACITY = 0.3
_LINE = 22
_MARGIN = 6
_WHITE = (255, 255, 255)
_SMALLEST_MARKED_CELL = 12
# Colour is never the only cue: accepted cells show their class's number, rejected ones a sign.
_SIGNS = {Status.UNSURE: "?", Status.UNFAMILIAR: "x"}
_REJECTED_COLOURS = {Status.UNSURE: (160, 160, 160), Status.UNFAMILIAR: (200, 0, 200)}


def render_overlay(image: np.ndarray, scores: ScoreMap, card: ModelCard, tau: float) -> np.ndarray:
    """RGB. All that lies outside the field is blanked, since names are burned in there."""
    rgb = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    entries = _legend_entries(card, tau)
    status = scores.cells.status(tau)
    entry = np.select(
        [status == Status.ACCEPTED, status == Status.NOT_ASSESSABLE],
        [scores.cells.predicted, -1],
        len(card.classes) + status.astype(int) - Status.UNSURE,
    )
    palette = np.array([colour for _, colour, _ in entries], dtype=np.uint8)
    tint = scores.grid.paint(palette[entry], rgb.shape, 0)
    tinted = scores.grid.paint((entry >= 0).astype(np.uint8), rgb.shape, 0)
    picture = cv2.copyTo(cv2.addWeighted(rgb, 1 - OPACITY, tint, OPACITY, 0), tinted, rgb.copy())
    if min(scores.grid.step) >= _SMALLEST_MARKED_CELL:
        _mark_cells(picture, scores, entry, [sign for sign, _, _ in entries])
    picture = cv2.bitwise_and(picture, picture, mask=scores.field.view(np.uint8))
    return np.vstack([picture, _legend(entries, rgb.shape[1])])


Entries = tuple[tuple[str, tuple[int, ...], str], ...]  # sign, colour and meaning


def _legend_entries(card: ModelCard, tau: float) -> Entries:
    classes = [
        (str(number), ImageColor.getrgb(card.colours[name])[:3], name)
        for number, name in enumerate(card.classes, start=1)
    ]
    meanings = {Status.UNSURE: f"unsure (τ = {tau:.3g})", Status.UNFAMILIAR: "unfamiliar"}
    return (*classes, *((_SIGNS[s], _REJECTED_COLOURS[s], meanings[s]) for s in _SIGNS))


def _mark_cells(picture: np.ndarray, scores: ScoreMap, entry: np.ndarray, signs: list[str]) -> None:
    ys, xs = scores.grid.centres(0), scores.grid.centres(1)
    for row, column in np.argwhere(entry >= 0):
        corner = round(xs[column]) - 4, round(ys[row]) + 4
        cv2.putText(
            picture, signs[entry[row, column]], corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4, _WHITE
        )


@lru_cache(maxsize=8)
def _legend(entries: Entries, width: int) -> np.ndarray:
    import matplotlib  # for its font, which covers more scripts than Pillow's own

    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 13)
    strip = Image.new("RGB", (width, _LINE * len(entries) + _MARGIN))
    draw = ImageDraw.Draw(strip)
    x = y = _MARGIN
    for sign, colour, meaning in entries:
        text = f"{sign}  {' '.join(meaning.split())}"
        length = _LINE + round(draw.textlength(text, font))
        if x > _MARGIN and x + length > width:
            x, y = _MARGIN, y + _LINE
        draw.rectangle((x, y, x + 14, y + 14), colour)
        draw.text((x + _LINE, y), text, _WHITE, font)
        x += length + 3 * _MARGIN
    return np.asarray(strip)[: y + _LINE]
