"""How long a network trains, on which examples, and who is kept aside to check it."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from napari_endoscc.methods.training import training_groups
from napari_endoscc.study.examples import Examples

Preset = Literal["quick", "paper"]

PATCHES_PER_FRAME = 21  # what a frame counts for, where patches and frames are compared
_PATIENTS_ASSUMED = 10  # in data that names none
_ENOUGH_FRAMES = 600  # shown over a whole run
_MOST_EPOCHS = 30
_FIRST_EPOCH_THAT_MAY_STOP = 3
_FRAMES_CHECKED = 200
_PATCHES_CHECKED = 1200


@dataclass(frozen=True)
class Schedule:
    """The settings of one training run.

    Validation patients either `stop` training when their accuracy drops, or `rejoin` the others
    halfway, once their predictions are recorded.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    validation: Literal["none", "stop", "rejoin"]
    stem_learning_rate: float = 0.0  # 0 leaves the pretrained stem as it is
    frames_per_patient: int | None = None  # of each class, drawn afresh for each epoch
    repeats: int = 1  # how often an epoch shows each example
    anneal: bool = False  # lower the learning rate to zero along a cosine
    stretch: bool = False  # add epochs where the data is too small to learn from in so few

    def overridden(self, **chosen: Any) -> "Schedule":
        """With the user's choices, which are those that are not None."""
        chosen = {name: value for name, value in chosen.items() if value is not None}
        return replace(self, **chosen, stretch=self.stretch and "epochs" not in chosen)


class Plan:
    """A schedule applied to one set of examples. Every random choice comes from `rng`."""

    def __init__(self, examples: Examples, patches: bool, schedule: Schedule, seed: int) -> None:
        self.schedule, self.rng = schedule, np.random.default_rng(seed)
        self.labels = examples.labels
        grouped = examples.groups is not None
        self.groups = training_groups(examples) if grouped else np.zeros_like(self.labels)
        boxed = np.array([example.box is not None for example in examples])
        precut = patches and not boxed.any()
        self._costs = np.where(boxed | precut, 1, PATCHES_PER_FRAME)  # all counts are in patches
        self._checked = _PATCHES_CHECKED if patches else _FRAMES_CHECKED * PATCHES_PER_FRAME
        self._cap = schedule.frames_per_patient and schedule.frames_per_patient * PATCHES_PER_FRAME
        if self._cap and not all(example.patient for example in examples):
            self._cap *= _PATIENTS_ASSUMED
        self._aside = np.zeros(len(examples), dtype=bool)
        if schedule.validation != "none":
            self._aside = validation_rows(self.labels, self.groups, self.rng)
        self.validation = self._sample(self._aside, self._cap)

        first, later = self.draw(everyone=False), self.draw(everyone=True)
        epochs = schedule.epochs
        if schedule.stretch:
            enough = _ENOUGH_FRAMES * PATCHES_PER_FRAME // int(self._costs[later].sum())
            epochs = max(epochs, min(_MOST_EPOCHS, enough))
        rejoins = schedule.validation == "rejoin" and len(self.validation)
        self.later_epochs = epochs // 2 if rejoins else 0
        self.first_epochs = epochs - self.later_epochs
        self.examples_shown = len(first) * self.first_epochs + len(later) * self.later_epochs

    def draw(self, everyone: bool) -> np.ndarray:
        """One epoch's rows in random order, with or without the validation patients."""
        rows = self._sample(everyone | ~self._aside, self._cap)
        return self.rng.permutation(np.repeat(rows, self.schedule.repeats))

    def may_stop_after(self, epochs: int) -> bool:
        return self.schedule.validation == "stop" and epochs >= _FIRST_EPOCH_THAT_MAY_STOP

    def sample_to_check(self) -> np.ndarray:
        """A bounded sample, shared evenly between each patient's classes."""
        shares = np.unique([self.labels, self.groups], axis=1).shape[1]
        return self._sample(np.ones_like(self._aside), math.ceil(self._checked / shares))

    def _sample(self, allowed: np.ndarray, cap: int | None) -> np.ndarray:
        rows = np.flatnonzero(allowed)
        return rows[capped(self.labels[rows], self.groups[rows], self._costs[rows], cap, self.rng)]


def capped(
    labels: np.ndarray,
    groups: np.ndarray,
    costs: np.ndarray,
    cap: int | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Row numbers, drawn from each class of each group until their costs reach `cap`."""
    order = rng.permutation(len(labels))
    if cap is None or not len(order):
        return order
    cells = (groups * (labels.max() + 1) + labels)[order]
    order, cells = order[np.argsort(cells, kind="stable")], np.sort(cells)
    spent = np.cumsum(costs[order]) - costs[order]
    return order[spent - spent[np.searchsorted(cells, cells)] < cap]


def validation_rows(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which rows belong to validation patients: 2 of them, or 1 where there are 5 or fewer.

    More are taken until they cover the classes. There are none if that cannot be done while the
    others keep every class, and at least as many patients.
    """
    has = np.zeros((groups.max() + 1, labels.max() + 1), dtype=bool)
    has[groups, labels] = True
    wanted = 2 if len(has) > 5 else 1
    chosen = np.zeros(len(has), dtype=bool)
    luck = rng.random(len(has))
    while chosen.sum() < wanted or not has[chosen].any(axis=0).all():
        last_of_class = has[:, has[~chosen].sum(axis=0) == 1].any(axis=1)
        free = ~chosen & ~last_of_class
        if not free.any() or 2 * (chosen.sum() + 1) > len(has):
            return np.zeros(len(labels), dtype=bool)
        new_classes = has[:, ~has[chosen].any(axis=0)].sum(axis=1)
        chosen[np.argmax(np.where(free, new_classes + luck, -1))] = True
    return chosen[groups]
