"""Studies and models of every released format version open, whole."""

import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import pytest
from stored_contents import predictions_of, study_contents

from napari_endoscc import Study
from napari_endoscc.methods.model_file import FORMAT_VERSION
from napari_endoscc.methods.registry import METHOD_NAMES
from napari_endoscc.study.schema import VERSION

HERE = Path(__file__).parent
STORED = [
    pytest.param(index.parent, name, expected, id=f"{index.parent.name}/{name}")
    for index in sorted(HERE.glob("format-*/expected.json"))
    for name, expected in json.loads(index.read_text(encoding="utf-8")).items()
]


def ending_in(suffix):
    return pytest.mark.parametrize(
        ("folder", "name", "expected"), [case for case in STORED if case.id.endswith(suffix)]
    )


def test_the_current_formats_have_a_fixture_of_every_method():
    stored = {case.id for case in STORED}
    assert {f"format-{FORMAT_VERSION}/{name}.endoscc-model" for name in METHOD_NAMES} <= stored
    assert f"format-{VERSION}/nbi.endoscc" in stored


@ending_in(".endoscc")
def test_a_stored_study_opens_whole_and_keeps_its_history(folder, name, expected, tmp_path):
    path = shutil.copytree(folder, tmp_path / "moved").resolve() / name
    assert study_contents(path) == expected
    with Study.open(path) as study:
        assert study.redo() == "Delete"
        assert len(study.annotations()) == len(expected["annotations"]) - 1


@ending_in(".endoscc-model")
def test_a_stored_model_gives_its_recorded_map(folder, name, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("ENDOSCC_BF16", "0")
    path = folder / name
    if not path.exists():
        path = tmp_path / name
        path.write_bytes(lzma.decompress((folder / f"{name}.xz").read_bytes()))
    found = predictions_of(path, folder)
    assert (found["card"], found["familiar"]) == (expected["card"], expected["familiar"])
    for part in ("frame", "cells"):
        np.testing.assert_allclose(found[part], expected[part], atol=0.02)
