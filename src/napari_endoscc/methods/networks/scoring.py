"""Running a trained network, and the model that both methods return."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from napari_endoscc.features.device import memory_explained, to_device
from napari_endoscc.imaging.prepare import Prepared
from napari_endoscc.methods.classifiers.base import softmax
from napari_endoscc.methods.confidence import Scores
from napari_endoscc.methods.familiarity import Gate
from napari_endoscc.methods.model import Arrays, HeldOut, Model
from napari_endoscc.methods.networks.layers import Network, frozen
from napari_endoscc.methods.networks.views import Cutter, Views
from napari_endoscc.methods.packing import pack, unpack
from napari_endoscc.methods.score_map import ActivationMap, ScoreMap, fuse_windows, project_windows

_IMAGES_AT_ONCE = 32


class Reading(NamedTuple):
    """A network's `Output`, as arrays."""

    logits: np.ndarray
    cell_logits: np.ndarray
    descriptors: np.ndarray


def read(network: Network, images: np.ndarray, masks: np.ndarray) -> Reading:
    device = network.dense.weight.device
    parts = []
    with torch.no_grad(), memory_explained(device):
        for start in range(0, len(images), _IMAGES_AT_ONCE):
            part = slice(start, start + _IMAGES_AT_ONCE)
            output = network(to_device(images[part], device), to_device(masks[part], device))
            parts.append([values.cpu().numpy() for values in output])
    return Reading(*map(np.concatenate, zip(*parts, strict=True)))


def probabilities_of(logits: np.ndarray) -> np.ndarray:
    return softmax(logits.astype(np.float64))


class NetworkModel(Model):
    def __init__(
        self,
        network: Network,
        cutter: Cutter,
        gate: Gate,
        held_out: HeldOut | None,
        device: torch.device,
    ) -> None:
        super().__init__(cutter.card, held_out)
        self._weights = {name: value.numpy() for name, value in network.state_dict().items()}
        with memory_explained(device):
            self._network = frozen(network, device)
        self._cutter, self._gate = cutter, gate

    @classmethod
    def restored(
        cls,
        network: Network,
        cutter: Cutter,
        held_out: HeldOut | None,
        arrays: Arrays,
        device: torch.device,
    ) -> "NetworkModel":
        for name, weight in network.state_dict().items():
            stored = arrays[f"network.{name}"]
            if stored.shape != weight.shape:
                raise ValueError(f"{name} has the wrong shape")
            weight.copy_(to_device(stored, weight.device))
        return cls(network, cutter, unpack(Gate, "gate", arrays), held_out, device)

    def arrays(self) -> Arrays:
        weights = {f"network.{k}": np.ascontiguousarray(v) for k, v in self._weights.items()}
        return weights | pack("gate", self._gate)

    def score_prepared_patches(self, patches: Sequence[Prepared]) -> Scores:
        views = [self._cutter.patch(patch) for patch in patches]
        assessable = np.array([len(view.images) for view in views], dtype=bool)
        scores = Scores.blank((len(patches),), len(self.card.classes))
        if assessable.any():
            images = np.concatenate([view.images for view in views])
            reading = read(self._network, images, np.concatenate([view.masks for view in views]))
            familiar = self._gate.familiar(reading.descriptors) & _varied(images)
            scores[assessable] = Scores(probabilities_of(reading.logits), familiar)
        return scores

    def map_prepared(self, frame: Prepared) -> ScoreMap:
        views = self._cutter.frame(frame)
        logits, descriptors = read_cells(self._network, views)
        cells = Scores(probabilities_of(logits), np.ones(views.grid.shape, dtype=bool))
        if len(views.images):
            familiar = self._gate.familiar_in_frame(descriptors)
            cells.familiar[views.assessable] = familiar & _varied(views.images)
        result = pool_cells(self._network, views, logits, cells.familiar)
        grid = views.grid
        if self._network.fuses_probabilities:
            grid, cells = project_windows(grid, cells)
        return ScoreMap(grid, cells, result, frame.field, ActivationMap(views.grid, logits))


def _varied(images: np.ndarray) -> np.ndarray:
    """A flat image is no tissue, even where saturated frames have taught the gate to allow it."""
    return (images != images[:, :1, :1]).any(axis=(1, 2, 3))


def read_cells(network: Network, views: Views) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's logits, which are NaN outside the field, and each image's descriptor."""
    logits = np.full((*views.grid.shape, network.dense.out_features), np.nan)
    if not len(views.images):
        return logits, np.empty((0, 0))
    reading = read(network, views.images, views.masks)
    inside = views.assessable
    logits[inside] = reading.cell_logits[0, inside] if views.whole else reading.logits
    return logits, reading.descriptors


def pool_cells(network: Network, views: Views, logits: np.ndarray, familiar: np.ndarray) -> Scores:
    """One result from a grid of cells."""
    inside = views.assessable
    if not inside.any():
        return Scores.blank((), logits.shape[-1])
    if network.fuses_probabilities:
        return fuse_windows(views.grid, Scores(probabilities_of(logits), familiar))
    # The dense layer is linear, so this mean equals its output for the mean of the cells.
    probabilities = probabilities_of(logits[inside].mean(axis=0))
    return Scores(probabilities, np.array(familiar[inside].mean() >= 0.5))
