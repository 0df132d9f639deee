"""Telling input that is unlike the training data, on which confidence means nothing."""

from dataclasses import dataclass

import numpy as np

from napari_endoscc.methods.folds import assign_folds

REFUSED_SHARES = (0.01, 0.02)  # of held-out examples, by the plain and the relative distance
SHRINKAGE = 0.1  # added to each standardised feature's variance
FOREIGN_FRAME_SHARE = 0.5  # with more unfamiliar windows than this, the rest are not trusted
_FOLDS = 5


@dataclass(frozen=True)
class Gate:
    """Limits on the Mahalanobis distance to the nearest class mean: plain, and relative.

    Vivid but real tissue lies far out in the usual directions, so the plain limit has to be wide.
    Another instrument's images lie close in, but in new directions. Dividing by how far out a
    case lies tells the two apart.
    """

    centre: np.ndarray  # (features,)
    scale: np.ndarray
    whitener: np.ndarray  # (features, features)
    means: np.ndarray  # (classes, features), whitened
    limits: np.ndarray  # (2,)

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> "Gate":
        """Set limits on held-out groups: training examples always look closer than new ones."""
        features = np.asarray(features, dtype=np.float32)
        # A few examples, or examples that may all be one patient's, understate what is normal.
        margin = 1 + 10 / len(labels)
        if groups is None or len(np.unique(groups)) < 2:
            groups, margin = _stretches(labels), 1.25 * margin
        folds = assign_folds(labels, groups, _FOLDS, seed=0)
        distances = np.empty((len(labels), 2))
        for fold in np.unique(folds):
            held = folds == fold
            rest = cls(*_gaussians(features[~held], labels[~held]), np.full(2, np.inf))
            distances[held] = rest.distances(features[held])
        limits = np.quantile(distances, 1 - np.array(REFUSED_SHARES), axis=0).diagonal()
        return cls(*_gaussians(features, labels), margin * limits)

    def distances(self, features: np.ndarray) -> np.ndarray:
        """(cases, 2): the plain and the relative distance."""
        standard = (np.asarray(features, dtype=np.float32) - self.centre) / self.scale
        white = standard @ self.whitener
        nearest = (np.square(self.means).sum(axis=1) - 2 * white @ self.means.T).min(axis=1)
        plain = np.sqrt(np.maximum(np.square(white).sum(axis=1) + nearest, 0))
        return np.column_stack([plain, plain / np.sqrt(1 + np.square(standard).mean(axis=1))])

    def familiar(self, features: np.ndarray) -> np.ndarray:
        plain, relative = self.distances(features).T
        return (plain <= self.limits[0]) & (relative <= self.limits[1])

    def familiar_in_frame(self, features: np.ndarray) -> np.ndarray:
        """For the assessable windows of one frame, which share an instrument and its light."""
        familiar = self.familiar(features)
        return familiar & (np.sum(~familiar) <= FOREIGN_FRAME_SHARE * len(familiar))


def _stretches(labels: np.ndarray) -> np.ndarray:
    """Runs of each class's rows, to stand in for groups: neighbouring rows are near copies."""
    stretches = np.empty(len(labels), dtype=np.int64)
    for number, label in enumerate(np.unique(labels)):
        count = np.sum(labels == label)
        stretches[labels == label] = number * _FOLDS + np.arange(count) * _FOLDS // count
    return stretches


def _gaussians(
    features: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The centre, scale, whitener and whitened means of classes that share one covariance."""
    centre, scale = features.mean(axis=0), features.std(axis=0)
    # The floor keeps a feature that hardly varied in training from deciding alone.
    scale += 0.05 * np.median(scale) + 1e-6
    standard = (features - centre) / scale
    classes, labels = np.unique(labels, return_inverse=True)
    means = np.stack([standard[labels == k].mean(axis=0) for k in range(len(classes))])
    residuals = standard - means[labels]
    covariance = residuals.T @ residuals / np.float32(len(labels))
    covariance[np.diag_indices_from(covariance)] += SHRINKAGE
    # SciPy's versions hold Python's lock, which would stall the window at every live refit.
    whitener = np.linalg.inv(np.linalg.cholesky(covariance)).T
    return centre, scale, np.ascontiguousarray(whitener), means @ whitener
