import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from study_builders import HEALTHY, PLAQUE, labels_in, media, small_study

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.progress import Progress
from napari_endoscc.study import database
from napari_endoscc.study.records import NewAnnotation
from napari_endoscc.study.relinking import find_problems, relink
from napari_endoscc.study.store import Study


@pytest.fixture
def study(tmp_path):
    study, first, second = small_study(tmp_path / "Kehlkopf ä 喉 ?#")
    study.add_patch(first, 0, 0, 0, HEALTHY)
    study.add_patch(second, 0, 0, 0, PLAQUE)
    with study:
        yield study


def tamper(study, sql, *values):
    study.close()
    with closing(sqlite3.connect(study.path)) as connection, connection:
        connection.execute(sql, values)


def files_and_labels(study):
    return {(row.path.read_bytes(), row.label) for row in study.examples()}


INTACT = {(b"Ann.mp4", HEALTHY), (b"007.mp4", PLAQUE)}


def test_a_study_moved_with_its_media_just_opens(study, tmp_path):
    study.close()
    moved = shutil.move(study.path.parent, tmp_path / "elsewhere")
    assert files_and_labels(Study.open(moved / study.path.name)) == INTACT


def test_relinking_goes_by_content_even_when_names_are_swapped(study, tmp_path):
    shutil.rmtree(study.path.parent / "media")
    with pytest.raises(EndosccError, match=r"007\.mp4 is missing"):
        study.examples()
    before = study.path.read_bytes()
    wrong = media(tmp_path / "wrong" / "Ann.mp4", content=b"someone else").path
    assert relink(study, wrong, Progress()) == relink(study, wrong.parent, Progress()) == (0, 2)
    assert study.path.read_bytes() == before
    media(tmp_path / "new" / "Ann.mp4", content=b"007.mp4")
    media(tmp_path / "new" / "deep" / "007.mp4", content=b"Ann.mp4")
    assert relink(study, tmp_path / "new", Progress()) == (2, 0)
    assert files_and_labels(study) == INTACT


def test_a_changed_file_is_never_trained_on(study):
    entry = study.recordings()[1]
    changed = media(entry.path, content=b"Ann.mp4, trimmed")
    assert find_problems(study.recordings(), Progress()) == {entry.id: "changed"}
    for use in (study.examples, lambda: study.add_recordings([changed])):
        with pytest.raises(EndosccError, match=r"Ann\.mp4 has changed"):
            use()


def test_a_second_writer_is_told_and_can_read_until_the_first_closes(study):
    second, key = Study.open(study.path), study.recordings()[0].id
    assert second.recording(key).site is None
    with pytest.raises(EndosccError, match="being edited in another window"):
        second.add_patch(key, 1, 0, 0, HEALTHY)
    study.set_details([key], site="larynx")
    assert second.recording(key).site == "larynx"
    study.close()
    second.add_patch(key, 1, 0, 0, HEALTHY)
    assert len(second.annotations()) == 3


def test_another_program_holding_the_file_gets_a_message(study, monkeypatch):
    study.close()
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    with Study.open(study.path) as study, closing(sqlite3.connect(study.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(EndosccError, match="another program is using it"):
            study.undo()
        other.rollback()
        assert study.undo() == "Add patch"


def test_a_read_only_folder_opens_for_reading(study, monkeypatch):
    study.close()
    folder = study.path.parent
    folder.chmod(0o555)
    if os.access(folder, os.W_OK):  # permissions do not bind an administrator
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or path != folder)
    try:
        study = Study.open(study.path)
        with pytest.raises(EndosccError, match="read-only"):
            study.undo()
        assert files_and_labels(study) == INTACT
    finally:
        folder.chmod(0o755)


def test_a_full_disk_loses_only_the_edit_that_did_not_fit(study):
    before, key = labels_in(study), study.recordings()[0].id
    many = [NewAnnotation(key, HEALTHY, 1, Box(x, 0)) for x in range(300)]
    study.database.execute("PRAGMA max_page_count = 1")  # SQLite keeps it at the present size
    with pytest.raises(EndosccError, match="disk is full"):
        study.add_annotations(many)
    with pytest.raises(EndosccError), study.edit("An import that carries on after failures"):
        with pytest.raises(EndosccError, match="disk is full"):
            study.add_annotations(many)
        study.add_annotations(many[:1])
        study.add_annotations(many)
    assert labels_in(study) == labels_in(Study.open(study.path)) == before
    study.database.execute("PRAGMA max_page_count = 100000")
    study.add_annotations(many)
    assert len(study.annotations()) == 302


@pytest.mark.parametrize("content", [b"", b"path,label\n" * 100])
def test_other_files_are_refused_and_left_alone(tmp_path, content):
    path = tmp_path / "other.endoscc"
    with pytest.raises(EndosccError, match="no study at"):
        Study.open(path)
    path.write_bytes(content)
    with pytest.raises(EndosccError, match=r"other\.endoscc.* not a study"):
        Study.open(path)
    with pytest.raises(EndosccError, match="already exists"):
        Study.create(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [content]


def test_a_truncated_study_is_called_damaged(study):
    study.close()
    study.path.write_bytes(study.path.read_bytes()[:9000])
    with pytest.raises(EndosccError, match="damaged"):
        Study.open(study.path)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("PRAGMA user_version = 2", "Upgrade"),
        ("CREATE TRIGGER t AFTER INSERT ON history BEGIN DELETE FROM annotations; END", "altered"),
        ("ALTER TABLE classes ADD COLUMN extra", "altered"),
        ("DELETE FROM classes", "damaged"),
        ("UPDATE classes SET colour = 'red; background: blue'", "damaged"),
        ("UPDATE annotations SET last = 1e15", "damaged"),
        ("UPDATE annotations SET x = 'left'", "damaged"),
    ],
)
def test_newer_and_altered_studies_are_refused(study, sql, message):
    tamper(study, sql)
    with pytest.raises(EndosccError, match=message):
        Study.open(study.path)


@pytest.mark.parametrize("changes", ["{", json.dumps([["history --", "1", None, {}]])])
def test_history_is_only_ever_data(study, changes):
    before = labels_in(study)
    tamper(study, "UPDATE history SET changes = ?", changes)
    with Study.open(study.path) as study:
        with pytest.raises(EndosccError, match=r"history .* is damaged"):
            study.undo()
        assert labels_in(study) == before
