"""Class probabilities, how sure they are, and the one rule that accepts or rejects them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

DEFAULT_TAU = 0.9


class Status(IntEnum):
    ACCEPTED = 0
    UNSURE = 1
    UNFAMILIAR = 2
    NOT_ASSESSABLE = 3

    def __str__(self) -> str:
        return self.name.lower()


def gini(probabilities: np.ndarray) -> np.ndarray:
    """The Gini coefficient along the last axis, scaled so that uniform is 0 and certain is 1."""
    count = probabilities.shape[-1]
    weights = (2 * np.arange(1, count + 1) - count - 1) / (count - 1)
    # Rounded as predictions.csv prints it, so that the file agrees with its own status column.
    return np.clip(np.sort(probabilities, axis=-1) @ weights, 0, 1).round(6)


@dataclass(frozen=True)
class Scores:
    """Results for any array of cases: one frame, a list of patches or a grid of windows."""

    probabilities: np.ndarray  # (..., classes), NaN where the case is not assessable
    familiar: np.ndarray  # (...), False where the case is unlike the training data

    @classmethod
    def blank(cls, shape: tuple[int, ...], classes: int) -> "Scores":
        """Cases that are all not assessable, to be filled in by index."""
        return cls(np.full((*shape, classes), np.nan), np.ones(shape, dtype=bool))

    @classmethod
    def concatenate(cls, parts: Sequence["Scores"]) -> "Scores":
        return cls(
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.familiar for part in parts]),
        )

    def __getitem__(self, index: Any) -> "Scores":
        return Scores(self.probabilities[index], np.asarray(self.familiar[index]))

    def __setitem__(self, index: Any, scores: "Scores") -> None:
        self.probabilities[index] = scores.probabilities
        self.familiar[index] = scores.familiar

    @property
    def assessable(self) -> np.ndarray:
        return ~np.isnan(self.probabilities[..., 0])

    @property
    def predicted(self) -> np.ndarray:
        """The likeliest class even when rejected, or -1 when not assessable."""
        return np.where(self.assessable, self.probabilities.argmax(axis=-1), -1)

    @property
    def confidence(self) -> np.ndarray:
        return gini(self.probabilities)

    def status(self, tau: float) -> np.ndarray:
        """Each case's `Status`, as uint8."""
        return np.select(
            [~self.assessable, ~self.familiar, self.confidence < tau],
            [Status.NOT_ASSESSABLE, Status.UNFAMILIAR, Status.UNSURE],
            Status.ACCEPTED,
        ).astype(np.uint8)


def pool_accepted(frames: Scores, tau: float) -> Scores:
    """One result for a recording: the mean of its accepted frames, not assessable if none is."""
    accepted = frames.probabilities[frames.status(tau) == Status.ACCEPTED]
    if not len(accepted):
        return Scores.blank((), frames.probabilities.shape[-1])
    return Scores(accepted.mean(axis=0), np.array(True))
