import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from napari_endoscc import load_model
from napari_endoscc.cli.main import main


@pytest.fixture
def endoscc(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def test_from_import_to_export(endoscc, nbi_manifest):
    method = "texture:classifier=knn"
    assert endoscc("import", "s.endoscc", nbi_manifest)[0] == 0
    assert endoscc("qc", "s.endoscc", "--out", "qc")[0] == 0
    assert (
        endoscc("train", "s.endoscc", "--out", "m", "--method", method, "--licence", "CC0")[0] == 0
    )
    assert endoscc("predict", "m", nbi_manifest.parent, "--out", "p", "--max-error", 0.1)[0] == 0
    assert endoscc("evaluate", "s.endoscc", "--out", "e", "--method", method, "--split", 2)[0] == 0
    assert endoscc("export", "s.endoscc", "--out", "x")[0] == 0

    assert load_model("m").card.licence == "CC0"
    assert len(rows_of("qc/frames.csv")) == len(rows_of("p/predictions.csv")) == 8
    evaluated = rows_of("e/predictions.csv")
    assert {row["method"] for row in evaluated} == {method}
    assert len(evaluated) == len(rows_of("x/manifest.csv")) == len(rows_of(nbi_manifest))


def test_bad_files_do_not_stop_a_batch_but_show_in_the_status(
    endoscc, texture_model_file, nbi_manifest
):
    good = next(nbi_manifest.parent.glob("*/*.png"))
    Path("in").mkdir()
    shutil.copy(good, "in/good.png")
    Path("in/cut.png").write_bytes(good.read_bytes()[:3000])
    Path("in/empty.mkt").touch()
    Path("in/words.mp4").write_text("not a video")
    status, printed = endoscc("predict", texture_model_file, "in", "absent.png", "--out", "p")
    assert status == 1
    assert all(name in printed for name in ("cut.png", "empty.mkt", "words.mp4", "absent.png"))
    assert [Path(row["path"]).name for row in rows_of("p/predictions.csv")] == ["good.png"]


def test_mistakes_get_one_plain_message(endoscc, nbi_manifest, texture_model_file):
    for label in ("a", "b"):
        Path("tree", label).mkdir(parents=True)
        Image.effect_noise((100, 100), 30).save(f"tree/{label}/image.png")
    Path("damaged.endoscc-model").write_bytes(texture_model_file.read_bytes()[:-10])
    Path("taken").write_text("my notes")
    texture = "--method", "texture"
    for arguments, cause in [
        (("evaluate", "tree", "--out", "e", *texture), "patient"),
        (("train", "absent.csv", "--out", "m", *texture), "absent.csv"),
        (("train", nbi_manifest, "--out", "taken", *texture), "is not a model"),
        (("train", nbi_manifest, "--out", "taken/m", *texture), "Cannot write"),
        (("train", nbi_manifest, "--out", "m", "--positive", "x", *texture), "no class"),
        (("predict", "damaged.endoscc-model", "tree", "--out", "p"), "is damaged"),
        (("predict", "absent.endoscc-model", "tree", "--out", "p"), "absent.endoscc-model"),
        (("predict", texture_model_file, "tree", "--out", "p", "--tau", 90), "between 0 and 1"),
        (("predict", texture_model_file, "tree", "--out", "taken"), "Cannot write"),
    ]:
        status, printed = endoscc(*arguments)
        assert (status, printed.count("endoscc: ")) == (1, 1), printed
        assert cause in printed
    assert Path("taken").read_text() == "my notes"


def test_the_demo_needs_no_display_and_no_network(endoscc, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("used the network"))
    assert endoscc("demo", "--no-window")[0] == 0
    assert list(Path("endoscc-demo/nbi/prediction/maps").glob("*.overlay.png"))
    assert list(Path("endoscc-demo/cle/prediction/maps").glob("*.overlay.mp4"))
    for kind in ("nbi", "cle"):
        metrics = json.loads(Path(f"endoscc-demo/{kind}/evaluation/metrics.json").read_text())
        assert metrics["results"][0]["assessed"]["accuracy"] > 0.8


def modules_after(script):
    script += "\nimport sys; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_help_loads_no_heavy_library():
    loaded = modules_after("from napari_endoscc.cli.main import build_parser; build_parser()")
    assert "argparse" in loaded
    assert not loaded & {"numpy", "numba", "torch", "napari"}


def test_no_command_needs_napari_qt_or_pyav_to_start():
    loaded = modules_after("from napari_endoscc import *")
    assert "napari_endoscc.workflows.evaluate" in loaded
    assert not loaded & {"napari", "qtpy", "magicgui", "av", "torch"}
