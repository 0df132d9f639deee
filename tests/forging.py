"""Taking a model file apart, and writing it again with changes."""

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from napari_endoscc.methods.model_file import _checksum


def parts_of(path):
    with safe_open(path, "numpy") as file:
        return load_file(path), file.metadata()


def forge(path, arrays, metadata):
    """A file from a stranger who takes care to keep the checksum right."""
    save_file(arrays, path, metadata | {"sha256": _checksum(metadata["card"], arrays)})
    return path
