"""Find squamous cell carcinoma in CLE sequences and NBI frames.

The public names load on first use, which keeps `endoscc --help` and napari's start quick.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "demo": "workflows.demo",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "import_sources": "workflows.importing",
    "predict": "workflows.predict",
    "qc": "workflows.qc",
    "train": "workflows.train",
    "load_examples": "study.sources",
    "load_model": "methods.model_file",
    "save_model": "methods.model_file",
    "open_recording": "media.opening",
    "Study": "study.store",
    "Box": "imaging.geometry",
    "Progress": "progress",
    "EndosccError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
