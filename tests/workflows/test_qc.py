import csv
from collections import Counter

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_endoscc.files import write_table
from napari_endoscc.imaging.field import disc_mask
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.medians import site_histograms
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.progress import Progress
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.study.store import Study
from napari_endoscc.workflows.importing import import_sources
from napari_endoscc.workflows.qc import qc


def rows_of(result):
    with result.table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def stack(tmp_path):
    frames = cle_sequence(0, 5, shape=(256, 256), artefacts={1: "noisy", 3: "doubled"}).frames
    frames[4] = 0
    tifffile.imwrite(tmp_path / "raw.tif", frames, photometric="minisblack")
    return frames


def test_every_frame_gets_numpys_median_and_a_bad_file_stops_nothing(tmp_path, stack):
    (tmp_path / "broken.mp4").write_bytes(b"not a video")
    notes = []
    result = qc(tmp_path, tmp_path / "out", progress=Progress(on_note=notes.append))
    rows = rows_of(result)
    assert list(rows[0])[:3] == ["path", "frame", "median"]
    assert [row["frame"] for row in rows] == list("01234")
    for row, frame in zip(rows, stack[:4], strict=False):
        assert float(row["median"]) == np.median(frame[prepare_frame(frame, "cle").field])
    assert [row["flags"] for row in rows] == ["", "noisy", "", "doubled", "no_field"]
    assert rows[4]["median"] == ""
    assert any("No disc" in note and "frame 4 of" in note and "raw.tif" in note for note in notes)
    assert ["broken.mp4" in problem for problem in result.problems] == [True]
    assert "Median raw value" in (tmp_path / "out/medians/001_raw.svg").read_text("utf-8")


def test_a_study_gives_its_sites_labels_and_corrected_disc(tmp_path, stack):
    site, disc = "$lip$ <b>", Disc(100, 110, 50)
    listed = [("raw.tif", "p", label, site, n) for n, label in enumerate(["healthy", "carcinoma"])]
    write_table(tmp_path / "manifest.csv", ("path", "patient", "label", "site", "frame"), listed)
    with Study.create(tmp_path / "s.endoscc") as study:
        import_sources(study, [tmp_path / "manifest.csv"])
        study.set_disc([study.recordings()[0].id], disc)
    rows = rows_of(qc(tmp_path / "s.endoscc", tmp_path / "out"))
    assert [row["label"] for row in rows] == ["healthy", "carcinoma", "", "", ""]
    assert float(rows[0]["median"]) == np.median(stack[0][disc_mask((256, 256), disc)])
    assert "$lip$ &lt;b&gt; (n = 1)" in (tmp_path / "out/sites-raw.svg").read_text("utf-8")


def test_stills_are_one_sequence_and_8_bit_plots_say_so(tmp_path):
    image = nbi_frame(shape=(240, 320)).image
    for name, pixels in (("f1", image), ("f2", image), ("f10", image // 4)):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    rows = rows_of(qc(tmp_path, tmp_path / "out"))
    assert [row["flags"] for row in rows] == ["", "doubled", "dark"]
    plots = list((tmp_path / "out").rglob("*.svg"))
    assert ["not raw" in plot.read_text("utf-8") for plot in plots] == [True, True]


def test_site_histograms_equal_numpys():
    rng = np.random.default_rng(0)
    sites = {site: rng.lognormal(mean, 0.5, 300).round(1) for site, mean in (("a", 5), ("b", 7))}
    edges, shares = site_histograms({site: Counter(values) for site, values in sites.items()})
    assert np.ptp(np.diff(np.log(edges))) < 1e-9
    for site, values in sites.items():
        assert shares[site] == pytest.approx(np.histogram(values, edges)[0] / 300)
