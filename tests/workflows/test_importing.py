import json

import numpy as np
import pytest
import tifffile
from media_writers import cut, dicom_of, moving_frames, noise, save_dicom, write_mkt, write_video
from PIL import Image

from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.progress import Progress
from napari_endoscc.study.sources import load_examples
from napari_endoscc.study.store import Study
from napari_endoscc.workflows.importing import import_sources


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "media"
    (folder / "run").mkdir(parents=True)
    for number, name in enumerate(["a.png", "run/1.png", "run/2.png"]):
        Image.fromarray(noise(120, 130, 3, seed=number)).save(folder / name)
    write_video(folder / "b.mp4", moving_frames(4))
    (folder / "manifest.csv").write_text(
        "path,patient,label,site,frame,x,y\n"
        "a.png,007,benign,fold,,5,6\nb.mp4,008,cancer,,,,\nb.mp4,008,benign,,1,,\nrun,009,cancer,,,,"
    )
    return folder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.endoscc"


def test_a_study_made_from_a_manifest_gives_the_same_examples(folder, path):
    result = import_sources(path, [folder])
    assert (result.recordings, result.labels, result.problems) == (4, 5, [])
    imported, listed = load_examples(path), load_examples(folder)
    assert set(imported.rows) == set(listed.rows) and len(imported) == 7
    assert (imported.classes, imported.modality) == (("benign", "cancer"), "nbi")


def test_importing_is_one_undo_step_and_adds_nothing_twice(folder, path):
    with Study.create(path) as study:
        import_sources(study, [folder])
        again = import_sources(study, [folder, folder / "a.png"])
        assert (again.recordings, again.labels) == (0, 0)
        assert (study.undo(), study.recordings(), study.undo()) == ("Import", [], None)


def test_cancelling_stores_nothing(folder, path):
    progress = Progress(lambda update: update.stage == "Storing labels" and progress.cancel())
    with Study.create(path) as study:
        with pytest.raises(Cancelled):
            import_sources(study, [folder], progress=progress)
        assert study.recordings() == []


def test_bad_files_are_reported_and_the_rest_imported(folder, path):
    (folder / "b.mp4").write_text("not a video")
    result = import_sources(path, [folder / "gone.csv", folder])
    assert result.recordings == 3
    assert ["gone.csv" in result.problems[0], "b.mp4" in result.problems[1]] == [True, True]
    Image.fromarray(noise(120, 130)).save(folder / "a.png")
    assert "has changed" in import_sources(path, [folder / "a.png"]).problems[0]


def test_no_study_is_made_when_nothing_can_be_read(tmp_path, path):
    with pytest.raises(EndosccError, match=r"gone\.png"):
        import_sources(path, [tmp_path / "gone.png"])
    assert not path.exists()


def test_names_take_the_spelling_that_the_study_has(folder, path):
    for number, row in enumerate(["a.png,P01,healthy", "b.mp4,p 01,HEALTHY"]):
        (folder / f"{number}.csv").write_text(f"path,patient,label\n{row}")
        import_sources(path, [folder / f"{number}.csv"])
    examples = load_examples(path)
    assert (examples.patients, examples.classes) == ({"P01"}, ("healthy",))


def test_identifiers_in_files_become_codes_that_group_them(tmp_path, path):
    frames = noise(2, 16, 16, dtype=np.int16)
    write_mkt(tmp_path / "a.mkt", frames, patient_id="Zebedee")
    save_dicom(tmp_path / "b.dcm", dicom_of(frames, "MONOCHROME2", PatientID="Zebedee"))
    write_mkt(tmp_path / "c.mkt", frames, patient_id="Other")
    tifffile.imwrite(tmp_path / "d.tif", frames)
    import_sources(path, [tmp_path])
    with Study.open(path) as study:
        first, second, third, fourth = (entry.patient for entry in study.recordings())
        assert study.modality == "cle"
    assert first == second != third and fourth is None
    assert b"Zebedee" not in path.read_bytes()


def test_another_study_is_merged(folder, path, tmp_path):
    import_sources(tmp_path / "other.endoscc", [folder])
    assert import_sources(path, [tmp_path / "other.endoscc"]).labels == 5
    assert set(load_examples(path).rows) == set(load_examples(folder).rows)


def write_foreign_coco(folder, boxes, width=320):
    (folder / "images").mkdir()
    Image.fromarray(noise(240, 320, 3)).save(folder / "images" / "a.png")
    coco = {
        "licenses": [],
        "images": [{"id": 0, "file_name": "a.png", "width": width, "height": 240, "patient": 7}],
        "categories": [{"id": 3, "name": "lesion", "supercategory": ""}],
        "annotations": [
            {"id": number, "image_id": 0, "category_id": 3, "bbox": box, "segmentation": []}
            for number, box in enumerate(boxes)
        ],
    }
    (folder / "boxes.json").write_text(json.dumps(coco))
    return folder / "boxes.json"


def test_coco_boxes_from_another_tool_become_patches(tmp_path, path):
    boxes = [[1.2, 1.9, 100.3, 99.8], [50, 110, 220, 110], [0, 0, 30, 40]]
    notes = []
    import_sources(
        path, [write_foreign_coco(tmp_path, boxes)], progress=Progress(on_note=notes.append)
    )
    examples = load_examples(path)
    assert [row.box for row in examples] == [Box(1, 2), Box(60, 115), Box(160, 115)]
    assert examples.patients == {"7"} and "too small" in notes[1]


@pytest.mark.parametrize(
    ("box", "width", "cause"),
    [
        ([0, 0, 100, 100], 240, r"a\.png is 320×240 when upright.*boxes\.json.*240×240"),
        ([0, 0, 100], 320, "not a COCO file .annotations.0.bbox"),
        ([0, 0, 1e300, 1e200], 320, "does not fit"),
    ],
)
def test_coco_boxes_that_do_not_match_their_image_are_refused(tmp_path, path, box, width, cause):
    with pytest.raises(EndosccError, match=cause):
        import_sources(path, [write_foreign_coco(tmp_path, [box], width)])


def test_a_cut_recording_is_imported_and_counts_as_a_problem(tmp_path, path):
    clip = cut(write_mkt(tmp_path / "a.mkt", noise(4, 16, 16, dtype=np.int16)), 0.6)
    result = import_sources(path, [clip])
    assert result.recordings == 1 and "a.mkt is cut short" in result.problems[0]
