import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from evaluation_builders import manifest, patch, patch_rows
from media_writers import cut, moving_frames, noise, wipe_packet, write_mkt, write_video
from PIL import Image, ImageEnhance, ImageOps

from napari_endoscc.errors import EndosccError
from napari_endoscc.evaluation.audit import overlap
from napari_endoscc.evaluation.audit.checks import audit
from napari_endoscc.evaluation.audit.sketches import SIDE, similar_pairs
from napari_endoscc.evaluation.splits import join_test_set, make_experiment
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.methods.training import begin_training
from napari_endoscc.progress import Progress
from napari_endoscc.samples.writers import write_cle_samples, write_nbi_samples
from napari_endoscc.study.sources import load_examples


@pytest.fixture
def rows(tmp_path):
    return patch_rows(tmp_path)


@pytest.fixture
def load(tmp_path):
    return lambda rows: load_examples(manifest(tmp_path / "manifest.csv", rows))


def findings(examples, split=None):
    return audit(examples, [make_experiment(examples, split, 0)], Progress())


@pytest.mark.parametrize("write", [write_nbi_samples, write_cle_samples])
def test_a_clean_synthetic_study_has_no_findings(write, tmp_path):
    assert findings(load_examples(write(tmp_path))) == ()


def test_the_jpeg_confound_of_the_laryngeal_data_is_found_and_nothing_else(real_data):
    (finding,) = findings(load_examples(real_data / "nbi-laryngeal"))
    assert "file encoding alone tells 'He'" in finding.message
    assert "JPEG at quality 75" in finding.message


@pytest.mark.parametrize(("suffix", "mode"), [(".png", "RGBA"), (".bmp", "RGB"), (".tif", "RGB")])
def test_identical_pixels_on_both_sides_stop_the_run(rows, load, tmp_path, suffix, mode):
    copy = tmp_path / f"copy{suffix}"
    Image.open(rows[0]["path"]).convert(mode).save(copy)
    with pytest.raises(EndosccError, match="Identical images") as refusal:
        findings(load([*rows, {**rows[-1], "path": copy}]))
    assert str(copy) in str(refusal.value)
    assert rows[0]["path"] in str(refusal.value)


def test_a_grey_image_and_its_rgb_copy_are_identical(rows, load):
    grey = Image.open(rows[0]["path"]).convert("L")
    grey.save(rows[0]["path"])
    grey.convert("RGB").save(rows[-1]["path"])
    with pytest.raises(EndosccError, match="Identical images"):
        findings(load(rows))


def test_different_patches_of_one_frame_under_two_patients_stop_the_run(rows, load, tmp_path):
    Image.open(rows[0]["path"]).resize((300, 300)).save(tmp_path / "a.png")
    shutil.copy(tmp_path / "a.png", tmp_path / "b.png")
    first = {**rows[0], "path": "a.png", "x": 0, "y": 0, "size": 100}
    second = {**rows[-1], "path": "b.png", "x": 150, "y": 150, "size": 100}
    with pytest.raises(EndosccError, match="Identical images"):
        findings(load([*rows, first, second]))


def test_blank_frames_and_copies_within_a_patient_are_no_leak(rows, load):
    shutil.copy(rows[0]["path"], rows[1]["path"])
    for row in (rows[2], rows[-1]):
        Image.new("RGB", (100, 100)).save(row["path"])
    assert [finding for finding in findings(load(rows)) if finding.check == "duplicates"] == []


