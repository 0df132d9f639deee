import csv
import json
import os
import shutil
import sys
import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_endoscc import (
    Progress,
    import_sources,
    load_examples,
    load_model,
    open_recording,
    predict,
)
from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.confidence import gini
from napari_endoscc.samples.nbi import nbi_frame


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def probabilities(rows):
    return np.array([[float(v) for k, v in row.items() if k.startswith("p_")] for row in rows])


def write_stack(path, frames):
    tifffile.imwrite(path, np.stack(frames), photometric="rgb")
    return path


def test_a_manifests_patches_are_scored_as_in_evaluation(
    texture_model_file, nbi_manifest, tmp_path
):
    notes = []
    result = predict(
        texture_model_file, nbi_manifest, tmp_path, progress=Progress(on_note=notes.append)
    )
    rows, examples = table(result.table), load_examples(nbi_manifest)
    expected = load_model(texture_model_file).score_examples(examples, Progress())
    assert [(int(r["x"]), int(r["y"]), int(r["size"])) for r in rows] == [e.box for e in examples]
    np.testing.assert_allclose(probabilities(rows), expected.probabilities, atol=1e-6)
    confidence = np.array([float(row["confidence"]) for row in rows])
    np.testing.assert_allclose(confidence, gini(probabilities(rows)), atol=2e-6)
    assert any("was trained on 8 of these 8" in note for note in notes)
    assert {path.name for path in tmp_path.iterdir()} == {"predictions.csv", "recordings.csv"}


def test_a_study_gives_its_patches_and_its_other_frames(texture_model_file, nbi_manifest, tmp_path):
    Image.fromarray(nbi_frame(9, 0).image).save(tmp_path / "new.png")
    import_sources(tmp_path / "s.endoscc", [nbi_manifest, tmp_path / "new.png"])
    rows = table(predict(load_model(texture_model_file), tmp_path / "s.endoscc", tmp_path).table)
    assert [row["path"] for row in rows if not row["size"]] == [str(tmp_path / "new.png")]
    assert len(rows) == 1 + len(load_examples(nbi_manifest))


def test_maps_hold_the_models_values_and_blank_the_surround(texture_model_file, tmp_path):
    sample = nbi_frame(9, 0)
    image = sample.image.copy()
    image[2:8, 2:30:2] = 255  # burned-in text
    assert not sample.field[:10, :32].any()
    for folder in "ab":
        (tmp_path / "in" / folder).mkdir(parents=True)
        Image.fromarray(image).save(tmp_path / "in" / folder / "frame.png")
    (tmp_path / "in/maps").mkdir()
    (stale := tmp_path / "in/maps/a_frame.activation.tif").write_text("from an earlier model")
    for _ in range(2):  # the second run must not take the first one's maps as input
        result = predict(texture_model_file, tmp_path / "in", tmp_path / "in", maps=True)
        assert result.count == 2 and not stale.exists()

    maps, scores = tmp_path / "in/maps", load_model(texture_model_file).score_frame(image)
    stored = np.moveaxis(tifffile.imread(maps / "b_frame.probabilities.tif"), 0, -1)
    np.testing.assert_allclose(stored, scores.cells.probabilities, atol=1e-6)
    np.testing.assert_array_equal(
        tifffile.imread(maps / "b_frame.status.tif"), scores.cells.status(0.9)
    )
    (page,) = json.loads((maps / "a_frame.json").read_text())["maps"]
    assert page["grid"] == {
        "origin": [20, 10],
        "step": [50, 50],
        "window": [100, 100],
        "shape": [9, 13],
    }
    overlay = np.asarray(Image.open(maps / "a_frame.overlay.png"))
    assert not overlay[:10, :32].any()
    assert overlay[len(image) :].any()  # the legend


