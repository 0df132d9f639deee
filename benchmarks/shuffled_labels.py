"""With labels shuffled among patients nothing can be learnt: an AUC above chance is a leak."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA
from napari_endoscc.evaluation.cases import pool_folds
from napari_endoscc.evaluation.fold_runs import FoldStore, Settings, run_fold
from napari_endoscc.evaluation.measures import performance
from napari_endoscc.evaluation.splits import make_experiment
from napari_endoscc.methods.registry import DEFAULT_METHOD, parse_method
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import load_examples

SHUFFLES = 20
LIMIT = 0.55


def shuffled(examples, rng):
    """Deal the patients' labels out again. Each patient must have a single class."""
    label_of = {row.patient: row.label for row in examples}
    assert all(row.label == label_of[row.patient] for row in examples)
    dealt = dict(zip(label_of, rng.permutation(list(label_of.values())).tolist(), strict=True))
    return replace(examples, rows=tuple(replace(row, label=dealt[row.patient]) for row in examples))


def auc(examples, method, split, seed):
    """As `evaluate` measures it, without auditing and drawing the same images twenty times."""
    experiment, settings = make_experiment(examples, split, seed), Settings(seed, "auto", 0.9, None)
    with tempfile.TemporaryDirectory() as folder:
        store = FoldStore(Path(folder), examples, settings)
        folds = [run_fold(store.task(method, each), Progress()) for each in experiment.splits]
    cases = pool_folds(examples, experiment, folds, settings.tau)
    assert not cases.failed.any(), [fold.failure for fold in folds]
    return float(performance(cases, cases.assessable, examples)["auc"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["cle-oesophagus", "nbi-contact"])
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--split")
    options = parser.parse_args()
    method = parse_method(options.method)
    print("| Data | Method | True labels | Shuffled: mean | Range |\n" + "| --- " * 5 + "|")
    means = []
    for name in options.sets:
        examples, rng = load_examples(DATA / name), np.random.default_rng(0)
        true = auc(examples, method, options.split, 0)
        aucs = [auc(shuffled(examples, rng), method, options.split, n) for n in range(SHUFFLES)]
        means.append(np.mean(aucs))
        print(
            f"| {name} | {options.method} | {true:.3f} | {means[-1]:.3f} "
            f"| {min(aucs):.2f} to {max(aucs):.2f} |",
            flush=True,
        )
    if max(means) > LIMIT:
        raise SystemExit(f"The mean AUC on shuffled labels is above {LIMIT}.")


if __name__ == "__main__":
    main()
