import pytest

from napari_endoscc.errors import EndosccError
from napari_endoscc.study.tree import read_tree


def plant(folder, files):
    for name in files.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.png").touch()
    return folder


def said(listing):
    return " ".join(f"{r.label or ''}:{r.patient or ''}:{r.fold or ''}" for r in listing.rows)


@pytest.mark.parametrize(
    ("files", "layout", "rows"),
    [
        ("007/a/1 007/b/1 008/a/1 008/b/1", "patient/class", "a:007: b:007: a:008: b:008:"),
        ("a/P1/1 a/P2/1 b/P1/1 b/P2/1", "class/patient", "a:P1: a:P2: b:P1: b:P2:"),
        ("ann/x/1 bob/y/1 cy/x/1", "patient/class", "x:ann: y:bob: x:cy:"),
        ("x/ann/1 x/cy/1 y/bob/1", "class/patient", "x:ann: x:cy: y:bob:"),
        (
            "ann/grade1/1 ann/grade2/1 bob/grade1/1",
            "patient/class",
            "grade1:ann: grade2:ann: grade1:bob:",
        ),
        ("fold1/a/1 fold1/b/1 fold2/a/1", "fold/class", "a::fold1 b::fold1 a::fold2"),
        ("a/test/1 a/train/1 b/train/1", "class/fold", "a::test a::train b::train"),
        ("a/P01_1 a/P01_2 b/scan_p01 b/P2-1", "class/name", "a:P01: a:P01: b:P2: b:P01:"),
        (
            "test/a/P1_1 train/a/P2_1 train/a/P2_2",
            "fold/class/name",
            "a:P1:test a:P2:train a:P2:train",
        ),
        ("a/f1_P1 a/f2_P1 a/f3_P2 b/f4_P3", "class/name", "a:P1: a:P1: a:P2: b:P3:"),
        ("a/P1/P1_1 a/P1/P1_2 b/P2/P2_1", "class/patient", "a:P1: a:P1: b:P2:"),
        ("a/p1 a/p2 b/p1", "class", "a:: a:: b::"),
        ("P1/1 P2/1", "patient", ":P1: :P2:"),
        ("1 2", "none", ":: ::"),
        ("frames/1 frames/2", "none", ":: ::"),
    ],
)
def test_the_layout_is_worked_out_and_stated(tmp_path, files, layout, rows):
    listing = read_tree(plant(tmp_path, files))
    assert said(listing) == rows
    assert f"with the layout {layout}:" in listing.notes[0]


@pytest.mark.parametrize(
    "files",
    [
        "ann/x/1 ann/y/1 bob/x/1 bob/y/1",
        "P1/visit1/1 P1/visit2/1 P2/visit1/1",
        "P1/morning/1 P1/noon/1 P2/evening/1",
        "a/P1/1 b/1",
        "site/P1/healthy/1",
        "a/clip1/P1_1 a/clip1/P1_2 a/clip2/P1_3 b/clip3/P2_1",
        "a/007_p1 a/007_p2 a/008_p1 b/009_p1",
    ],
)
def test_doubt_is_refused(tmp_path, files):
    with pytest.raises(EndosccError, match="--layout"):
        read_tree(plant(tmp_path, files))


def test_a_given_layout_settles_it(tmp_path):
    plant(tmp_path, "ann/x/007_1 bob/y/008_1 stray")
    assert said(read_tree(tmp_path, "class/patient")) == "ann:x: bob:y: ::"
    assert said(read_tree(tmp_path, "class/name")) == "ann:007: bob:008: ::"
    for layout, cause in {"class/class": "not a layout", "site/fold/class": "too few"}.items():
        with pytest.raises(EndosccError, match=cause):
            read_tree(tmp_path, layout)


def test_folders_that_may_be_peoples_names_do_not_become_classes_unasked(tmp_path):
    listing = read_tree(plant(tmp_path, "Smith/1 Jones/1"), expect_labels=False)
    assert said(listing) == ":: ::" and "--layout class" in listing.notes[0]
