import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from evaluation_builders import QUICK, manifest, patch_rows, read_rows
from PIL import Image

from napari_endoscc.report.wording import decimal, percent
from napari_endoscc.study.sources import load_examples
from napari_endoscc.workflows.evaluate import evaluate

CLASSES = ["<script>", "=1+1", "$x^$", "_喉 & co"]
NAME = "Zyxwort"
PATIENTS = [f"{NAME} A", f"<b>{NAME}", f"={NAME}", f"${NAME}^$"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    """Awkward names everywhere, a near-duplicate, and a name in every path, patient and fold."""
    folder = tmp_path_factory.mktemp(NAME)
    rows = patch_rows(folder, PATIENTS, CLASSES, each=2)
    Image.open(rows[0]["path"]).rotate(90).save(rows[-1]["path"])
    data = manifest(folder / f"{NAME}.csv", [{**row, "fold": row["patient"]} for row in rows])
    (folder / "out" / "figures").mkdir(parents=True)
    for name in ("result-9-roc.svg", "mine.svg"):
        (folder / "out" / "figures" / name).write_text("<svg/>")
    return evaluate(data, folder / "out", methods=[QUICK], positive="=1+1")


def test_the_page_needs_no_other_file_and_runs_no_script(evaluation):
    page = Page(evaluation.report_path)
    assert all(address.startswith(("#", "data:image/svg+xml")) for address in page.addresses)
    assert not page.tags & {"script", "link", "iframe", "object"}
    assert all(name in page.text for name in CLASSES)


def test_it_opens_with_the_audit_and_the_summary(evaluation):
    text = Page(evaluation.report_path).text
    accuracy = percent(evaluation.metrics["results"][0]["assessed"]["accuracy"])
    landmarks = ["near-duplicate in another patient", f"right in {accuracy}", "Each class against"]
    assert sorted(landmarks, key=text.index) == landmarks
    assert text.count("not a medical device") == 1
    assert "epithelium" not in text
    for recorded in (evaluation.data_fingerprint, "features=lbp", "scikit-learn"):
        assert recorded in text


def test_every_figure_is_saved_as_svg_with_names_as_text(evaluation):
    addresses = Page(evaluation.report_path).addresses
    embedded = {base64.b64decode(a.partition(",")[2]) for a in addresses if a.startswith("data:")}
    folder = evaluation.folder / "figures"
    assert {path.read_bytes() for path in folder.glob("result-*")} == embedded
    assert len(embedded) == 8
    assert (folder / "mine.svg").exists()
    for figure in ("confusion", "roc"):
        text = "".join(ElementTree.parse(folder / f"result-1-{figure}.svg").getroot().itertext())
        assert all(name in text for name in CLASSES)


def test_no_spreadsheet_cell_is_a_formula(evaluation):
    cells = {
        cell
        for path in evaluation.folder.rglob("*.csv")
        for row in read_rows(path)
        for cell in (*row, *row.values())
    }
    assert {"'=1+1", f"'={NAME}"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_only_the_working_files_name_patients_files_or_dates(evaluation):
    telling = re.compile(rf"{NAME}|\d\.png|\b20\d\d-\d\d-\d\d".encode())
    files = [path for path in evaluation.folder.rglob("*") if path.is_file()]
    named = {path.name for path in files if telling.search(path.read_bytes())}
    assert named == {"predictions.csv", "codes.csv", "problems.csv"}
    codes = read_rows(evaluation.folder / "codes.csv")
    assert sum(row["kind"] == "patient" for row in codes) == len(PATIENTS)


def test_a_cle_report_has_the_caveat_and_shows_what_is_undefined(tmp_path):
    examples = load_examples(manifest(tmp_path / "m.csv", patch_rows(tmp_path, 2)))
    examples = replace(examples, modality="cle")
    methods = ["texture:features=stat,classifier=lda", "vessels:classifier=lda"]
    text = Page(
        evaluate(examples, tmp_path / "out", methods=methods, max_error=None, tau=1).report_path
    ).text
    assert "cannot rule out a tumour below the epithelium" in text
    assert "too few to give an interval" in text
    assert "Wilcoxon p" in text
    assert not re.search(r"\bnan\b|\bNone\b(?! found)", text)


def test_nothing_is_rounded_to_all_or_none():
    shares = (0, 0.0001, 0.9999, 1, None)
    assert list(map(percent, shares)) == ["0%", "0.1%", "99.9%", "100%", "undefined"]
    assert list(map(decimal, shares)) == ["0.000", "< 0.001", "0.999", "1.000", "undefined"]
