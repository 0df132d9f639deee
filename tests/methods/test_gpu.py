"""Every network on a real GPU, against the CPU. These tests need neither napari nor PyAV."""

import numpy as np
import pytest
import torch

from napari_endoscc.errors import EndosccError
from napari_endoscc.methods.model_file import load_model, save_model
from napari_endoscc.methods.registry import parse_method
from napari_endoscc.progress import Progress
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame
from napari_endoscc.samples.writers import write_cle_samples
from napari_endoscc.study.sources import load_examples

GPU = "cuda" if torch.cuda.is_available() else "mps"
RECIPES = [
    ("cle", "ppf:epochs=4"),
    ("cle", "inception-cam:epochs=3"),
    ("cle", "inception-cam:epochs=3,stem_learning_rate=1e-6"),
    ("cle", "embedding"),
    ("nbi", "inception-cam:epochs=2"),
    ("nbi", "embedding"),
]

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="no GPU here"
)
only_cuda = pytest.mark.skipif(GPU != "cuda", reason="needs CUDA")


@pytest.fixture(scope="module")
def cle_examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cle")
    return load_examples(write_cle_samples(folder, patients=5, frames=3, artefact_share=0))


@pytest.fixture(scope="module", params=RECIPES, ids=" ".join)
def trained(request, cle_examples, nbi_manifest):
    """The examples, a new patient's frame, and a model from each device."""
    modality, method = request.param
    examples, frame = load_examples(nbi_manifest), nbi_frame(9, 0).image
    if modality == "cle":
        examples = cle_examples
        frame = cle_sequence(20, 1, carcinoma=True, shape=(288, 288)).frames[0]
    models = {
        device: parse_method(method).fit(examples, Progress(), device=device)
        for device in ("cpu", GPU)
    }
    return examples, frame, models


@pytest.mark.parametrize("bfloat16", "10")
@pytest.mark.parametrize(("home", "away"), [("cpu", GPU), (GPU, "cpu")])
def test_a_model_maps_alike_on_the_other_device(
    trained, tmp_path, monkeypatch, home, away, bfloat16
):
    _, frame, models = trained
    expected = models[home].score_frame(frame).cells
    save_model(models[home], tmp_path / "m")
    monkeypatch.setenv("ENDOSCC_BF16", bfloat16)
    found = load_model(tmp_path / "m", away).score_frame(frame).cells
    assert np.array_equal(found.assessable, expected.assessable)
    assert np.nanmean(abs(found.probabilities - expected.probabilities)) < 0.01
    assert np.mean(found.familiar == expected.familiar) >= 0.95


def test_a_gpu_learns_what_the_cpu_does(trained):
    examples, _, models = trained
    on_cpu, on_gpu = (model.score_examples(examples, Progress()) for model in models.values())
    assert np.mean(on_cpu.predicted == on_gpu.predicted) >= 0.9
    assert np.mean(abs(on_cpu.probabilities - on_gpu.probabilities)) < 0.1


@pytest.fixture
def leave_free():
    """Limits this process to what it holds now and so many megabytes more."""

    def limit(megabytes):
        torch.cuda.empty_cache()
        allowed = torch.cuda.memory_reserved() + megabytes * 2**20
        torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])

    yield limit
    torch.cuda.set_per_process_memory_fraction(1.0)


@only_cuda
def test_a_small_gpu_trains_on_parts_of_batches(cle_examples, leave_free):
    method, notes = parse_method("inception-cam:epochs=3,stem_learning_rate=1e-6"), []
    leave_free(260)
    model = method.fit(cle_examples, Progress(on_note=notes.append), device=GPU)
    assert any("ran out of memory" in note for note in notes)
    scores = model.score_examples(cle_examples, Progress())
    assert np.mean(scores.predicted == cle_examples.labels) >= 0.9


@only_cuda
def test_a_full_gpu_says_what_to_do(trained, tmp_path, leave_free):
    _, frame, models = trained
    save_model(models["cpu"], tmp_path / "m")
    leave_free(0)
    hoard = []
    with pytest.raises(torch.OutOfMemoryError):
        while True:
            hoard.append(torch.empty(2**16, device=GPU))
    with pytest.raises(EndosccError, match="Close other programs"):
        load_model(tmp_path / "m", GPU).score_frame(frame[::-1])
