"""A model's card in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_endoscc.methods.model import HeldOut, Model
lazy from napari_endoscc.report.summary import card_lines

STEADY_PATIENTS = 10  # in each class. With four, the choice of folds moved a recall from 36 to 88%.


def card_text(model: Model) -> str:
    card = model.card
    height, width = card.resolution
    size = card.patch_size
    classes = (
        f"{name} ({card.examples.get(name, 0):,}{', positive' * (name == card.positive)})"
        for name in card.classes
    )
    lines = [
        f"Method: {card.method}",
        f"Trained on: {f'{size}×{size} patches' if size else 'whole frames'}, "
        f"from {card.modality.upper()} images of {width}×{height} pixels",
        f"Patients: {card.patients or 'not recorded'}",
        f"Classes (examples): {', '.join(classes)}",
    ]
    if card.evaluation:
        lines += ["Evaluation:", *_evaluation(card.evaluation)]
    elif model.held_out is not None and card.patients:
        lines += _held_out_recalls(model.held_out, card.classes)
    else:
        lines.append("It has not been tested on other patients.")
    lines.append(f"Licence: {card.licence or 'none given'}")
    return "\n".join(lines)


def _held_out_recalls(held_out: HeldOut, classes: tuple[str, ...]) -> Iterator[str]:
    fewest = min(len(set(held_out.groups[held_out.labels == n])) for n in range(len(classes)))
    if fewest < STEADY_PATIENTS:
        yield "Too few patients for a quick figure. Evaluate gives one with its interval."
        return
    yield "Recall on patients held out while fitting (Evaluate gives an independent figure):"
    predicted = held_out.probabilities.argmax(axis=1)
    for index, name in enumerate(classes):
        right = predicted[held_out.labels == index] == index
        yield f"  {name}: {np.mean(right):.0%} of {len(right):,}"


def _evaluation(summary: dict[str, Any]) -> list[str]:
    try:
        return [f"  {line}" for line in card_lines(summary)]
    except LookupError, TypeError, ValueError:  # a model file may hold any JSON here
        return ["  not in a form that this version can read"]
