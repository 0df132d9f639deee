"""The training loop. Most tests use `ppf`, which is the cheaper of its two users."""

import random
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import torch
from torch.overrides import TorchFunctionMode

from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.methods.networks import fitting, loop
from napari_endoscc.methods.networks.patch_net import PatchNet
from napari_endoscc.methods.networks.schedule import Plan
from napari_endoscc.methods.networks.stream import Stream
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.methods.training import balanced_weights, begin_training
from napari_endoscc.progress import Progress
from napari_endoscc.samples.writers import write_cle_samples
from napari_endoscc.study.sources import load_examples


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cle")
    return load_examples(write_cle_samples(folder, patients=3, frames=2, artefact_share=0))


def fit(examples, method="ppf:epochs=2", progress=None, seed=0):
    return parse_method(method).fit(examples, progress or Progress(), seed, "cpu")


def same_weights(first, second, tolerance=0.0):
    ours, theirs = first.arrays(), second.arrays()
    names = [name for name in ours if name.startswith("network.")]
    return all(abs(ours[name] - theirs[name]).mean() <= tolerance for name in names)


def stream_of(examples):
    method = parse_method("ppf")
    examples, card = begin_training(method, examples, 0)
    return Stream(examples, method.cutter(card), Progress())


def test_the_methods_import_without_torch():
    code = (
        "import sys, napari_endoscc.methods.ppf, napari_endoscc.methods.inception_cam;"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_seed_alone_decides_and_global_generators_are_left_alone(examples):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002

    first = fit(examples)
    before = states()
    assert same_weights(first, fit(examples))
    assert not same_weights(first, fit(examples, seed=1))
    assert states() == before


def test_the_optimiser_follows_adams_formula():
    weights = torch.linspace(-1, 2, 5, requires_grad=True)
    optimiser, expected, mean, square = loop._Adam([weights], 0.2), np.linspace(-1, 2, 5), 0, 0
    for step in range(1, 6):
        weights.grad, gradient = weights.detach().sin(), np.sin(expected)
        optimiser.step(0.5)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
    assert weights.tolist() == pytest.approx(expected, abs=1e-5)


def test_curves_and_the_estimated_time_are_reported(examples, monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BEFORE_ESTIMATE", 0)
    updates, notes = [], []
    fit(examples, "ppf:epochs=4", Progress(updates.append, notes.append))
    batches = [update for update in updates if "loss" in update.values]
    assert batches[-1].values["loss"] < batches[0].values["loss"]
    assert batches[-1].done == batches[-1].total == 2 * 8 + 2 * 12
    assert sum("validation_accuracy" in update.values for update in updates) == 2
    assert sum("will take about" in note for note in notes) == 1


def test_cancelling_stops_at_the_next_batch(examples):
    def watch(update):
        if "loss" in update.values:
            batches.append(update)
            progress.cancel()

    batches, progress = [], Progress(watch)
    with pytest.raises(Cancelled):
        fit(examples, progress=progress)
    assert len(batches) == 1


def test_held_out_results_owe_nothing_to_their_patients(examples, monkeypatch):
    monkeypatch.setattr(fitting, "_checked_gate", lambda *_: None)
    method = parse_method("ppf:epochs=2")
    aside = Plan(examples, False, method.schedule(), seed=0).validation
    flipped = dict(zip(examples.classes, examples.classes[::-1], strict=True))
    rows = [
        replace(row, label=flipped[row.label]) if index in aside else row
        for index, row in enumerate(examples)
    ]
    results = [fit(each).held_out for each in (examples, replace(examples, rows=tuple(rows)))]
    assert np.array_equal(*(np.sort(each.probabilities, axis=0) for each in results))


def test_one_drawn_patch_does_not_lift_the_cap_on_whole_frames(examples):
    rows = (*examples.rows * 30, replace(examples[0], box=Box(90, 90)))
    schedule = parse_method("ppf:frames_per_patient=5").schedule()
    drawn = Plan(replace(examples, rows=rows), True, schedule, seed=0).draw(everyone=True)
    assert sum(rows[row].box is None for row in drawn) == 3 * 2 * 5


def test_a_rare_class_weighs_as_much_as_a_common_one(examples):
    stream = stream_of(examples)
    rows = np.r_[np.flatnonzero(examples.labels == 0), np.argmax(examples.labels)]
    weights, totals = balanced_weights(examples.labels[rows]), np.zeros(2)
    for batch in stream.batches(rows, weights, 32, np.random.default_rng(0)):
        assert len(batch.images) <= 32
        np.add.at(totals, batch.labels, batch.weights)
    assert totals == pytest.approx([3.5, 3.5])


def test_streaming_ten_times_the_frames_takes_no_more_memory(examples, monkeypatch):
    monkeypatch.setattr("napari_endoscc.methods.networks.stream._EXAMPLES_MIXED", 6)
    stream, peaks = stream_of(examples), []
    for times in (1, 1, 10):
        rows = np.tile(np.arange(len(examples)), times)
        tracemalloc.start()
        for _ in stream.batches(rows, np.ones(len(rows)), 32, np.random.default_rng(0)):
            pass
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_the_papers_preset_fine_tunes_and_restores_the_epoch_before_a_drop(examples, monkeypatch):
    accuracies, snapshots = iter([0.9, 0.5, 0.7, 0.6]), []
    snapshot = loop.Trainer.snapshot

    def recorded(trainer):
        snapshots.append(snapshot(trainer))
        return snapshots[-1]

    monkeypatch.setattr(fitting, "_loss_and_accuracy", lambda _: (0.0, next(accuracies)))
    monkeypatch.setattr(loop.Trainer, "snapshot", recorded)
    few = examples.subset(range(0, 8, 2))
    kept = fit(few, "inception-cam:preset=paper,learning_rate=0.001").arrays()
    assert next(accuracies, None) is None
    for name in ("dense.weight", "stem.Conv2d_1a_3x3.weight"):
        matches = [np.array_equal(s.state_dict()[name], kept[f"network.{name}"]) for s in snapshots]
        assert matches == [False, False, False, True]


def test_collapse_to_one_class_is_an_error(examples):
    same_frame = [replace(row, path=examples[0].path, frame=0) for row in examples]
    with pytest.raises(EndosccError, match="collapsed"):
        fit(replace(examples, rows=tuple(same_frame)))


def test_a_class_of_blank_frames_is_an_error(examples, tmp_path):
    tifffile.imwrite(tmp_path / "blank.tif", np.zeros((288, 288), np.uint16))
    rows = [
        replace(row, path=tmp_path / "blank.tif", frame=0) if row.label == "healthy" else row
        for row in examples
    ]
    with pytest.raises(EndosccError, match="No example of 'healthy' shows tissue"):
        fit(replace(examples, rows=tuple(rows)))


def run_out_of_memory_above(monkeypatch, images):
    describe = PatchNet.describe

    def limited(network, pixels):
        if torch.is_grad_enabled() and len(pixels) > images:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return describe(network, pixels)

    monkeypatch.setattr(PatchNet, "describe", limited)


def test_running_out_of_memory_splits_batches_and_learns_the_same(examples, monkeypatch):
    monkeypatch.setenv("ENDOSCC_BF16", "0")
    expected, notes = fit(examples), []
    run_out_of_memory_above(monkeypatch, 10)
    assert same_weights(fit(examples, progress=Progress(on_note=notes.append)), expected, 1e-4)
    assert any("parts of 6" in note for note in notes)


def test_no_memory_for_one_image_says_what_to_do(examples, monkeypatch):
    run_out_of_memory_above(monkeypatch, 0)
    with pytest.raises(EndosccError, match="Close other programs"):
        fit(examples)


def test_no_float64_tensor_is_sent_to_the_device(examples):
    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function is torch.Tensor.to:
                sent.add(args[0].dtype)
            return function(*args, **kwargs or {})

    sent = set()
    with Watch():
        fit(examples).score_frame(np.random.default_rng(0).uniform(1, 900, (288, 288)))
    assert torch.float32 in sent
    assert torch.float64 not in sent
