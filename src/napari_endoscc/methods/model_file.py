"""The `.endoscc-model` file: safetensors arrays with a JSON card. Never pickle."""

import hashlib
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import atomic_path
from napari_endoscc.imaging.geometry import PATCH_SIZE
from napari_endoscc.imaging.prepare import prepare_patch
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.model import Arrays, Device, HeldOut, Method, Model
from napari_endoscc.methods.packing import pack, unpack
from napari_endoscc.methods.registry import build_method

MODEL_SUFFIX = ".endoscc-model"
FORMAT = "napari-endoscc model"
FORMAT_VERSION = 1
MAX_BYTES = 2**30
_DAMAGE = SafetensorError, ValueError, TypeError, LookupError, AttributeError, RuntimeError


def save_model(model: Model, path: str | Path) -> None:
    arrays = dict(model.arrays())
    if model.held_out is not None:
        arrays |= pack("held_out", model.held_out)
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    card = model.card.model_dump_json()
    metadata = {
        "format": FORMAT,
        "version": str(FORMAT_VERSION),
        "card": card,
        "sha256": _checksum(card, arrays),
    }
    with atomic_path(Path(path)) as partial:
        partial.write_bytes(save(arrays, metadata))


def load_model(path: str | Path, device: Device = "auto") -> Model:
    path = Path(path)
    try:
        card, arrays = _read(path)
        held_out = unpack(HeldOut, "held_out", arrays) if "held_out.labels" in arrays else None
        model = _method_of(card, path).restore(card, held_out, arrays, device)
        _try_out(model)
    except OSError as error:
        raise EndosccError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise EndosccError(f"{path} is damaged, or is not a napari-endoscc model.") from error
    return model


def is_model_file(path: Path) -> bool:
    """By its name, so that a damaged model counts, or else by its content."""
    if path.suffix == MODEL_SUFFIX:
        return True
    try:
        _read(path)
    except (OSError, EndosccError, *_DAMAGE):
        return False
    return True


def _read(path: Path) -> tuple[ModelCard, Arrays]:
    if path.stat().st_size > MAX_BYTES:
        raise EndosccError(f"{path} is not a model: models are under {MAX_BYTES // 2**20} MB.")
    with safe_open(path, framework="numpy") as file:
        metadata = file.metadata()
        if metadata["format"] != FORMAT:
            raise ValueError("another program's file")
        if int(metadata["version"]) > FORMAT_VERSION:
            raise EndosccError(f"{path} was saved by a newer napari-endoscc. Upgrade to open it.")
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    # An empty array can claim any length, and what is computed from it would take that much.
    if any(max(array.shape, default=0) > array.size + 2**16 for array in arrays.values()):
        raise ValueError("an array is longer than its content")
    # A flipped bit in a weight would otherwise give wrong results that look right.
    if metadata["sha256"] != _checksum(metadata["card"], arrays):
        raise ValueError("wrong checksum")
    return ModelCard.model_validate_json(metadata["card"]), arrays


def _method_of(card: ModelCard, path: Path) -> Method:
    try:
        return build_method(card.method, card.options)
    except EndosccError as error:
        raise EndosccError(f"{path} cannot be used by this napari-endoscc. {error}") from error


def _try_out(model: Model) -> None:
    """Arrays that do not fit together should fail now, not in the middle of a job."""
    size = min(model.card.patch_size or PATCH_SIZE, PATCH_SIZE)
    image = np.random.default_rng(0).integers(80, 160, (size, size, 3), dtype=np.uint8)
    scores = model.score_prepared_patches([prepare_patch(image, model.card.modality)])
    if scores.probabilities.shape != (1, len(model.card.classes)):
        raise ValueError("the arrays do not match the classes")


def _checksum(card: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(card.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
