"""Both networks against plain float32 PyTorch: raw frame to map, and one training epoch.

For the path of a laptop without bf16 or AVX-512, set ONEDNN_MAX_CPU_ISA=AVX2 and
ATEN_CPU_CAPABILITY=avx2.
"""

import tempfile
from pathlib import Path

import torch

from benchmarks import plain_networks as plain
from benchmarks.harness import Row, best_time, print_rows
from napari_endoscc.features.device import compute_dtype
from napari_endoscc.media.opening import read_frame
from napari_endoscc.methods.networks.loop import Trainer
from napari_endoscc.methods.networks.schedule import Plan
from napari_endoscc.methods.networks.stream import Stream
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.methods.training import begin_training
from napari_endoscc.progress import Progress
from napari_endoscc.samples.writers import write_cle_samples
from napari_endoscc.study.sources import load_examples

CPU = torch.device("cpu")


def side_by_side(work, ours, baseline, rounds, repeats):
    """Take turns, so that a busy spell slows both."""
    times = [
        [best_time(side, repeats, warm_up=turn == 0) for side in (ours, baseline)]
        for turn in range(rounds)
    ]
    return Row(work, *map(min, zip(*times, strict=True)))


def map_row(name, baseline, examples, device):
    model = parse_method(f"{name}:epochs=3").fit(examples, Progress(), device=device.type)
    baseline.to(device)
    raw = read_frame(examples[0].path, 0)
    work = f"`{name}`, raw 576-pixel frame to map"
    return side_by_side(work, lambda: model.score_frame(raw), lambda: baseline.map(raw), 4, 4)


def epoch_row(text, baseline, examples, device):
    """The same frames, batch size and learning layers on both sides, reading included."""
    method = parse_method(text)
    examples, card = begin_training(method, examples, seed=0)
    network = method.network(channels=1, classes=2)
    network.initialise(0, Progress())
    plan = Plan(examples, False, method.schedule(), seed=0)
    trainer = Trainer(network, Stream(examples, method.cutter(card), Progress()), plan, device)
    baseline.to(device)
    optimiser = torch.optim.Adam([p for p in baseline.parameters() if p.requires_grad], 1e-4)

    def plain_epoch():
        frames = (read_frame(example.path, example.frame) for example in examples)
        plain.train_epoch(baseline, optimiser, frames, examples.labels, plan.schedule.batch_size)

    work = f"`{text}`, one epoch of {len(examples)} frames"
    rows = plan.draw(everyone=True)
    return side_by_side(work, lambda: trainer.epoch(rows, 0, 1), plain_epoch, 2, 1)


def measure(device):
    with tempfile.TemporaryDirectory() as folder:
        examples = load_examples(
            write_cle_samples(
                Path(folder), patients=1, frames=8, shape=(576, 576), artefact_share=0
            )
        )
        half = examples.subset(range(0, len(examples), 2))
        return [
            map_row("ppf", plain.PatchFusion(), examples, device),
            map_row("inception-cam", plain.InceptionCam(), examples, device),
            epoch_row("ppf", plain.PatchFusion(), examples, device),
            epoch_row("inception-cam", plain.InceptionCam(), examples, device),
            epoch_row(
                "inception-cam:preset=paper", plain.InceptionCam(fine_tune=True), half, device
            ),
        ]


def main():
    capability = torch.backends.cpu.get_cpu_capability()
    print(f"{capability}, {compute_dtype(CPU)}, {torch.get_num_threads()} threads")
    print_rows(measure(CPU))


if __name__ == "__main__":
    main()
