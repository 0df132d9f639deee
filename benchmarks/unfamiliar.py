"""What a model trained on `nbi-laryngeal` makes of other input, and whether its map is honest.

`python -m benchmarks.unfamiliar [METHOD...]` takes a few minutes for each method.
"""

import sys

import cv2
import numpy as np

from benchmarks.harness import DATA
from napari_endoscc.media.opening import find_media, read_frame
from napari_endoscc.methods.confidence import DEFAULT_TAU, Scores, Status
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import load_examples

PATCHES, FRAMES, CUT_OUTS = 200, 24, 20
PATCH, FRAME = (100, 100), (400, 500)


def flat(random, shape, colour):
    return np.full((*shape, 3), colour, dtype=np.uint8)


def noise(random, shape, colour):
    """From faint grain on a colour to saturated snow, in grey and in colour."""
    grain = random.normal(0, 2 ** random.uniform(1, 7), (*shape, random.choice([1, 3])))
    return np.clip(colour + grain, 0, 255).astype(np.uint8)


def text(random, shape, colour):
    image, scale = flat(random, shape, colour), random.uniform(0.3, 1)
    ink = [int(random.choice([0, 255]))] * 3
    for y in range(15, shape[0], round(45 * scale)):
        line = "".join(random.choice(list("abcdefghijklmnop 0123456789 ABC"), 100))
        cv2.putText(image, line, (2, y), cv2.FONT_HERSHEY_SIMPLEX, scale, ink)
    return image


def drawn(draw, shape, count, tissue_colours):
    """Half in any colour, and half in the mean colour of a real patch, which is harder."""
    random = np.random.default_rng(0)
    colours = [
        *random.integers(0, 256, (count // 2, 3)),
        *random.choice(tissue_colours, count // 2),
    ]
    return [draw(random, shape, colour) for colour in colours]


def frames_of(name, count):
    paths = find_media(DATA / name)
    return [read_frame(paths[i], 0) for i in np.linspace(0, len(paths) - 1, count).astype(int)]


def as_patches(model, images):
    return Scores.concatenate([model.score_image(image)[None] for image in images])


def as_frames(model, images):
    """All assessable windows, a sample of them scored again as cut-outs, and the frames."""
    random = np.random.default_rng(0)
    windows, sampled, cut_outs, frames = [], [], [], []
    for image in images:
        scores = model.score_frame(image)
        frames.append(scores.frame[None])
        windows.append(scores.cells[scores.cells.assessable])
        cells = random.permutation(np.argwhere(scores.cells.assessable))[:CUT_OUTS]
        sampled.append(scores.cells[tuple(cells.T)])
        cut_outs += [image[scores.grid.box(*cell).slices] for cell in cells]
    return *map(Scores.concatenate, (windows, sampled, frames)), cut_outs


def accepted(scores):
    return f"{np.mean(scores.status(DEFAULT_TAU) == Status.ACCEPTED):.1%}"


def report(method, examples):
    refused = []
    for fold in np.unique(examples.groups):
        model = method.fit(examples.subset(np.flatnonzero(examples.groups != fold)), Progress())
        test = examples.subset(np.flatnonzero(examples.groups == fold))
        refused.append(f"{1 - model.score_examples(test, Progress()).familiar.mean():.1%}")
    print(f"\n`{method.name}` finds {', '.join(refused)} of the held-out folds unfamiliar.\n")

    model = method.fit(examples, Progress())
    print("| Accepted | Patches | Windows of a map | Frames | Map agrees with cut-outs |")
    print("| --- | --- | --- | --- | --- |")
    colours = np.array([read_frame(row.path, 0).mean(axis=(0, 1)) for row in examples.rows[::10]])
    for draw in (noise, flat, text):
        patches = as_patches(model, drawn(draw, PATCH, PATCHES, colours))
        windows, _, frames, _ = as_frames(model, drawn(draw, FRAME, FRAMES, colours))
        shares = " | ".join(map(accepted, (patches, windows, frames)))
        print(f"| {draw.__name__} | {shares} | |")
    for name, count in (
        ("cle-oesophagus", FRAMES),
        ("nbi-contact", 90),
        ("larynx-white-light", 32),
    ):
        windows, sampled, frames, cut_outs = as_frames(model, frames_of(name, count))
        patches = as_patches(model, cut_outs)
        print(
            f"| `{name}` | {accepted(patches)} | {accepted(windows)} | {accepted(frames)} "
            f"| {np.mean(patches.predicted == sampled.predicted):.1%} |",
            flush=True,
        )


def main():
    examples = load_examples(DATA / "nbi-laryngeal")
    for name in sys.argv[1:] or ("embedding", "texture"):
        report(parse_method(name), examples)


if __name__ == "__main__":
    main()
