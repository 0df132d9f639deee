"""A random forest of 40 to 100 trees."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_endoscc.methods.classifiers.base import Table, weighted_hits
from napari_endoscc.methods.folds import Split
from napari_endoscc.progress import Progress

TREES = (100, 88, 76, 64, 52, 40)
MAX_DEPTH = 64


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end. A leaf is its own child."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2): at most the threshold, and above it
    shares: np.ndarray  # (nodes, classes)

    @classmethod
    def fit(cls, table: Table, progress: Progress) -> tuple[Self, np.ndarray]:
        def predict(split: Split) -> np.ndarray:
            progress.report("Tuning")
            # The first trees of a large forest are a smaller forest, so one fit tries all sizes.
            forest = cls.train(table[split[0]], max(TREES))
            sizes = [replace(forest, roots=forest.roots[:trees]) for trees in TREES]
            return np.hstack([size.probabilities(table.features[split[1]]) for size in sizes])

        trials = np.hsplit(table.held_out(predict, table.classes * len(TREES)), len(TREES))
        best = int(np.argmax([weighted_hits(table, trial) for trial in trials]))
        return cls.train(table, TREES[best]), trials[best]

    @classmethod
    def train(cls, table: Table, size: int) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            size, max_depth=MAX_DEPTH, class_weight="balanced", random_state=table.seed
        )
        trees = [tree.tree_ for tree in forest.fit(table.features, table.labels).estimators_]
        counts = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *counts[:-1]])
        children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
        itself = np.arange(len(children))[:, None]
        return cls(
            roots,
            np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            np.where(children < 0, itself, children + np.repeat(roots, counts)[:, None]),
            np.vstack([tree.value[:, 0] for tree in trees]),
        )

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        features = features.astype(np.float32)  # as the thresholds were chosen
        nodes = np.tile(self.roots, (len(features), 1))
        for _ in range(MAX_DEPTH):
            values = np.take_along_axis(features, self.feature[nodes], axis=1)
            nodes, before = (
                self.children[nodes, (values > self.threshold[nodes]).astype(int)],
                nodes,
            )
            if np.array_equal(nodes, before):
                break
        return self.shares[nodes].mean(axis=1)
