"""`endoscc evaluate`: test methods on patients that they never saw, and write the results."""

import json
from collections.abc import Sequence
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.evaluation.audit.checks import audit
from napari_endoscc.evaluation.fold_runs import FoldResult, FoldStore, Settings, run_fold
from napari_endoscc.evaluation.plans import PROTOCOLS, Plan, cle_paper, compare_methods, nbi_paper
from napari_endoscc.evaluation.results import Evaluation, gather_trial
from napari_endoscc.evaluation.splits import join_test_set, make_experiment
from napari_endoscc.evaluation.working_files import write_working_files
from napari_endoscc.files import atomic_path
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.methods.confidence import DEFAULT_TAU
from napari_endoscc.methods.error_rate import check_threshold
from napari_endoscc.methods.model import Device
from napari_endoscc.progress import Progress
from napari_endoscc.scheduling import run_tasks
from napari_endoscc.study.examples import Examples
from napari_endoscc.study.sources import load_examples

Data = Path | str | Examples


def evaluate(
    data: Data,
    out: Path | str,
    *,
    methods: Sequence[str] = (),
    protocol: str | None = None,
    split: str | int | None = None,
    test: Data | None = None,
    device: Device = "auto",
    seed: int = 0,
    tau: float = DEFAULT_TAU,
    max_error: float | None = None,
    modality: Modality | None = None,
    layout: str | None = None,
    positive: str | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Audit `data`, then train and test every method on the same splits.

    Finished folds are kept in `out`, so a second call picks up where the first stopped.
    """
    progress, out = progress or Progress(), Path(out)
    settings = Settings(seed, device, tau, max_error)
    _check_options(protocol, split, test, settings)
    methods = [methods] if isinstance(methods, str) else methods

    progress.report("Reading the labels")
    examples = load_examples(data, modality=modality, layout=layout, positive=positive)
    _check_classes(examples)
    test_set = None if test is None else load_examples(test, modality=modality, layout=layout)
    examples, plan = _plan(examples, test_set, methods, protocol, split, seed)
    for note in examples.notes:
        progress.note(note)

    findings = audit(examples, plan.experiments, progress)
    for finding in findings:
        progress.note(f"Audit: {finding.message}")
    store = FoldStore(out, examples, settings)
    folds = _run_folds(plan, store, scheduler, progress)
    trials = progress.track(zip(plan.trials, folds, strict=True), "Measuring", len(folds))
    results = tuple(gather_trial(trial, own, examples, settings) for trial, own in trials)
    evaluation = Evaluation(
        out, examples, store.data_key, protocol, plan, settings, findings, results
    )
    write_working_files(evaluation)
    with atomic_path(out / "metrics.json") as partial:
        partial.write_text(json.dumps(evaluation.metrics, indent=1), encoding="utf-8")
    # matplotlib takes most of a second to import.
    from napari_endoscc.report.page import write_report

    write_report(evaluation, progress)
    store.drop_other_data()
    return evaluation


def _check_options(
    protocol: str | None, split: str | int | None, test: Data | None, settings: Settings
) -> None:
    if protocol not in (None, *PROTOCOLS):
        raise EndosccError(f"Unknown protocol '{protocol}'. Use {' or '.join(PROTOCOLS)}.")
    if split is not None and test is not None:
        raise EndosccError("Give a split or a test set, not both: a test set is its own split.")
    if protocol == "cle-paper" and (split is not None or test is not None):
        raise EndosccError(
            "The cle-paper protocol makes its own splits: give no split or test set."
        )
    check_threshold(settings.tau, settings.max_error)
    if settings.seed < 0:
        raise EndosccError(f"The seed must not be negative, but is {settings.seed}.")


def _check_classes(examples: Examples) -> None:
    labels = {row.label for row in examples}
    if len(labels) < 2:
        found = f"every example is '{labels.pop()}'" if labels else "nothing is labelled"
        raise EndosccError(f"Cannot evaluate: {found}. Label examples of at least two classes.")


def _plan(
    examples: Examples,
    test: Examples | None,
    methods: Sequence[str],
    protocol: str | None,
    split: str | int | None,
    seed: int,
) -> tuple[Examples, Plan]:
    if protocol == "cle-paper":
        return examples, cle_paper(examples, methods)
    if test is None:
        experiment = make_experiment(examples, split, seed)
    else:
        examples, experiment = join_test_set(examples, test)
    if protocol == "nbi-paper":
        return examples, nbi_paper(examples, methods, experiment)
    return examples, compare_methods(methods, experiment)


def _run_folds(
    plan: Plan, store: FoldStore, scheduler: str | None, progress: Progress
) -> list[list[FoldResult]]:
    """Each trial's folds. A fold that fails is reported, and the others go on."""
    pairs = [(trial, split) for trial in plan.trials for split in trial.experiment.splits]
    tasks = [store.task(trial.method, split) for trial, split in pairs]
    done = dict(run_tasks(run_fold, tasks, scheduler=scheduler, progress=progress, stage="Fold"))
    folds = [done[index] for index in range(len(tasks))]
    if all(fold.failure for fold in folds):
        raise EndosccError(f"No fold could be evaluated. {folds[0].failure}")
    for (trial, split), fold in zip(pairs, folds, strict=True):
        if fold.failure:
            progress.note(f"{trial.title} failed on {split.title}: {fold.failure}")
    if resumed := sum(fold.resumed for fold in folds):
        progress.note(f"{resumed} of {len(folds)} folds were already finished, and were reused.")
    remaining = iter(folds)
    return [[next(remaining) for _ in trial.experiment.splits] for trial in plan.trials]
