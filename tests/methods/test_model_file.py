import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from forging import forge, parts_of

from napari_endoscc import EndosccError, load_model, save_model


def test_a_model_names_no_path_and_no_patient(texture_model_file, nbi_manifest):
    content = texture_model_file.read_bytes()
    assert load_model(texture_model_file).card.patients == 4
    for secret in ("synthetic-N", "frame_0", nbi_manifest.parent.name + os.sep):
        assert secret.encode() not in content


def test_any_damage_is_noticed(texture_model_file, tmp_path):
    content, random = texture_model_file.read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(content[:8], "little")
    damaged = [content[:cut] for cut in (0, 7, 100, header, len(content) - 1)]
    damaged.append(pickle.dumps({"model": 1}))
    damaged.append((2**62).to_bytes(8, "little") + content[8:])
    for at in [*random.integers(0, header - 8, 150), *random.integers(header, len(content), 50)]:
        damaged.append(content[:at] + bytes([content[at] ^ 64]) + content[at + 1 :])
    for variant in damaged:
        (tmp_path / "m").write_bytes(variant)
        with pytest.raises(EndosccError, match="damaged"):
            load_model(tmp_path / "m")


def test_a_newer_format_says_so(texture_model_file, tmp_path):
    arrays, metadata = parts_of(texture_model_file)
    with pytest.raises(EndosccError, match="newer"):
        load_model(forge(tmp_path / "m", arrays, metadata | {"version": "2"}))


@pytest.mark.parametrize(
    "change",
    [
        {"method": "../../os"},
        {"classes": [str(n) for n in range(1000)]},
        {"classes": ["a", "b"]},
        {"patch_size": 10**9},
        {"options": {"diffusion": 10**9}},
        {"colours": {}},
        {"positive": "nobody"},
    ],
)
def test_a_forged_card_is_refused(change, texture_model_file, tmp_path):
    arrays, metadata = parts_of(texture_model_file)
    metadata["card"] = json.dumps(json.loads(metadata["card"]) | change)
    with pytest.raises(EndosccError, match=r"forged\.endoscc-model"):
        load_model(forge(tmp_path / "forged.endoscc-model", arrays, metadata))


def test_a_failed_save_leaves_the_old_model(texture_model_file, tmp_path, monkeypatch):
    model, path = load_model(texture_model_file), tmp_path / "m"
    save_model(model, path)
    before, write_bytes = path.read_bytes(), Path.write_bytes

    def fill_the_disk(self, content):
        write_bytes(self, content[:100])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(EndosccError, match="No space left"):
        save_model(model, path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]
