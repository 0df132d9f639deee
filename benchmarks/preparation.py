"""Preparation: its time beside NumPy and warpPolar, the disc's accuracy, and flags on real data."""

from collections import Counter

import cv2
import numpy as np
from PIL import Image

from benchmarks.harness import DATA, Row, best_time, print_rows
from napari_endoscc.imaging.extrapolation import extrapolate
from napari_endoscc.imaging.field import disc_mask
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.imaging.quality import measure_frames
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from tests.painting import painted

SHAPES = [(576, 576), (336, 464), (256, 256)]


def stock_preparation(frame, field):
    """The paper's steps with stock calls. It is given the disc, which ours has to find."""
    low, high = np.percentile(frame[field], [0.5, 99.5])
    image = np.clip((frame - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
    centre = (287.5, 287.5)
    polar = cv2.warpPolar(image, (276, 1024), centre, 276, cv2.INTER_LINEAR)
    mirrored = np.hstack([polar, polar[:, ::-1]])
    back = cv2.warpPolar(mirrored, (576, 576), centre, 552, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(back, (299, 299), interpolation=cv2.INTER_AREA)


def measure():
    sequence = cle_sequence(0, 10)
    raw, field = sequence.frames[0], disc_mask((576, 576), sequence.disc)
    colour = cv2.resize(nbi_frame().image, (1920, 1072))
    return [
        Row(
            "Raw 576-pixel CLE frame: find the disc, compress, extrapolate to 299",
            best_time(lambda: extrapolate(prepare_frame(raw, "cle"), 299), 50),
            best_time(lambda: stock_preparation(raw, field), 20),
        ),
        Row("1920×1072 NBI frame: lit area", best_time(lambda: prepare_frame(colour, "nbi"), 50)),
        Row(
            "Quality of a raw 576-pixel CLE frame",
            best_time(lambda: list(measure_frames(sequence.frames, "cle"))) / 10,
        ),
    ]


def grey_images(folder, pattern):
    return [np.array(Image.open(path).convert("L")) for path in sorted(folder.rglob(pattern))]


def synthetic_sequences(count=60):
    """Discs at random places and sizes, many clipped. Frames 1 to 3 have artefacts."""
    rng, artefacts = np.random.default_rng(0), {1: "noisy", 2: "motion", 3: "lost_contact"}
    for number in range(count):
        shape = SHAPES[number % len(SHAPES)]
        y, x = np.multiply(shape, rng.uniform(0.35, 0.65, 2))
        disc = Disc(x, y, min(shape) * rng.uniform(0.2, 0.6))
        options = {"carcinoma": number % 2, "overlays": number % 5 > 1, "artefacts": artefacts}
        yield cle_sequence(number, 4, shape=shape, disc=disc, **options)


def report_painting(name, frames, discs):
    for margin in (0, 3):
        same = []
        for frame, disc in zip(frames, discs, strict=True):
            plain = prepare_frame(frame, "cle").image
            inside = disc_mask(frame.shape, disc._replace(radius=disc.radius + margin))
            same += [
                np.array_equal(prepare_frame(other, "cle").image, plain)
                for other in painted(frame, inside)
            ]
        print(f"{name}, painted from {margin} px beyond the rim: {sum(same)} of {len(same)} same")


def report_discs():
    sequences, errors = list(synthetic_sequences()), []
    for sequence in sequences:
        found = (prepare_frame(frame, "cle").disc or (np.inf,) * 3 for frame in sequence.frames)
        errors += [np.abs(np.subtract(disc, sequence.disc)).max() for disc in found]
    close = np.count_nonzero(np.less_equal(errors, 3))
    print(f"Synthetic discs within 3 px: {close} of {len(errors)}; worst {max(errors):.2f} px")
    frames, discs = [one.frames[0] for one in sequences], [one.disc for one in sequences]
    report_painting("Synthetic", frames, discs)
    for name, pattern, step, rim in (
        ("cle-head-neck", "*.jpg", 1, Disc(287.5, 287.5, 288)),
        ("cle-oesophagus", "*.png", 15, Disc(129.5, 130.5, 141)),
    ):
        frames = grey_images(DATA / name, pattern)
        print(name, Counter(prepare_frame(frame, "cle").disc for frame in frames))
        report_painting(name, frames[::step], [rim] * len(frames[::step]))


def report_flags():
    for name, pattern, modality in (
        ("cle-head-neck/clean", "*.jpg", "cle"),
        ("cle-head-neck/motion", "*.jpg", "cle"),
        ("cle-head-neck/simulated-motion", "*.jpg", "cle"),
        ("cle-oesophagus", "*.png", "cle"),
        ("nbi-contact", "*.jpg", "nbi"),
    ):
        paths = sorted((DATA / name).rglob(pattern))
        frames = (np.array(Image.open(path).convert("RGB")) for path in paths)
        flags = Counter(flag for one in measure_frames(frames, modality) for flag in one.flags)
        print(f"{name}, {len(paths)} frames: {dict(flags)}")


def main():
    print_rows(measure())
    report_discs()
    report_flags()


if __name__ == "__main__":
    main()
