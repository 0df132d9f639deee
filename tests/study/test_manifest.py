import numpy as np
import openpyxl
import pytest
import tifffile
from media_writers import noise
from PIL import Image

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import write_table
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.listing import Row
from napari_endoscc.study.manifest import read_manifest
from napari_endoscc.study.sources import load_examples

CLEAN = "path,patient,label,frame,x,y\nä/1.png,007,healthy,,,\nä/2.tif,7,IPCL,2,10,20\n"


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "ä").mkdir()
    Image.fromarray(noise(120, 130)).save(tmp_path / "ä" / "1.png")
    tifffile.imwrite(tmp_path / "ä" / "2.tif", noise(3, 120, 130), photometric="minisblack")

    def write(text):
        (tmp_path / "manifest.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "manifest.csv"

    return write


def expected_rows(folder):
    return (
        Row(folder / "ä" / "1.png", "healthy", patient="007"),
        Row(folder / "ä" / "2.tif", "IPCL", 2, Box(10, 20, 100), patient="7"),
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        "Larynx study\n\n" + CLEAN.replace("\n", "\n,,,,,\n"),
        CLEAN.replace("path,patient,label", "Path,Patient ID,LABEL"),
        CLEAN.replace(",2,10,20", ",2.0,10.0,20.0").replace(",,,", ",NA,NA,NA"),
        CLEAN.replace(",,,", "").replace("007", "007\u200b"),
        CLEAN + CLEAN,
        CLEAN + "Total,,,2,10,20\n",
        CLEAN.replace("ä", "a\u0308"),
    ],
)
def test_csv_as_people_save_it(manifest, tmp_path, text):
    assert read_manifest(manifest(text)).rows == expected_rows(tmp_path)


