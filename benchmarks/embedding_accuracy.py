"""`embedding` by patient on the three public sets, beside a stock EfficientNet-B0.

Stock is the mean of each stage, standardised, with a class-balanced logistic regression (C 0.05).
`python -m benchmarks.embedding_accuracy [SET...]` takes about ten minutes for all three.
"""

import io
import sys
from functools import cache

import cv2
import numpy as np
import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import DATA
from napari_endoscc.evaluation.intervals import patient_draws
from napari_endoscc.features.backbone import WEIGHTS
from napari_endoscc.features.device import mixed_precision
from napari_endoscc.imaging.prepare import as_rgb, prepare_patch
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.confidence import DEFAULT_TAU, Scores, Status
from napari_endoscc.methods.embedding import Embedding
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import load_examples


def as_jpeg(image):
    saved = io.BytesIO()
    Image.fromarray(image).save(saved, "JPEG", quality=75)
    return np.asarray(Image.open(saved))


ALTERATIONS = {
    "as JPEG, quality 75": as_jpeg,
    "turned by 90°": np.rot90,
    "turned by 180°": lambda image: np.rot90(image, 2),
    "turned by 270°": lambda image: np.rot90(image, 3),
    "20% darker": lambda image: (image * 0.8).round().astype(np.uint8),
}


@cache
def stock_network():
    network = timm.create_model(WEIGHTS, pretrained=True, features_only=True)
    return network.eval().to(memory_format=torch.channels_last)


@torch.inference_mode()
def stock_features(images, size):
    config = stock_network().pretrained_cfg
    resized = [cv2.resize(as_rgb(image), size, interpolation=cv2.INTER_AREA) for image in images]
    features = []
    for batch in np.array_split(resized, np.ceil(len(resized) * size[0] * size[1] / 300_000)):
        x = ((batch / 255 - config["mean"]) / config["std"]).astype(np.float32)
        with mixed_precision(torch.device("cpu")):
            stages = stock_network()(torch.from_numpy(x).permute(0, 3, 1, 2))
        features.append(torch.cat([stage.float().mean((2, 3)) for stage in stages], 1).numpy())
    return np.concatenate(features)


def cross_validate(examples, size, alterations):
    """Our scores and stock's, for the images as they are and for each alteration."""

    def images(alter=np.asarray, rows=examples):
        return (alter(read_frame(row.path, row.frame)) for row in rows)

    features = [stock_features(images(alter), size) for alter in (np.asarray, *alterations)]
    ours, stock = (
        Scores.blank((len(features), len(examples)), len(examples.classes)) for _ in "ab"
    )
    for group in np.unique(examples.groups):
        train, test = (
            np.flatnonzero(side) for side in (examples.groups != group, examples.groups == group)
        )
        model = Embedding().fit(examples.subset(train), Progress())
        ours[0, test] = model.score_examples(examples.subset(test), Progress())
        for number, alter in enumerate(alterations, start=1):
            patches = [prepare_patch(i, "nbi") for i in images(alter, examples.subset(test))]
            ours[number, test] = model.score_prepared_patches(patches)
        head = LogisticRegression(C=0.05, class_weight="balanced", max_iter=1000)
        head = make_pipeline(StandardScaler(), head).fit(features[0][train], examples.labels[train])
        for number, altered in enumerate(features):
            stock.probabilities[number, test] = head.predict_proba(altered[test])
    return ours, stock


def patch_figures(examples, scores):
    right = scores.predicted == examples.labels
    cells = [
        (examples.labels == label) & (examples.groups == fold)
        for label in range(len(examples.classes))
        for fold in np.unique(examples.groups)
    ]
    confident = np.argsort(-scores.confidence[0])[: round(0.9 * len(examples))]
    figures = {
        "accuracy": right[0].mean(),
        "median recall": np.median([right[0, cell].mean() for cell in cells]),
        "accuracy on the most confident 90%": right[0, confident].mean(),
    }
    for name, altered in zip(ALTERATIONS, right[1:], strict=True):
        figures[f"points lost, {name}"] = right[0].mean() - altered.mean()
    return figures


def report_patches():
    examples = load_examples(DATA / "nbi-laryngeal")
    both = cross_validate(examples, (100, 100), ALTERATIONS.values())
    ours, stock = (patch_figures(examples, scores) for scores in both)
    for name in ours:
        print(f"| `nbi-laryngeal` {name} | {100 * ours[name]:.1f} | {100 * stock[name]:.1f} | |")
    return rejections(examples, both[0][0])


def report_frames(name, size):
    examples = load_examples(DATA / name / "manifest.csv")
    ours, stock = (scores[0] for scores in cross_validate(examples, size, ()))
    labels, patients = examples.labels, np.unique(examples.groups, return_inverse=True)[1]
    draws = [draw[patients] for draw in patient_draws(patients.max() + 1, seed=0)]
    draws = [weights for weights in draws if np.bincount(labels, weights).all()]

    def auc(scores, weights=None):
        chances = np.nan_to_num(scores.probabilities, nan=1 / len(examples.classes))
        return roc_auc_score(np.eye(chances.shape[1])[labels], chances, sample_weight=weights)

    def balanced(scores, weights=None):
        return 100 * balanced_accuracy_score(labels, scores.predicted, sample_weight=weights)

    for title, figure, digits in (("AUC", auc, 3), ("balanced accuracy", balanced, 1)):
        gains = [figure(ours, weights) - figure(stock, weights) for weights in draws]
        low, high = np.quantile(gains, [0.025, 0.975])
        print(
            f"| `{name}` {title} | {figure(ours):.{digits}f} | {figure(stock):.{digits}f} "
            f"| {low:+.{digits}f} to {high:+.{digits}f} |"
        )
    return rejections(examples, ours)


def rejections(examples, scores):
    status = scores.status(DEFAULT_TAU)
    shares = ", ".join(f"{np.mean(status == kind):.1%} {kind!s}" for kind in Status)
    right = scores.predicted == examples.labels
    kept = [
        (status == Status.ACCEPTED) & (examples.labels == k) for k in np.unique(examples.labels)
    ]
    counts = [
        f"{name} {right[k].sum()}/{k.sum()}" for name, k in zip(examples.classes, kept, strict=True)
    ]
    return f"{shares}. Right among accepted: {', '.join(counts)}."


REPORTS = {
    "nbi-laryngeal": report_patches,
    "cle-oesophagus": lambda: report_frames("cle-oesophagus", (256, 256)),
    "nbi-contact": lambda: report_frames("nbi-contact", (416, 320)),
}


def main():
    print(
        "| By patient | `embedding` | Stock | Difference, 95% interval |\n| --- | --- | --- | --- |"
    )
    notes = {name: REPORTS[name]() for name in sys.argv[1:] or REPORTS}
    for name, note in notes.items():
        print(f"\n`{name}` at τ = {DEFAULT_TAU}: {note}")


if __name__ == "__main__":
    main()
