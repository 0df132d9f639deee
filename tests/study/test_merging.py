import random
import shutil

import pytest
from study_builders import HEALTHY, PLAQUE, VESSELS, copy_of, labels_in, media, small_study

from napari_endoscc.errors import EndosccError
from napari_endoscc.study.merging import merge
from napari_endoscc.study.store import Study


def frames_and_labels(study):
    return sorted((one.frame, one.label) for one in study.annotations())


def test_each_sides_edits_and_deletions_arrive_and_an_edit_outlives_a_deletion(tmp_path):
    ours, key, _ = small_study(tmp_path)
    patch = [ours.add_patch(key, frame, 0, 0, HEALTHY) for frame in range(7)]
    theirs = copy_of(ours)
    ours.delete([patch[1], patch[5]])
    theirs.delete([patch[2]])
    ours.relabel([patch[3], patch[6]], PLAQUE)
    theirs.relabel(patch[4:], VESSELS)
    for study in (ours, theirs):
        study.add_patch(key, 7, 0, 0, HEALTHY)
    untouched = theirs.path.read_bytes()
    merge(ours, theirs.path)
    assert frames_and_labels(ours) == [
        *[(0, HEALTHY), (3, PLAQUE), (4, VESSELS), (5, VESSELS)],
        *[(6, VESSELS), (6, PLAQUE), (7, HEALTHY)],
    ]
    assert [place.frame for place in ours.disagreements()] == [6]
    assert theirs.path.read_bytes() == untouched
    again = merge(ours, theirs.path)
    assert (again.added, again.removed) == (0, 0)
    merge(theirs, ours.path)
    assert labels_in(theirs) == labels_in(ours)


def test_an_undone_deletion_is_not_deleted_again(tmp_path):
    ours, key, _ = small_study(tmp_path)
    ours.delete([ours.add_patch(key, 0, 0, 0, HEALTHY)])
    theirs = copy_of(ours)
    ours.undo()
    merge(ours, theirs.path)
    assert frames_and_labels(ours) == [(0, HEALTHY)]


def test_undoing_a_merge_leaves_no_trace_that_could_delete_work(tmp_path):
    ours, key, _ = small_study(tmp_path)
    shared = ours.add_patch(key, 0, 0, 0, HEALTHY)
    theirs, third = copy_of(ours), copy_of(ours, "third.endoscc")
    theirs.delete([shared])
    added = theirs.add_patch(key, 1, 0, 0, PLAQUE)
    merge(ours, theirs.path)
    ours.relabel([added], VESSELS)
    assert [ours.undo(), ours.undo()] == ["Relabel", "Merge"]
    merge(third, ours.path)
    assert frames_and_labels(ours) == frames_and_labels(third) == [(0, HEALTHY)]
    merge(theirs, ours.path)
    merge(ours, theirs.path)
    merge(third, ours.path)
    assert [frames_and_labels(study) for study in (ours, theirs, third)] == [[(1, PLAQUE)]] * 3


def test_labels_bring_back_a_recording_and_class_that_the_other_side_removed(tmp_path):
    ours, key, unused = small_study(tmp_path)
    theirs = copy_of(ours)
    ours.remove_recordings([key, unused])
    ours.remove_class(PLAQUE)
    ours.remove_class(VESSELS)
    theirs.add_patch(key, 0, 0, 0, PLAQUE)
    merge(ours, theirs.path)
    merge(theirs, ours.path)
    for study in (ours, theirs):
        assert [(row.patient, row.label) for row in study.examples()] == [("Ann", PLAQUE)]
        assert (len(study.recordings()), VESSELS in study.colours()) == (1, False)


def test_classes_details_and_exclusions_merge_and_conflicts_are_reported(tmp_path):
    ours, first, second = small_study(tmp_path)
    theirs = copy_of(ours)
    for study, site in ((ours, "larynx"), (theirs, "palate")):
        study.add_class("scar")
        [both] = study.add_recordings([media(tmp_path / "both.mp4")])
        study.add_patch(both, 0, 0, 0, "scar")
        study.set_details([first], site=site)
    theirs.rename_class(HEALTHY, "normal")
    theirs.set_positive("scar")
    theirs.set_details([first, second], cohort="B")
    theirs.set_excluded([(both, 3)])
    [note] = merge(ours, theirs.path).notes
    assert "palate" in note
    assert list(ours.colours()) == list(theirs.colours())
    assert (ours.positive, len(ours.recordings()), len(ours.annotations())) == ("scar", 3, 1)
    assert (ours.recording(first).site, ours.recording(first).cohort) == ("larynx", "B")
    assert ours.recording(second).cohort == "B"
    assert ours.is_excluded(ours.recording_at(tmp_path / "both.mp4").id, 3)


def test_patients_added_to_each_copy_neither_collide_nor_split(tmp_path):
    ours, first, _ = small_study(tmp_path / "here")
    theirs = Study.open(shutil.copytree(ours.path.parent, tmp_path / "there") / ours.path.name)
    for study, own in ((ours, "1"), (theirs, "2")):
        folder = study.path.parent
        study.add_recordings(
            [media(folder / f"{who}{own}.dcm", identifier=who + own * (who == "x")) for who in "xy"]
        )
    ours.set_details([first], patient="Anne")
    theirs.add_recordings([media(tmp_path / "there" / "z.mp4", patient="Ann")])
    merge(ours, theirs.path)
    patient = {entry.path.stem: entry.patient for entry in ours.recordings()}
    assert patient["y1"] == patient["y2"] != patient["x1"] != patient["x2"]
    assert patient["z"] == patient["Ann"] == "Anne"
    theirs.add_recordings([media(tmp_path / "there" / "zz.mp4", patient="Ann")])
    merge(theirs, ours.path)
    assert "Ann" not in {entry.patient for entry in theirs.recordings()}
    assert all(entry.path.exists() for entry in ours.recordings())


def test_separately_created_studies_merge_by_content_unless_their_modalities_differ(tmp_path):
    (ours, key, _), (theirs, twin, _) = small_study(tmp_path / "a"), small_study(tmp_path / "b")
    ours.add_patch(key, 0, 0, 0, HEALTHY)
    theirs.reader = "B"
    theirs.add_patch(twin, 0, 4, 4, PLAQUE)
    assert "created separately" in merge(ours, theirs.path).notes[0]
    assert (len(ours.recordings()), len(ours.classes()), len(ours.disagreements())) == (2, 4, 1)
    with pytest.raises(EndosccError, match="different modalities"):
        merge(ours, Study.create(tmp_path / "cle.endoscc", "cle").path)


@pytest.mark.parametrize("seed", range(4))
def test_copies_that_merge_now_and_then_end_up_with_everyones_work(tmp_path, seed):
    rng, (first, key, _) = random.Random(seed), small_study(tmp_path)
    copies = [first, copy_of(first), copy_of(first, "third.endoscc")]
    expected = set()
    for step in range(80):
        study, other = rng.sample(copies, 2)
        dice, patches = rng.random(), study.annotations()
        if dice < 0.2:
            merge(study, other.path)
            continue
        if dice < 0.6 and patches:
            patch = rng.choice(sorted(patches, key=lambda one: one.box))
            expected.discard(patch.box.x)
            if dice < 0.4:
                study.delete([patch.id])
                continue
            study.move_patch(patch.id, step, 0)
        else:
            study.add_patch(key, 0, step, 0, HEALTHY)
        expected.add(step)
    for study, other in ((0, 1), (0, 2), (1, 0), (2, 1)):
        merge(copies[study], copies[other].path)
    for study in copies:
        assert sorted(one.box.x for one in study.annotations()) == sorted(expected)
