"""From one-against-one decision values to class probabilities."""

import numpy as np

_NEWTON_STEPS = 50
_LEAST_SLOPE = 1e-3
_LEAST_PROBABILITY = 1e-7


def sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(values / 2)


def fit_platt(decisions: np.ndarray, is_first: np.ndarray) -> tuple[float, float]:
    """Slope and offset of P(first class) = sigmoid(slope × decision + offset).

    Both classes weigh the same. Platt's softened targets keep the slope finite.
    """
    counts = np.where(is_first, is_first.sum(), (~is_first).sum())
    targets = np.where(is_first, counts + 1, 1) / (counts + 2)
    design = np.column_stack([decisions, np.ones(len(decisions))])
    line = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        fitted = sigmoid(design @ line)
        gradient = design.T @ ((fitted - targets) / counts)
        curvature = (design.T * (fitted * (1 - fitted) / counts)) @ design
        step = np.linalg.lstsq(curvature, gradient)[0]
        line -= step
        if np.abs(step).max() < 1e-8:
            break
    # A machine that does worse than chance on new patients is unsure; it is not to be inverted.
    return (line[0], line[1]) if line[0] > _LEAST_SLOPE else (_LEAST_SLOPE, 0.0)


def couple(pairwise: np.ndarray, classes: int) -> np.ndarray:
    """The second method of Wu, Lin and Weng (2004), solved exactly.

    `pairwise` holds P(i | i or j) for the pairs (0, 1), (0, 2), …, (1, 2), … in that order.
    """
    first, second = np.triu_indices(classes, 1)
    pairwise = np.clip(pairwise, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    wins = np.zeros((len(pairwise), classes, classes))
    wins[:, first, second], wins[:, second, first] = pairwise, 1 - pairwise
    system = np.ones((len(pairwise), classes + 1, classes + 1))
    system[:, :-1, :-1] = -wins * wins.transpose(0, 2, 1)
    system[:, range(classes), range(classes)] = (wins**2).sum(axis=1)
    system[:, -1, -1] = 0
    solution = np.linalg.solve(system, np.eye(classes + 1)[-1])
    return np.clip(solution[:, :-1], 0, 1)
