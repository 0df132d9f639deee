"""Splitting examples into folds without cutting through a patient."""

import numpy as np

Split = tuple[np.ndarray, np.ndarray]


def assign_folds(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0. Every fold gets a group, and classes are spread evenly."""
    _, group_of = np.unique(groups, return_inverse=True)
    _, class_of = np.unique(labels, return_inverse=True)
    shares = np.zeros((group_of.max() + 1, class_of.max() + 1))
    np.add.at(shares, (group_of, class_of), 1)
    shares /= shares.sum(axis=0)
    count = min(count, len(shares))

    # Large groups go first, each to the fold that has least of its classes. The jitter lets
    # the seed vary the split even when no two groups are the same size.
    sizes = shares.sum(axis=1) * np.random.default_rng(seed).uniform(0.7, 1.3, len(shares))
    filled = np.zeros((count, shares.shape[1]))
    fold_of = np.zeros(len(shares), dtype=np.int64)
    for group in np.argsort(-sizes):
        fold_of[group] = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
        filled[fold_of[group]] += shares[group]
    return fold_of[group_of]


def grouped_folds(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> list[Split]:
    """Up to `count` (train, test) pairs of row numbers, or none if there is only one group."""
    if len(np.unique(groups)) < 2:
        return []
    folds = assign_folds(labels, groups, count, seed)
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
