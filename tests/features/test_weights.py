import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file

from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.features.weights import find_weights, load_weights
from napari_endoscc.progress import Progress


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.delenv("ENDOSCC_WEIGHTS", raising=False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


def test_a_folder_serves_weights_offline(monkeypatch, tmp_path):
    save_file({"w": torch.arange(3)}, tmp_path / "tiny.in1k.safetensors")
    monkeypatch.setenv("ENDOSCC_WEIGHTS", str(tmp_path))
    assert load_weights("tiny.in1k", Progress())["w"].tolist() == [0, 1, 2]
    with pytest.raises(EndosccError, match=r"other\.safetensors is missing"):
        load_weights("other", Progress())


def test_a_cut_short_file_is_named(monkeypatch, tmp_path):
    path = tmp_path / "tiny.safetensors"
    save_file({"w": torch.arange(300)}, path)
    path.write_bytes(path.read_bytes()[:-10])
    monkeypatch.setenv("ENDOSCC_WEIGHTS", str(tmp_path))
    with pytest.raises(EndosccError, match=r"tiny\.safetensors is not a complete"):
        load_weights("tiny", Progress())


def test_cached_weights_need_no_network(tmp_path):
    repository = tmp_path / "hub" / "models--timm--tiny"
    path = repository / "snapshots" / "abc" / "model.safetensors"
    for file, text in ((path, ""), (repository / "refs" / "main", "abc")):
        file.parent.mkdir(parents=True)
        file.write_text(text)
    assert find_weights("tiny", Progress()) == path


def test_offline_without_weights_says_how_to_supply_them():
    with pytest.raises(
        EndosccError, match=r"timm/tiny/resolve.*tiny\.safetensors.*ENDOSCC_WEIGHTS"
    ):
        load_weights("tiny", Progress())


def test_a_download_shows_progress_and_can_be_cancelled(monkeypatch):
    def download(*_, tqdm_class, **__):
        with tqdm_class(total=30e6) as bar:
            for _ in range(3):
                bar.update(10e6)

    def watch(update):
        seen.append((update.done, update.total))
        if update.done == 20:
            progress.cancel()

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    seen, progress = [], Progress(watch)
    with pytest.raises(Cancelled):
        find_weights("tiny", progress)
    assert seen == [(0, 0), (10, 30), (20, 30)]
