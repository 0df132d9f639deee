from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.samples.writers import write_cle_samples, write_nbi_samples
from napari_endoscc.study.classes import CLE_CLASSES, NBI_CLASSES
from napari_endoscc.study.sources import load_examples

SMALL = (320, 400)


@pytest.mark.parametrize(
    "draw",
    [
        lambda patient, seed: nbi_frame(patient, seed=seed, shape=(120, 160)).image,
        lambda patient, seed: cle_sequence(patient, 2, seed=seed, shape=(96, 96)).frames,
    ],
)
def test_patient_and_seed_settle_the_pixels(draw):
    assert np.array_equal(draw(0, 0), draw(0, 0))
    assert np.mean(draw(0, 0) != draw(0, 1)) > 0.6
    assert np.mean(draw(0, 0) != draw(1, 0)) > 0.6


def test_every_nbi_patch_lies_on_its_tissue(tmp_path):
    examples = load_examples(write_nbi_samples(tmp_path, patients=3, frames=1, shape=SMALL))
    assert examples.modality == "nbi"
    assert set(Counter((row.patient, row.label) for row in examples).values()) == {3}
    truth = {code: nbi_frame(n, shape=SMALL) for n, code in enumerate(sorted(examples.patients))}
    for row in examples:
        labels = truth[row.patient].labels[row.box.slices]
        assert np.mean(labels == 1 + NBI_CLASSES.index(row.label)) > 0.9
    assert all(sample.speculars.any() for sample in truth.values())


def test_nothing_but_the_pixels_tells_a_cle_class(tmp_path):
    examples = load_examples(write_cle_samples(tmp_path, frames=4, shape=(64, 64)))
    assert (examples.modality, len(examples.patients)) == ("cle", 6)
    for trait in ("patient", "site", "cohort"):
        healthy, carcinoma = (
            Counter(getattr(row, trait) for row in examples if row.label == name)
            for name in CLE_CLASSES
        )
        assert healthy == carcinoma
        assert len(healthy) > 1
    assert len({row.path.stat().st_size for row in examples}) == 1


def test_a_lesion_is_carcinoma_where_it_was_asked_for():
    options = {"frames": 1, "shape": (200, 200)}
    sequence = cle_sequence(lesion=Disc(70, 120, 40), **options)
    assert np.argwhere(sequence.carcinoma).mean(axis=0) == pytest.approx((120, 70))
    frame, healthy = sequence.frames[0], cle_sequence(**options).frames[0]
    assert frame.dtype == np.uint16
    assert not np.array_equal(frame[sequence.carcinoma], healthy[sequence.carcinoma])


@pytest.mark.parametrize(("modality", "classes"), [("nbi", NBI_CLASSES), ("cle", CLE_CLASSES)])
def test_the_files_in_sample_data_load(modality, classes):
    examples = load_examples(Path(__file__).parents[2] / "sample_data" / modality / "manifest.csv")
    assert examples.modality == modality
    assert set(examples.classes) == set(classes)
    assert len(examples.patients) == 3
