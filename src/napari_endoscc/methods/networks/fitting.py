"""From examples to a model: epochs, validation patients, the check for collapse and the gate."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch

from napari_endoscc.errors import EndosccError
from napari_endoscc.features.device import memory_explained
from napari_endoscc.methods.familiarity import Gate
from napari_endoscc.methods.model import HeldOut
from napari_endoscc.methods.networks.layers import Network, frozen
from napari_endoscc.methods.networks.loop import Trainer
from napari_endoscc.methods.networks.schedule import Plan, Schedule
from napari_endoscc.methods.networks.scoring import (
    NetworkModel,
    pool_cells,
    read_cells,
)
from napari_endoscc.methods.networks.stream import Stream
from napari_endoscc.methods.networks.views import Views
from napari_endoscc.methods.training import balanced_weights

_DESCRIPTORS_PER_FRAME = 8
_EXAMPLES_CENTRED = 32


class _Assessment(NamedTuple):
    places: np.ndarray  # of the examples that are assessable
    probabilities: np.ndarray
    descriptors: list[np.ndarray]


def fit_network(
    network: Network, stream: Stream, schedule: Schedule, seed: int, device: torch.device
) -> NetworkModel:
    has_patches = stream.cutter.card.patch_size is not None
    plan = Plan(stream.examples, has_patches, schedule, seed)
    if schedule.validation != "none" and not len(plan.validation):
        stream.progress.note("There are too few patients to keep any aside for validation.")
    with memory_explained(device):
        trainer = Trainer(network, stream, plan, device)
        _centre(trainer.network, stream, plan)
        network, held_out = _train_validated(trainer, stream, plan)
        for epoch in range(plan.later_epochs):
            trainer.epoch(plan.draw(everyone=True), epoch, plan.later_epochs)
            network = trainer.snapshot()
        gate = _checked_gate(frozen(network, device), stream, plan)
        return NetworkModel(network, stream.cutter, gate, held_out, device)


def _centre(network: Network, stream: Stream, plan: Plan) -> None:
    rows = plan.draw(everyone=False)[:_EXAMPLES_CENTRED]
    if descriptors := _assess(network, stream.views(rows)).descriptors:
        mean = np.concatenate(descriptors).mean(axis=0)
        network.centre.copy_(torch.from_numpy(mean)[:, None, None])


def _train_validated(
    trainer: Trainer, stream: Stream, plan: Plan
) -> tuple[Network, HeldOut | None]:
    """Train without the validation patients. Return the network and its results on them."""
    network, held_out, accuracy = trainer.snapshot(), None, -math.inf
    for epoch in range(plan.first_epochs):
        trainer.epoch(plan.draw(everyone=False), epoch, plan.first_epochs)
        places, probabilities, _ = _assess(trainer.network, stream.views(plan.validation))
        if len(places):
            rows = plan.validation[places]
            results = HeldOut(probabilities, plan.labels[rows], plan.groups[rows])
            loss, latest = _loss_and_accuracy(results)
            trainer.report(validation_loss=loss, validation_accuracy=latest)
            if plan.may_stop_after(epoch + 1) and latest < accuracy:
                stream.progress.note(f"Validation accuracy fell, so epoch {epoch} is kept.")
                break
            held_out, accuracy = results, latest
        network = trainer.snapshot()
    return network, held_out


def _loss_and_accuracy(results: HeldOut) -> tuple[float, float]:
    """With the classes counting equally."""
    weights = balanced_weights(results.labels)
    right = results.probabilities[np.arange(len(weights)), results.labels]
    hits = results.probabilities.argmax(axis=1) == results.labels
    return float(np.mean(-np.log(right + 1e-12) * weights)), float(np.mean(hits * weights))


def _checked_gate(network: Network, stream: Stream, plan: Plan) -> Gate:
    """Look at a sample of the training data again: refuse a collapse, and learn what is usual."""
    rows = plan.sample_to_check()
    views = stream.progress.track(stream.views(rows), "Checking the model", len(rows))
    places, probabilities, descriptors = _assess(network, views)
    rows, classes = rows[places], stream.examples.classes
    if absent := set(range(len(classes))) - set(plan.labels[rows]):
        raise EndosccError(
            f"No example of '{classes[min(absent)]}' shows tissue inside a field of view, "
            "so no model was made."
        )
    predicted = np.unique(probabilities.argmax(axis=1))
    if len(predicted) == 1:
        raise EndosccError(
            f"Training collapsed: the network calls every example '{classes[predicted[0]]}', so "
            "no model was made. Try more epochs, a lower learning_rate or more examples."
        )
    rows = np.repeat(rows, [len(each) for each in descriptors])
    groups = plan.groups[rows] if stream.examples.groups is not None else None
    return Gate.fit(np.concatenate(descriptors), plan.labels[rows], groups)


def _assess(network: Network, examples: Iterable[tuple[int, Views]]) -> _Assessment:
    """Score examples exactly as the model will."""
    places, probabilities, descriptors = [], [], []
    for place, views in examples:
        logits, described = read_cells(network, views)
        places.append(place)
        probabilities.append(pool_cells(network, views, logits, views.assessable).probabilities)
        descriptors.append(described[:: math.ceil(len(described) / _DESCRIPTORS_PER_FRAME)].copy())
    return _Assessment(np.array(places, dtype=int), np.array(probabilities), descriptors)
