"""Each command as a user runs it, and its Python function, at a usual size and at ten times it."""

import tempfile
from itertools import count
from pathlib import Path

import numpy as np

import napari_endoscc as endoscc
from benchmarks.harness import DATA, Row, best_time, hd_frames, print_rows, run_module
from benchmarks.reading import encode_plainly, repeat_clip
from napari_endoscc.methods.feature_cache import FEATURES
from napari_endoscc.samples.writers import write_nbi_samples

CLIP_FRAMES = 50
PATIENTS = 6


def command(*arguments):
    return run_module("napari_endoscc", *arguments)[:2]


def write_videos(folder):
    """H.264 at 20 Mbit/s of pans over real NBI frames, 50 and 500 frames long."""
    frames = [
        np.roll(frame, (3 * step, 5 * step), axis=(0, 1))
        for frame in hd_frames(5)
        for step in range(CLIP_FRAMES // 5)
    ]
    clip = folder / "50.mp4"
    encode_plainly(clip, frames, preset="superfast", b="20M", bf="2", g="25")
    repeat_clip(clip, folder / "500.mp4", 10 * clip.stat().st_size)
    return clip, folder / "500.mp4"


def video_rows(folder, model_file):
    short, long = write_videos(folder)
    model, frames = endoscc.load_model(model_file), list(endoscc.open_recording(short))

    def map_alone():
        return best_time(lambda: [model.score_frame(frame) for frame in frames], 1) / len(frames)

    before = map_alone()
    predict = [command("predict", model_file, clip, "--out", folder) for clip in (short, long)]
    alone = (before + map_alone()) / 2  # on both sides, since a shared machine's speed drifts
    qc = [command("qc", clip, "--out", folder) for clip in (short, long)]
    with_maps = best_time(lambda: endoscc.predict(model, short, folder, maps=True), 1)
    return [
        Row(
            "`predict` on 500 HD frames, per frame with start-up; the map alone",
            2 * predict[1][0],
            alone,
        ),
        Row("The same, per further frame", (predict[1][0] - predict[0][0]) / 0.45, alone),
        Row("`predict --maps`, per HD frame", with_maps / CLIP_FRAMES),
        Row("`qc` on 500 HD frames, per frame", 2 * qc[1][0]),
        Row("Peak memory of `predict` on 500 HD frames; on 50", predict[1][1], predict[0][1], "MB"),
        Row("Peak memory of `qc` on 500 HD frames; on 50", qc[1][1], qc[0][1], "MB"),
    ]


def study_rows(folder, frames):
    """Each step from a manifest to an export, with `texture` on synthetic frames."""
    manifest = write_nbi_samples(folder / "frames", patients=PATIENTS, frames=frames)
    study, model = folder / "s.endoscc", folder / "m.endoscc-model"
    out = (folder / f"out{number}" for number in count())
    steps = {
        "import": (
            lambda: (study, manifest),
            lambda: endoscc.import_sources(next(out).with_suffix(".endoscc"), [manifest]),
        ),
        "qc": (lambda: (study, "--out", next(out)), lambda: endoscc.qc(study, next(out))),
        "train": (
            lambda: (study, "--out", model, "--method", "texture"),
            lambda: endoscc.train(study, method="texture"),
        ),
        "predict": (
            lambda: (model, study, "--out", next(out)),
            lambda: endoscc.predict(model, study, next(out)),
        ),
        "evaluate": (
            lambda: (study, "--out", next(out), "--method", "texture", "--split", 3),
            lambda: endoscc.evaluate(study, next(out), methods=["texture"], split=3),
        ),
        "export": (lambda: (study, "--out", next(out)), lambda: endoscc.export(study, next(out))),
    }
    size = f"{12 * PATIENTS * frames} patches"
    for name, (arguments, function) in steps.items():
        seconds, megabytes = command(name, *arguments())
        yield Row(f"`endoscc {name}`, {size} ({megabytes:.0f} MB)", seconds, unit="s")
        FEATURES.clear()
        yield Row("The same from Python", best_time(function, 1, warm_up=False) / 1000, unit="s")


def paper_rows(folder):
    for options in (("--method", "texture"), ("--protocol", "nbi-paper")):
        out = folder / options[1]
        seconds, megabytes = command("evaluate", DATA / "nbi-laryngeal", "--out", out, *options)
        work = f"`evaluate {' '.join(options)}` on `nbi-laryngeal` ({megabytes:.0f} MB)"
        yield Row(work, seconds, unit="s")


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        endoscc.train(DATA / "nbi-laryngeal", folder / "model", method="texture")
        yield Row("`endoscc --help`", min(1000 * command("--help")[0] for _ in range(5)))
        yield from video_rows(folder, folder / "model")
        yield from study_rows(folder / "usual", frames=2)
        yield from study_rows(folder / "tenfold", frames=20)
        yield from paper_rows(folder)


def main():
    print_rows(measure())


if __name__ == "__main__":
    main()
