"""`endoscc train`: fit a method to labelled data and save the model."""

from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import atomic_path
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.methods.model import Device, Method, Model
from napari_endoscc.methods.model_file import MODEL_SUFFIX, is_model_file, save_model
from napari_endoscc.methods.registry import DEFAULT_METHOD, parse_method
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples
from napari_endoscc.study.sources import load_examples


def train(
    data: Path | str | Examples,
    out: Path | str | None = None,
    *,
    method: Method | str = DEFAULT_METHOD,
    device: Device = "auto",
    seed: int = 0,
    modality: Modality | None = None,
    layout: str | None = None,
    positive: str | None = None,
    licence: str = "",
    progress: Progress | None = None,
) -> Model:
    """Train on all of `data`. `licence` is a note for those who are given the model."""
    progress = progress or Progress()
    method = parse_method(method) if isinstance(method, str) else method
    if out is not None:
        _check_destination(Path(out))
    progress.report("Reading the labels")
    data = load_examples(data, modality=modality, layout=layout, positive=positive)
    for note in data.notes:
        progress.note(note)
    model = method.fit(data, progress, seed, device)
    model.card = model.card.model_copy(update={"licence": licence})
    if out is not None:
        save_model(model, out)
    return model


def _check_destination(out: Path) -> None:
    """Fail now, not after hours of training, and never write over a study or an image."""
    if out.is_dir():
        raise EndosccError(f"{out} is a folder. Name a file, such as my{MODEL_SUFFIX}.")
    if out.exists() and out.stat().st_size and not is_model_file(out):
        raise EndosccError(f"{out} exists and is not a model. Choose another name.")
    probe = out.with_name(f".{out.name}.probe")
    with atomic_path(probe) as partial:
        partial.touch()
    probe.unlink()
