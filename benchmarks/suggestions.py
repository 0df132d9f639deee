"""Simulated labelling on `nbi-laryngeal`: do suggestions save labels, and are wrong ones found?

Each seed holds out one fold for testing, starts from two random patches of each class in the
other two, and labels ten more a round. It takes a few minutes.
"""

from dataclasses import replace

import numpy as np

from benchmarks.harness import DATA
from napari_endoscc.features.embedding import Embedder
from napari_endoscc.methods.embedded_examples import embed_examples
from napari_endoscc.methods.embedding import Embedding
from napari_endoscc.methods.suggestions import choose, doubt_labels, margin_of
from napari_endoscc.methods.training import begin_training
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import load_examples

SEEDS, BATCH, TARGET, WRONG_SHARE = 10, 10, 0.95, 0.05


def labels_needed(examples, descriptors, seed, suggested):
    """The labels after which held-out accuracy first reaches the target, or all there are."""
    random = np.random.default_rng(seed)
    folds = np.unique(examples.groups)
    tested = examples.groups == folds[seed % len(folds)]
    labelled = np.zeros(len(examples), dtype=bool)
    for label in range(len(examples.classes)):
        labelled[random.choice(np.flatnonzero(~tested & (examples.labels == label)), 2, False)] = (
            True
        )
    while True:
        model = Embedding().fit(examples.subset(np.flatnonzero(labelled)), Progress())
        scores = model.score_descriptors(descriptors)
        pool = np.flatnonzero(~tested & ~labelled)
        if np.mean((scores.predicted == examples.labels)[tested]) >= TARGET or not len(pool):
            return int(labelled.sum())
        if suggested:
            margins = margin_of(scores.probabilities[pool])
            labelled[pool[choose(descriptors[pool], margins, BATCH, seed)]] = True
        else:
            labelled[random.permutation(pool)[:BATCH]] = True


def planted_errors_found(examples, seed):
    """The share of wrong labels among as many first doubts as a tenth of the examples."""
    random = np.random.default_rng(seed)
    wrong = random.choice(len(examples), round(WRONG_SHARE * len(examples)), replace=False)
    rows = list(examples.rows)
    for index in wrong:
        others = [name for name in examples.classes if name != rows[index].label]
        rows[index] = replace(rows[index], label=str(random.choice(others)))
    doubts = doubt_labels(replace(examples, rows=tuple(rows)), Progress())
    return np.isin(wrong, [doubt.index for doubt in doubts[: len(rows) // 10]]).mean()


def main():
    examples, card = begin_training(Embedding(), load_examples(DATA / "nbi-laryngeal"), seed=0)
    embedded = embed_examples(examples, card, Embedder(), Progress())
    rows, descriptors = embedded.per_example(embedded.descriptors)
    examples = examples.subset(rows)
    print(
        f"| Labels to reach {TARGET:.0%} | Mean | Median | Each seed |\n| --- | --- | --- | --- |"
    )
    for name, suggested in (("Suggested", True), ("Random", False)):
        needed = [labels_needed(examples, descriptors, seed, suggested) for seed in range(SEEDS)]
        print(
            f"| {name} | {np.mean(needed):.0f} | {np.median(needed):.0f} | {needed} |", flush=True
        )
    found = [planted_errors_found(examples, seed) for seed in range(SEEDS)]
    print(
        f"\nOf {WRONG_SHARE:.0%} planted wrong labels, {np.mean(found):.1%} are in the first tenth "
        f"of the review list ({min(found):.1%} for the worst seed)."
    )


if __name__ == "__main__":
    main()
