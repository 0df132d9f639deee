"""The training loop of both networks."""

import copy
import math
import time
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch.nn import functional
from torch.optim.adam import adam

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
        new = [p for name, p in network.named_parameters() if not name.startswith("stem.")]
        self._optimisers = [_Adam(new, schedule.learning_rate)]
        self._stem = network.stem
        if schedule.stem_learning_rate:
            self._optimisers.append(_Adam([*self._stem.parameters()], schedule.stem_learning_rate))
        else:
            network.stem = frozen(network.stem, device)
        self._at_once = schedule.batch_size
        self._loss = self._loss_weight = 0.0
        self._done, self._total = 0, plan.examples_shown
        self._started: float | None = time.monotonic()

    def epoch(self, rows: np.ndarray, number: int, count: int) -> None:
        """Show `rows`, as epoch `number` of the `count` over which the learning rate anneals."""
        plan = self._plan
        weights = balanced_weights(plan.labels[rows], plan.groups[rows])
        for batch in self._stream.batches(rows, weights, plan.schedule.batch_size, plan.rng):
            position = (number + batch.done / (len(rows) + 1)) / count
            loss = self._step(batch, _annealed(position) if plan.schedule.anneal else 1)
            self._loss = _LOSS_MEMORY * self._loss + loss
            self._loss_weight = _LOSS_MEMORY * self._loss_weight + batch.weights.sum()
            self.report(round(batch.done), loss=float(self._loss / self._loss_weight))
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

    def _step(self, batch: Batch, rate_factor: float) -> float:
        while True:
            try:
                self.network.zero_grad()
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
        for optimiser in self._optimisers:
            optimiser.step(rate_factor)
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
            self._stream.progress.note(
                f"Training will take about {minutes} min in all.", lasting=False
            )


def _annealed(position: float) -> float:
    return min(1, position / _WARM_UP) * (1 + math.cos(math.pi * position)) / 2


class _Adam:
    """`torch.optim.Adam` imports the compiler, which is slow and can crash beside OpenGL."""

    def __init__(self, parameters: Sequence[torch.Tensor], rate: float) -> None:
        self._parameters, self._rate = list(parameters), rate
        self._means = [torch.zeros_like(parameter) for parameter in parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in parameters]
        self._fused = parameters[0].device.type != "mps"
        device = parameters[0].device if self._fused else "cpu"
        self._steps = [torch.zeros((), device=device) for _ in parameters]

    @torch.no_grad()
    def step(self, factor: float) -> None:
        gradients = [parameter.grad for parameter in self._parameters]
        adam(
            self._parameters,
            cast(list[torch.Tensor], gradients),
            self._means,
            self._squares,
            [],
            self._steps,
            fused=self._fused,
            foreach=False,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self._rate * factor,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )
