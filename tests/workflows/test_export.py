import csv
import json
import re
import zipfile
from collections import defaultdict

import numpy as np
import pytest
import tifffile
from media_writers import decode_straight, dicom_of, noise, save_dicom, write_mkt, write_video
from PIL import Image, ImageOps

from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.media.opening import read_frame
from napari_endoscc.progress import Progress
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.study.export import folder_names
from napari_endoscc.study.records import NewAnnotation
from napari_endoscc.study.sources import load_examples
from napari_endoscc.study.store import Study
from napari_endoscc.workflows.evaluate import evaluate
from napari_endoscc.workflows.export import export
from napari_endoscc.workflows.importing import import_sources
from napari_endoscc.workflows.train import train

BOXES = {"healthy": Box(3, 7), "carcinoma": Box(40, 20)}


def label_last_frames(study, boxes=BOXES):
    study.ensure_classes(boxes)
    study.add_annotations(
        NewAnnotation(entry.id, label, entry.frames - 1, box)
        for entry in study.recordings()
        for label, box in boxes.items()
    )


def contents(data):
    """Each patient's labelled pixels, whatever the patient and the files are called."""
    patients = defaultdict(list)
    for row in load_examples(data):
        pixels = read_frame(row.path, row.frame)[row.box.slices if row.box else ...]
        patients[row.patient].append((row.label, pixels.dtype.name, pixels.shape, pixels.tobytes()))
    return sorted(map(sorted, patients.values()))


@pytest.fixture
def study(tmp_path):
    """Every format, under a name that is not ASCII."""
    folder = tmp_path / "Kehlkopf ä 喉"
    folder.mkdir()
    Image.fromarray(noise(130, 150, 3)).save(folder / "ä.png")
    Image.fromarray(noise(130, 150, 3, seed=1)).save(folder / "ä.jpg")
    Image.fromarray(noise(130, 150, dtype=np.uint16)).save(folder / "deep.png")
    tifffile.imwrite(folder / "喉.tif", noise(2, 130, 150, 3, dtype=np.uint16), photometric="rgb")
    write_mkt(folder / "喉.mkt", noise(2, 130, 150, dtype=np.int16))
    write_video(folder / "喉.mp4", noise(2, 130, 150, 3))
    save_dicom(folder / "喉.dcm", dicom_of(noise(2, 130, 150), "MONOCHROME2"))
    import_sources(folder / "ä.endoscc", [folder], modality="nbi")
    with Study.open(folder / "ä.endoscc") as study:
        for number, entry in enumerate(study.recordings()):
            study.set_details([entry.id], patient=f"00{number % 3}", site="larynx")
        yield study


def test_export_then_import_gives_the_same_patches_labels_and_groups(study, tmp_path):
    label_last_frames(study)
    out = study.path.parent / "out"
    assert export(study, out, coco=True).images == 14
    for kind in ("patches", "coco"):
        assert import_sources(tmp_path / f"{kind}.endoscc", [out / kind]).problems == []
        assert contents(tmp_path / f"{kind}.endoscc") == contents(study.path)
        assert {row.site for row in load_examples(tmp_path / f"{kind}.endoscc")} == {"larynx"}
    assert contents(out) == contents(study.path)
    coco = json.loads((out / "coco" / "annotations.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    boxes = {(names[one["category_id"]], *one["bbox"], one["area"]) for one in coco["annotations"]}
    assert boxes == {("healthy", 3, 7, 100, 100, 10_000), ("carcinoma", 40, 20, 100, 100, 10_000)}


def test_hostile_class_names_stay_inside_and_apart_and_image_folder_loads(study, tmp_path):
    from torchvision.datasets import ImageFolder

    names = ["../../up", "a/b", "a\\b", "a:b", "..", "CON", "=1+1", "manifest.csv", "喉" * 200]
    label_last_frames(study, {name: Box(number, 0) for number, name in enumerate(names)})
    out = tmp_path / "deep" / "out"
    export(study, out)
    assert list((tmp_path / "deep").iterdir()) == [out] and not (tmp_path / "up").exists()
    images = ImageFolder(out)
    assert np.bincount([target for _, target in images]).tolist() == [7] * len(names)
    assert contents(out) == contents(study.path)
    with (out / "manifest.csv").open(encoding="utf-8", newline="") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    assert list(folder_names(["Le", "le", "le_2", "nul"]).values()) == [
        "Le",
        "le_2",
        "le_2_2",
        "nul_2",
    ]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_exported_patch_equals_the_upright_pixels_under_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise(130, 150, 3)).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "m.csv").write_text("path,label,x,y\na.jpg,healthy,20,9")
    import_sources(tmp_path / "s.endoscc", [tmp_path / "m.csv"])
    export(tmp_path / "s.endoscc", tmp_path / "out")
    [file] = (tmp_path / "out" / "healthy").iterdir()
    with Image.open(tmp_path / "a.jpg") as source, Image.open(file) as patch:
        assert patch.tobytes() == ImageOps.exif_transpose(source).crop((20, 9, 120, 109)).tobytes()


