"""The training loop of both networks."""

import copy
import math
import time

import numpy as np
import torch
from torch.nn import functional

from napari_endoscc.errors import EndosccError
from napari_endoscc.features.device import is_out_of_memory, to_device
from napari_endoscc.methods.networks.layers import Network, frozen
from napari_endoscc.methods.networks.schedule import Plan
from napari_endoscc.methods.networks.stream import Batch, Stream
from napari_endoscc.methods.training import balanced_weights

STAGE = "Training"
_WARM_UP = 0.05  # the share of an annealed run over which the learning rate rises
_LOSS_MEMORY = 0.9  # smooths the curve
_SECONDS_BEFORE_ESTIMATE = 5
_EXAMPLES_BEFORE_ESTIMATE = 90


class Trainer:
    """Takes optimiser steps on a network."""

    def __init__(self, network: Network, stream: Stream, plan: Plan, device: torch.device) -> None:
        self._stream, self._plan, self._device = stream, plan, device
        self.network = network.to(device)
        schedule = plan.schedule
        stem = list(network.stem.parameters())
        new = [p for name, p in network.named_parameters() if not name.startswith("stem.")]
        groups = [{"params": new, "lr": schedule.learning_rate}]
        self._stem = network.stem
        if schedule.stem_learning_rate:
            groups.append({"params": stem, "lr": schedule.stem_learning_rate})
        else:
            network.stem = frozen(network.stem, device)
        self._optimiser = torch.optim.Adam(groups, fused=device.type != "mps")
        self._rates = [group["lr"] for group in self._optimiser.param_groups]
        self._at_once = schedule.batch_size
        self._loss = self._loss_weight = 0.0
        self._done, self._total = 0, plan.examples_shown
        self._started: float | None = time.monotonic()

    def epoch(self, rows: np.ndarray, number: int, count: int) -> None:
        """Show `rows`, as epoch `number` of the `count` over which the learning rate anneals."""
        plan = self._plan
        weights = balanced_weights(plan.labels[rows], plan.groups[rows])
        for batch in self._stream.batches(rows, weights, plan.schedule.batch_size, plan.rng):
            if plan.schedule.anneal:
                self._anneal((number + batch.done / (len(rows) + 1)) / count)
            self._loss = _LOSS_MEMORY * self._loss + self._step(batch)
            self._loss_weight = _LOSS_MEMORY * self._loss_weight + batch.weights.sum()
            self.report(int(batch.done), loss=float(self._loss / self._loss_weight))
            self._estimate(self._done + batch.done)
        self._done += len(rows)

    def report(self, into_epoch: int = 0, **values: float) -> None:
        self._stream.progress.report(STAGE, self._done + into_epoch, self._total, **values)

    def snapshot(self) -> Network:
        """The network as it stands, on the CPU and with every weight in its ordinary form."""
        working, self.network.stem = self.network.stem, self._stem
        network = copy.deepcopy(self.network).cpu()
        self.network.stem = working
        return network

    def _anneal(self, position: float) -> None:
        factor = min(1, position / _WARM_UP) * (1 + math.cos(math.pi * position)) / 2
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * factor

    def _step(self, batch: Batch) -> float:
        while True:
            try:
                self._optimiser.zero_grad()
                starts = range(0, len(batch.labels), self._at_once)
                loss = sum(self._backward(batch, slice(k, k + self._at_once)) for k in starts)
                break
            except RuntimeError as error:
                if not is_out_of_memory(error) or self._at_once == 1:
                    raise
                self._at_once //= 2
                self._stream.progress.note(
                    f"The {self._device.type} device ran out of memory. Trying again with "
                    f"batches in parts of {self._at_once}."
                )
        if not math.isfinite(loss):
            raise EndosccError("Training diverged, so no model was made. Lower learning_rate.")
        self._optimiser.step()
        return loss

    def _backward(self, batch: Batch, part: slice) -> float:
        """Gradients add up over the parts, so splitting a batch leaves its step unchanged."""
        images, masks, labels, weights = (
            to_device(values[part], self._device)
            for values in (batch.images, batch.masks, batch.labels, batch.weights)
        )
        logits = self.network(images, masks).logits
        loss = functional.cross_entropy(logits, labels, reduction="none") @ weights
        loss.backward()
        return loss.item()

    def _estimate(self, done: float) -> None:
        if self._started is None or done < min(_EXAMPLES_BEFORE_ESTIMATE, self._total):
            return
        elapsed = time.monotonic() - self._started
        if elapsed > _SECONDS_BEFORE_ESTIMATE:
            self._started = None
            minutes = math.ceil(elapsed * self._total / done / 60)
            self._stream.progress.note(f"Training will take about {minutes} min in all.")