def test_xlsx_reads_as_it_is_shown(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the study"])
    sheet = workbook.create_sheet()
    sheet.append(["path", "patient", "label", "frame", "x", "y"])
    sheet.append(["ä/1.png", 7, "healthy"])
    sheet.append(["ä/2.tif", 7, "IPCL", 2.0, 10, 20])
    sheet.append(["ä/3.png", None, "IPCL"])
    sheet["B2"].number_format = "000"
    sheet.merge_cells("B3:B4")
    workbook.save(tmp_path / "labels.xlsx")
    third = Row(tmp_path / "ä" / "3.png", "IPCL", patient="7")
    assert read_manifest(tmp_path / "labels.xlsx").rows == (*expected_rows(tmp_path), third)
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "labels.xlsx")
    with pytest.raises(EndosccError, match="on 2 sheets"):
        read_manifest(tmp_path / "labels.xlsx")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("path,patient,label\n", "no rows"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.replace("frame", "label"), "more than one label column"),
        (CLEAN.replace(",10,", ",1.000,"), "line 3: x is “1.000”"),
        (CLEAN.replace(",10,", ",-1,"), "line 3: x is “-1”"),
        (CLEAN.replace(",10,", ",,"), "line 3: a patch needs both"),
        (CLEAN.replace("IPCL", "IPCL, severe"), "line 3: it has more cells"),
        (CLEAN.replace("007", "#REF!"), "line 2: patient holds the spreadsheet error"),
        (CLEAN.replace("healthy", '"healthy'), "quotation mark"),
        (CLEAN + "ä/1.png,008,healthy", "two patients"),
        (CLEAN + "ä/1.png,007,IPCL", "two labels"),
        (CLEAN + "ä/1.png,007,IPCL,0", "two labels"),
        (CLEAN + "ä/9.png,007,IPCL", r"9\.png"),
        (CLEAN.replace(",2,", ",3,"), "has no frame 3"),
        (CLEAN.replace(",2,", ",,"), "say which one"),
        (CLEAN.replace(",20", ",21"), "does not fit .* 130×120"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(manifest, text, cause):
    with pytest.raises(EndosccError, match=cause):
        load_examples(manifest(text))


@pytest.mark.parametrize(("first", "second"), [("P01", "p 01"), ("12", "12.0")])
def test_a_patient_or_class_spelled_two_ways_is_one(manifest, first, second):
    text = f"path,patient,label\nä/1.png,{first},Healthy\nä/2.tif,{second},healthy."
    examples = load_examples(manifest(text))
    assert (examples.patients, examples.classes) == ({first}, ("Healthy",))
    assert f"Read patient “{second}” as “{first}”." in examples.notes


def test_a_file_whose_accents_are_stored_apart_is_found(manifest, tmp_path):
    (tmp_path / "ä").rename(tmp_path / "a\u0308")
    assert len(load_examples(manifest(CLEAN))) == 2


def test_a_file_without_a_frame_labels_all_but_those_named(manifest):
    text = "path,label,frame\nä/2.tif,carcinoma,1\nä/2.tif,healthy,\nä/1.png,,"
    examples = load_examples(manifest(text).parent)
    labels = [(row.frame, row.label) for row in examples]
    assert labels == [(0, "healthy"), (1, "carcinoma"), (2, "healthy")]
    assert (examples.modality, examples.positive, examples.groups) == ("cle", "carcinoma", None)
    assert "have no label" in examples.notes[-1]


def test_modality_and_positive_class_can_be_given(manifest):
    examples = load_examples(manifest(CLEAN), modality="nbi", positive="Healthy")
    assert (examples.modality, examples.positive) == ("nbi", "healthy")
    with pytest.raises(EndosccError, match="no class “cancer”"):
        load_examples(manifest(CLEAN), positive="cancer")


def test_escaped_formulas_read_back_as_typed(tmp_path):
    write_table(tmp_path / "m.csv", ["path", "patient", "label"], [["-a.png", "'@x", "=1+1"]])
    [row] = read_manifest(tmp_path / "m.csv").rows
    assert (row.path.name, row.patient, row.label) == ("-a.png", "'@x", "=1+1")


def test_the_public_data_sets_load(real_data):
    contact, cle, patches = (
        load_examples(real_data / name)
        for name in ("nbi-contact", "cle-oesophagus", "nbi-laryngeal")
    )
    assert (len(contact.patients), contact.modality) == (30, "nbi")
    assert (len(cle.patients), cle.modality) == (17, "cle")
    assert (patches.patients, patches.positive) == (set(), "IPCL")
    assert np.bincount(patches.labels).tolist() == [330] * 4
    assert np.unique(patches.groups, return_counts=True)[1].tolist() == [440] * 3


def test_a_folder_stands_for_its_stills(manifest, tmp_path):
    (tmp_path / "run").mkdir()
    for number in (1, 2, 10):
        Image.fromarray(noise(120, 130, seed=number)).save(tmp_path / "run" / f"{number}.png")
    text = "path,patient,label,frame,x,y\nrun/2.png,A,b,,,\nrun,A,a,,,\nrun,A,c,2,5,6\n"
    rows = [(e.path.stem, e.frame, e.label, e.box) for e in load_examples(manifest(text))]
    assert rows == [
        ("2", 0, "b", None),
        ("1", 0, "a", None),
        ("10", 0, "a", None),
        ("10", 0, "c", Box(5, 6)),
    ]
    with pytest.raises(EndosccError, match="two patients"):
        load_examples(manifest(text + "run/1.png,B,a,,,"))
    with pytest.raises(EndosccError, match="run has no frame 3"):
        load_examples(manifest(text + "run,A,a,3,,"))
    (tmp_path / "run" / "3.png").touch()
    with pytest.raises(EndosccError, match=r"3\.png: the file is empty"):
        load_examples(manifest(text))


def test_an_image_is_not_taken_for_a_manifest(manifest, tmp_path):
    with pytest.raises(EndosccError, match=r"1\.png has no labels"):
        load_examples(tmp_path / "ä" / "1.png")