def test_a_copy_under_another_patient_of_the_same_fold_is_reported(rows, load):
    shutil.copy(rows[0]["path"], rows[6]["path"])
    (finding,) = findings(load([{**row, "fold": n // 12} for n, row in enumerate(rows)]))
    assert finding.rows == (0, 6)
    assert "pt-A, pt-B" in finding.message


@pytest.mark.parametrize(
    "alter",
    [
        lambda image: image,
        lambda image: ImageEnhance.Brightness(image).enhance(0.8),
        lambda image: image.resize((107, 107)),
        lambda image: image.rotate(90),
        lambda image: image.rotate(0, translate=(1, 0)),
        ImageOps.mirror,
    ],
)
def test_a_planted_near_duplicate_is_found(rows, load, alter):
    alter(Image.open(rows[4]["path"])).save(rows[-1]["path"], format="JPEG", quality=75)
    (finding,) = findings(load(rows))
    assert (finding.check, set(finding.rows)) == ("duplicates", {4, len(rows) - 1})
    assert "pt-A with pt-F" in finding.message


def test_near_duplicates_are_found_in_a_crowd_without_false_alarms():
    rng = np.random.default_rng(0)
    detail = rng.normal(size=(10_000, SIDE, SIDE))
    detail[-20:] = np.rot90(detail[:20], axes=(1, 2)) + rng.normal(0, 0.25, (20, SIDE, SIDE))
    sketches = (127 * np.tanh(detail)).astype(np.int8)
    pairs = similar_pairs(sketches, np.arange(len(detail)) // 100, Progress())
    assert pairs.tolist() == [[n, len(detail) - 20 + n] for n in range(20)]


@pytest.mark.parametrize("key", ["site", "cohort"])
def test_a_label_that_follows_site_or_cohort_is_found(rows, load, key):
    (finding,) = findings(load([{**row, key: f"at {row['label']}"} for row in rows]))
    assert f"The {key} alone tells" in finding.message


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("image size", lambda image, path: image.resize((104, 104)).save(path)),
        ("file encoding", lambda image, path: image.save(path, format="JPEG")),
    ],
)
def test_a_label_that_follows_the_file_is_found(rows, load, name, save):
    for row in rows:
        if row["label"] == "fine":
            save(Image.open(row["path"]).copy(), row["path"])
    (finding,) = findings(load(rows))
    assert f"The {name} alone tells" in finding.message


def test_a_value_that_is_just_one_patients_own_is_no_confound(rows, load):
    one_class_each = [row for n, row in enumerate(rows) if (n // 6) % 2 == (n // 3) % 2]
    assert findings(load([{**row, "site": row["patient"]} for row in one_class_each])) == ()


def test_a_class_from_one_patient_and_the_folds_that_lack_it_are_reported(rows, load):
    rows[0]["label"] = "rare"
    messages = [
        f.message for f in findings(load([{**r, "fold": n // 12} for n, r in enumerate(rows)]))
    ]
    assert len(messages) == 3
    assert "'rare' comes from only 1 patient" in messages[0]
    assert "no 'rare' to train on for fold 0" in messages[1]
    assert "no 'rare' to test in fold 1, fold 2" in messages[2]


def test_exclusions_are_reported_for_each_class(rows, load):
    (finding,) = findings(replace(load(rows), excluded={"fine": 6}))
    assert "0 of 18 'coarse' (0%), 6 of 24 'fine' (25%)" in finding.message


def test_frames_of_one_recording_on_both_sides_are_reported(rows, load, tmp_path):
    rng = np.random.default_rng(9)
    film = np.stack([patch(rng, 2), patch(rng, 2)])
    tifffile.imwrite(tmp_path / "film.tif", film, photometric="rgb")
    early, late = ({"path": "film.tif", "label": "fine", "frame": n} for n in range(2))
    joined, experiment = join_test_set(load([*rows, early]), load([late]))
    found = [f for f in audit(joined, [experiment], Progress()) if f.check == "overlap"]
    assert found[0].rows == (len(joined) - 1,)
    assert "could not be checked" in found[1].message


def test_a_model_notices_its_training_files_under_another_name(rows, load, tmp_path):
    _, card = begin_training(parse_method("texture"), load(rows[:12]), 0)
    renamed, new = shutil.copy(rows[0]["path"], tmp_path / "renamed.png"), rows[-1]["path"]
    assert "1 of these 2 files" in overlap.tested_on_training(card, [renamed, new])
    assert overlap.tested_on_training(card, [new]) is None


def test_damaged_and_deinterlaced_files_are_reported_without_their_names(tmp_path):
    frames = moving_frames(8)
    write_video(tmp_path / "Ann.mp4", frames, **{"x264-params": "tff=1"})
    cut(write_mkt(tmp_path / "Bo.mkt", noise(4, 64, 64, dtype=np.int16)), 0.6)
    wipe_packet(write_video(tmp_path / "Cy.avi", moving_frames(12)[:, ::-1], "mjpeg"), 9)
    (tmp_path / "m.csv").write_text("path,patient,label\nAnn.mp4,1,a\nBo.mkt,2,a\nCy.avi,3,b")
    found = [one for one in findings(load_examples(tmp_path / "m.csv")) if one.check == "files"]
    text = " ".join(one.message for one in found)
    for cause in ("is interlaced", "is cut short", "has frames that do not decode"):
        assert f"One file {cause}" in text
    assert not re.search(r"Ann|Bo\.|Cy", text) and found[0].rows == tuple(range(8))