def test_excluded_frames_and_disagreements_stay_behind(study, tmp_path):
    label_last_frames(study)
    first, second, *_ = study.recordings()
    study.set_excluded([(first.id, first.frames - 1)])
    study.reader = "Second"
    study.add_annotations(
        [NewAnnotation(second.id, "healthy", second.frames - 1, BOXES["carcinoma"])]
    )
    export(study, tmp_path / "out")
    assert len(load_examples(tmp_path / "out")) == 14 - 2 - 1


def test_an_export_is_whole_or_absent_and_overwrites_nothing(study, tmp_path):
    with pytest.raises(EndosccError, match="no labelled"):
        export(study, tmp_path / "out")
    label_last_frames(study)
    progress = Progress(lambda update: update.done == 3 and progress.cancel())
    with pytest.raises(Cancelled):
        export(study, tmp_path / "out", progress=progress)
    assert list((tmp_path / "out").iterdir()) == []
    with pytest.raises(EndosccError, match="is not empty"):
        export(study, study.path.parent)
    with pytest.raises(EndosccError, match="Cannot write"):
        export(study, study.path / "below a file")


def burn_name(frame, value):
    frame = frame.copy()
    frame[2:10, 2:30:2] = value
    return frame


def test_whole_frames_leave_without_what_is_burned_in_around_them(tmp_path):
    sample = nbi_frame(shape=(320, 400))
    Image.fromarray(burn_name(sample.image, 255)).save(tmp_path / "a.png")
    (tmp_path / "m.csv").write_text("path,label\na.png,healthy")
    import_sources(tmp_path / "s.endoscc", [tmp_path / "m.csv"])
    export(tmp_path / "s.endoscc", tmp_path / "out", coco=True)
    for kind in ("patches", "coco"):
        [row] = load_examples(tmp_path / "out" / kind)
        frame = read_frame(row.path)
        assert row.label == "healthy" and not frame[:12, :32].any()
        assert np.mean(frame[sample.field] == sample.image[sample.field]) > 0.9


@pytest.mark.parametrize("disc", [None, Disc(150.6, 139.1, 121.3), Disc(129.4, 160.2, 171.0)])
def test_a_model_sees_an_exported_frame_as_it_saw_the_source(tmp_path, disc):
    (frame,) = cle_sequence(0, 1, shape=(288, 288), disc=disc).frames
    tifffile.imwrite(tmp_path / "a.tif", frame)
    (tmp_path / "m.csv").write_text("path,label\na.tif,healthy")
    import_sources(tmp_path / "s.endoscc", [tmp_path / "m.csv"])
    export(tmp_path / "s.endoscc", tmp_path / "out")
    [row] = load_examples(tmp_path / "out")
    before, after = prepare_frame(frame, "cle"), prepare_frame(read_frame(row.path), "cle")
    assert before.disc and after.disc == before.disc
    np.testing.assert_array_equal(after.image, before.image)


def test_a_planted_name_is_in_nothing_that_is_shared(tmp_path):
    folder, shared = tmp_path / "Zebedee folder", tmp_path / "shared"
    folder.mkdir()
    clips = [cle_sequence(n, 2, shape=(240, 240), carcinoma=n % 2).frames for n in range(6)]
    clips = [np.array([burn_name(frame, 4000) for frame in clip]) for clip in clips]
    for n in (0, 1):
        write_mkt(folder / f"Zebedee {n}.mkt", clips[n], patient_id="Zebedee", operator="Zebedee")
        tags = {"PatientName": "Zebedee^Q", "PatientID": "Zebedee2", "StudyDate": "19840317"}
        save_dicom(folder / f"Zebedee {n}.dcm", dicom_of(clips[2 + n], "MONOCHROME2", **tags))
        tifffile.imwrite(folder / f"Zebedee {n}.tif", clips[4 + n], description="Zebedee")
    path = folder / "Zebedee.endoscc"
    import_sources(path, [folder])
    with Study.open(path) as study:
        study.reader = "Dr Zebedee"
        for entry in study.recordings():
            study.add_annotations([NewAnnotation(entry.id, list(BOXES)[int(entry.path.stem[-1])])])
            if entry.patient is None:
                study.set_details([entry.id], patient="Q. Zebedee")

    model = shared / "a.endoscc-model"
    train(path, model, method="texture")
    assert export(path, shared / "export", coco=True, model=model).maps == 6
    evaluate(path, tmp_path / "evaluation", methods=["texture"])
    files = [file for file in shared.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} >= {".png", ".tif", ".mp4", ".json", ".csv"}
    for file in [*files, tmp_path / "evaluation" / "report.html"]:
        assert not zipfile.is_zipfile(file), "its members would have to be searched"
        text = str(file.relative_to(tmp_path)).encode() + file.read_bytes().replace(b"\0", b"")
        assert not re.search(rb"(?i)zebedee|19840317|" + re.escape(tmp_path.name.encode()), text), (
            file
        )
        if file.suffix == ".mp4":
            assert np.array(decode_straight(file))[:, :12, :32].max() < 16
    for kind in ("patches", "coco"):
        examples = load_examples(shared / "export" / kind)
        assert len(examples.patients) == 3
        assert not any(read_frame(row.path)[:12, :32].any() for row in examples)