def test_a_recording_gets_one_result_from_its_accepted_frames(texture_model_file, tmp_path):
    frames = [nbi_frame(patient, 0).image for patient in (0, 1)]
    stack = write_stack(tmp_path / "stack.tif", [frames[0], 0 * frames[0], frames[1]])
    notes = []
    predict(
        texture_model_file,
        stack,
        tmp_path,
        tau=0,
        maps=True,
        progress=Progress(on_note=notes.append),
    )
    rows, (recording,) = table(tmp_path / "predictions.csv"), table(tmp_path / "recordings.csv")
    assert [row["status"] for row in rows] == ["accepted", "not_assessable", "accepted"]
    assert rows[1]["predicted"] == rows[1]["confidence"] == ""
    assert any("no field of view" in note for note in notes)
    assert (recording["frames"], recording["accepted"]) == ("3", "2")
    np.testing.assert_allclose(
        probabilities([recording])[0], probabilities(rows[::2]).mean(axis=0), atol=1e-6
    )
    assert len(open_recording(tmp_path / "maps/stack.overlay.mp4")) == 3
    assert tifffile.imread(tmp_path / "maps/stack.probabilities.tif").shape == (2, 4, 9, 13)


def test_an_interrupted_batch_resumes_and_notices_changed_files(
    texture_model_file, nbi_manifest, tmp_path
):
    folder = shutil.copytree(nbi_manifest.parent, tmp_path / "in")
    stop = Progress(lambda update: update.stage.startswith("Part 4") and stop.cancel())
    with pytest.raises(Cancelled):
        predict(texture_model_file, folder, tmp_path / "out", progress=stop)
    assert not (tmp_path / "out/predictions.csv").exists()
    Image.fromarray(nbi_frame(9, 0).image).save(sorted(folder.glob("*/*.png"))[0])

    notes = []
    resumed = predict(
        texture_model_file, folder, tmp_path / "out", progress=Progress(on_note=notes.append)
    )
    assert "Resuming: 2 of 4 parts were already finished." in notes
    assert table(resumed.table) == table(predict(texture_model_file, folder, tmp_path / "b").table)


def test_memory_does_not_grow_with_the_recording(texture_model_file, tmp_path):
    frame, peaks = nbi_frame(9, 0, shape=(320, 400)).image, []
    for count in (8, 8, 80):  # the first run also loads the kernels
        stack = write_stack(tmp_path / f"{count}.tif", [frame] * count)
        fingerprint(stack)
        tracemalloc.start()
        predict(texture_model_file, stack, tmp_path / "out")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_a_manifest_gives_the_places_that_training_sees(texture_model_file, tmp_path):
    frames = [nbi_frame(9, number, shape=(320, 400)).image for number in range(2)]
    write_stack(tmp_path / "stack.tif", frames)
    (tmp_path / "run").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / "run" / f"{number}.png")
    data = tmp_path / "m.csv"
    data.write_text("path,label,frame,x,y\nstack.tif,a,,,\nstack.tif,b,1,90,90\nrun,a,,,")
    rows = table(predict(texture_model_file, data, tmp_path / "out").table)
    expected = [(str(e.path), str(e.frame), "100" if e.box else "") for e in load_examples(data)]
    assert len(expected) == 5
    assert sorted((row["path"], row["frame"], row["size"]) for row in rows) == sorted(expected)


def test_a_mistyped_input_leaves_the_last_results(texture_model_file, tmp_path):
    (tmp_path / "predictions.csv").write_text("earlier")
    with pytest.raises(EndosccError, match="mistyped"):
        predict(texture_model_file, tmp_path / "mistyped", tmp_path)
    assert (tmp_path / "predictions.csv").read_text() == "earlier"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow such names")
def test_a_broken_link_and_a_name_that_is_not_text_are_reported(texture_model_file, tmp_path):
    (folder := tmp_path / "in").mkdir()
    Image.fromarray(nbi_frame(9, 0).image).save(folder / "good.png")
    shutil.copy(folder / "good.png", folder / os.fsdecode("Jäger.png".encode("latin-1")))
    (folder / "link.png").symlink_to("gone.png")
    for result in (
        predict(texture_model_file, folder, tmp_path / "out"),
        import_sources(tmp_path / "s.endoscc", folder),
    ):
        name, link = result.problems
        assert "J?ger.png: its name is not UTF-8" in name and "link.png: No such file" in link
    assert len(table(tmp_path / "out/predictions.csv")) == 1
