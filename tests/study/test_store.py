from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from study_builders import HEALTHY, PLAQUE, VESSELS, labels_in, media, small_study

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import Box, Disc
from napari_endoscc.study.classes import CLE_CLASSES, NBI_CLASSES, colours_for, preset_positive
from napari_endoscc.study.records import NewAnnotation
from napari_endoscc.study.searching import frames_to_search
from napari_endoscc.study.store import Study


def test_the_papers_abbreviations_share_the_presets_colours_and_positive():
    short = colours_for(["IPCL", "He", "Le", "Hbv"])
    assert [short[name] for name in ("He", "Hbv", "Le", "IPCL")] == [
        *colours_for(NBI_CLASSES).values()
    ]
    assert preset_positive(short) == "IPCL"
    assert preset_positive(["benign", "zebra"]) is None
    assert len(set(colours_for(["a", "carcinoma", "Hbv", *"bcdefgh"]).values())) == 10


def test_the_first_recording_chooses_the_preset_and_other_names_replace_it(tmp_path):
    study = Study.create(tmp_path / "s.endoscc")
    assert (study.modality, tuple(study.colours()), study.undo()) == (None, NBI_CLASSES, None)
    [key] = study.add_recordings([media(tmp_path / "a.mkt", modality="cle")])
    assert (study.modality, tuple(study.colours())) == ("cle", CLE_CLASSES)
    assert study.positive == "carcinoma"
    study.ensure_classes(["healthy", "neoplasia"])
    assert (tuple(study.colours()), study.positive) == (("healthy", "neoplasia"), None)
    study.add_patch(key, 0, 0, 0, "healthy")
    study.ensure_classes(["scar"])
    assert tuple(study.colours()) == ("healthy", "neoplasia", "scar")


def test_classes_are_editable_but_one_in_use_stays(tmp_path):
    study, first, _ = small_study(tmp_path)
    study.add_patch(first, 0, 0, 0, HEALTHY)
    study.set_positive(HEALTHY)
    study.rename_class(HEALTHY, "normal'; DROP TABLE classes; --")
    assert study.annotations()[0].label == study.positive == "normal'; DROP TABLE classes; --"
    with pytest.raises(EndosccError, match="has 1 label"):
        study.remove_class(study.positive)
    with pytest.raises(EndosccError, match="already a class"):
        study.rename_class(PLAQUE, VESSELS)
    study.remove_class(PLAQUE)
    assert PLAQUE not in study.colours()


def test_patches_keep_their_size_and_stay_inside_the_frame(tmp_path):
    study, first, _ = small_study(tmp_path)
    key = study.add_patch(first, np.int64(3), np.float32(390.2), -40, HEALTHY)
    assert study.annotations_on(first, np.int64(3))[0].box == Box(300, 0, 100)
    study.move_patch(key, -5, 1000)
    assert study.annotations()[0].box == Box(0, 200, 100)
    with pytest.raises(EndosccError, match="does not fit"):
        study.add_annotations([NewAnnotation(first, HEALTHY, 0, Box(301, 0))])
    with pytest.raises(EndosccError, match="no frame 10"):
        study.add_patch(first, 10, 0, 0, HEALTHY)
    with pytest.raises(EndosccError, match="another size"):
        study.set_patch_size(64)
    [tiny] = study.add_recordings([media(tmp_path / "tiny.png", 1, (80, 200))])
    with pytest.raises(EndosccError, match=r"tiny\.png.*too small"):
        study.add_patch(tiny, 0, 0, 0, HEALTHY)


def test_a_group_is_one_step_and_a_caught_failure_takes_back_only_its_part(tmp_path):
    study, first, second = small_study(tmp_path)
    heard = []
    study.listeners.append(heard.append)
    with study.edit("Import"):
        study.add_patch(first, 0, 0, 0, HEALTHY)
        with pytest.raises(EndosccError):
            study.add_annotations([NewAnnotation(second, PLAQUE), NewAnnotation(second, "nil", 1)])
        study.set_disc([second], Disc(1, 2, 3))
    assert [one.label for one in study.annotations()] == [HEALTHY]
    assert heard == [{"annotations", "recordings"}]
    assert study.undo() == "Import"
    assert (study.annotations(), study.recording(second).disc) == ([], None)
    assert study.redo() == "Import"
    assert study.recording(second).disc == Disc(1, 2, 3)


def test_adding_again_duplicates_nothing(tmp_path):
    study, first, _ = small_study(tmp_path)
    study.add_patch(first, 0, 5, 5, HEALTHY)
    assert study.add_recordings([media(tmp_path / "media" / "Ann.mp4")]) == [first]
    study.add_patch(first, 0, 5, 5, HEALTHY)
    assert (len(study.recordings()), study.recording(first).patient) == (2, "Ann")
    assert [study.undo(), study.undo()] == ["Add patch", "Add recordings"]


