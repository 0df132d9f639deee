"""Models that a stranger has altered while keeping the checksum right."""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from forging import forge, parts_of

from napari_endoscc import EndosccError, load_model

TESTS = Path(__file__).parents[1]
MODELS = sorted((TESTS / "stored/format-1").glob("*.endoscc-model"))
MEMORY_CAP, SECONDS_CAP = 3 << 30, 20
ARRAY_CHANGES = [
    lambda array: np.full_like(array, -1, dtype=int),
    lambda array: np.full(array.shape, 2**40),
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.zeros_like(array),
    lambda array: array.ravel()[:0],
    lambda array: array.ravel()[:1],
    lambda array: array[None],
    lambda array: np.atleast_1d(array).repeat(2, axis=0),
    lambda array: array.astype(bool),
    lambda array: np.zeros((2**31, 0)),
]
CARD_CHANGES = [
    *({"resolution": [side, side]} for side in (-1, 0, 1, 10**5, 2**40)),
    *({"patch_size": size} for size in (None, 0, 16, 33, 1024)),
    *({"modality": name} for name in ("nbi", "cle")),
    {"options": {"epochs": 2**40}},
]


def forgeries(path, array_trials):
    arrays, metadata = parts_of(path)
    for change in CARD_CHANGES:
        yield change, arrays, metadata | {"card": json.dumps(json.loads(metadata["card"]) | change)}
    trials = [(name, number) for name in sorted(arrays) for number in range(len(ARRAY_CHANGES))]
    for at in np.random.default_rng(0).permutation(len(trials))[:array_trials]:
        name, number = trials[at]
        with np.errstate(all="ignore"):
            changed = np.array(ARRAY_CHANGES[number](arrays[name]), order="C")
        yield trials[at], arrays | {name: changed}, metadata


def try_forgeries(folder, array_trials):
    frame = np.random.default_rng(0).integers(60, 200, (160, 160, 3), dtype=np.uint8)
    for path in MODELS:
        load_model(path).score_frame(frame)  # compiles the kernels, outside the time limit
        for change, arrays, metadata in forgeries(path, array_trials):
            forged = forge(folder / "forged", arrays, metadata)
            start, outcome = time.process_time(), "scored"
            try:
                load_model(forged).score_frame(frame)
            except EndosccError:
                outcome = "refused"
            except Exception as error:
                outcome = f"{path.name} {change}: {error!r}"
            yield outcome if time.process_time() - start < SECONDS_CAP else f"slow: {change}"


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_a_forged_model_is_refused_or_scores_within_a_cap_on_memory_and_time():
    env = os.environ | {"PYTHONPATH": str(TESTS)}
    done = subprocess.run(
        [sys.executable, __file__, "25"], capture_output=True, text=True, timeout=600, env=env
    )
    assert done.returncode == 0, done.stderr
    assert set(json.loads(done.stdout)) == {"refused", "scored"}


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(Counter(try_forgeries(Path(name), int(sys.argv[1]))), indent=0))