def test_stills_are_shown_together_by_folder_patient_and_shape(tmp_path):
    study = Study.create(tmp_path / "s.endoscc")
    stills = [media(tmp_path / "a" / f"f{n}.png", 1, patient="A") for n in (10, 2, 1)]
    others = [
        media(tmp_path / "a" / "g.png", 1, patient="B"),
        media(tmp_path / "a" / "h.png", 1, (200, 200), patient="A"),
        media(tmp_path / "a" / "i.mp4", 5, patient="A"),
    ]
    study.add_recordings(stills + others)
    sequences = study.sequences()
    assert [(one.name, len(one)) for one in sequences] == [
        ("a", 3),
        ("g.png", 1),
        ("h.png", 1),
        ("i.mp4", 5),
    ]
    assert [entry.path.stem for entry in sequences[0].recordings] == ["f1", "f2", "f10"]


def test_narrower_labels_win_and_excluded_frames_are_never_examples(tmp_path):
    study, first, _ = small_study(tmp_path)
    study.add_annotations(
        [
            NewAnnotation(first, PLAQUE, 4),
            NewAnnotation(first, VESSELS, 3, last=6),
            NewAnnotation(first, HEALTHY),
            NewAnnotation(first, PLAQUE, 6, Box(0, 0)),
        ]
    )
    study.set_excluded([(first, 0), (first, 1), (first, 6)])
    examples = study.examples()
    assert [(row.frame, row.label) for row in examples] == [
        *[(2, HEALTHY), (3, VESSELS), (4, PLAQUE), (5, VESSELS)],
        *[(7, HEALTHY), (8, HEALTHY), (9, HEALTHY)],
    ]
    assert examples.excluded == {HEALTHY: 2, VESSELS: 1, PLAQUE: 1}
    assert (examples.patients, examples.classes) == ({"Ann"}, (HEALTHY, VESSELS, PLAQUE))
    study.undo()
    assert len(study.examples()) == 11


def test_a_proposal_is_no_label_until_accepted(tmp_path):
    study, first, _ = small_study(tmp_path)
    study.add_proposals([(first, frame, Box(0, 0), HEALTHY) for frame in range(3)])
    assert len(study.examples()) == 0
    accepted, corrected, skipped = (one.id for one in study.proposals())
    study.reader, study.basis = "B", "histology"
    study.accept_proposals([accepted])
    study.accept_proposals([corrected], PLAQUE)
    study.skip_proposals([skipped])
    assert [(one.label, one.proposed, one.reader, one.basis) for one in study.annotations()] == [
        (HEALTHY, True, "B", "histology"),
        (PLAQUE, True, "B", "histology"),
    ]
    assert (study.proposals(), len(study.proposals(skipped=True))) == ([], 1)


def test_an_id_from_a_file_becomes_a_study_local_code_that_follows_a_renaming(tmp_path):
    study, other = Study.create(tmp_path / "s.endoscc"), Study.create(tmp_path / "t.endoscc")
    files = [media(tmp_path / f"{n}.dcm", identifier=f"MRN-4711-{n // 3}") for n in range(4)]
    keys = study.add_recordings([files[0], files[1], files[3]])
    first, second, third = (entry.patient for entry in study.recordings())
    assert first == second != third
    assert b"4711-" not in study.path.read_bytes()
    assert other.patient_for_identifier("MRN-4711-0") != first
    assert other.patient_code("Ann") != study.patient_code("Ann") != study.patient_code("Bo")
    study.set_details(keys[:2], patient="Ann")
    assert study.recording(*study.add_recordings([files[2]])).patient == "Ann"


def test_threads_share_a_study(tmp_path):
    study, first, _ = small_study(tmp_path)

    def work(x):
        study.add_patch(first, 0, x, 0, HEALTHY)
        return len(study.examples())

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(work, range(40))) == len(labels_in(study)) == 40


def test_the_search_starts_with_the_least_labelled_patient_and_skips_excluded_frames(tmp_path):
    study, first, second = small_study(tmp_path)
    study.add_annotations([NewAnnotation(second, HEALTHY)])
    study.set_excluded((first, frame) for frame in range(9))
    study.add_patch(first, 9, 0, 0, HEALTHY)
    study.add_proposals([(first, 9, Box(200, 0), None)])
    study.skip_proposals([study.proposals()[0].id])
    assert frames_to_search(study, 1) == [(study.recording(first), 9, [Box(0, 0), Box(200, 0)])]
    assert {entry.id for entry, _, _ in frames_to_search(study, 6, "007")} == {second}


def test_counts_follow_every_edit_and_equal_the_examples(tmp_path):
    study, first, second = small_study(tmp_path)
    for edit in (
        lambda: study.add_annotations(
            [NewAnnotation(first, HEALTHY), NewAnnotation(second, PLAQUE, 2)]
        ),
        lambda: study.set_excluded([(first, 3)]),
        lambda: study.rename_class(HEALTHY, "normal"),
        lambda: study.set_details([second], patient=" ann"),
        study.undo,
        lambda: study.correct(study.places(first), VESSELS),
    ):
        before = study.counts()
        edit()
        assert (
            before
            != study.counts()
            == Counter((row.patient, row.label) for row in study.examples())
        )
    study.set_details([second], patient=" ann")
    assert study.examples().patients == {"Ann"}
