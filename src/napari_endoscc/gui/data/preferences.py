"""What the dock remembers between runs. Losing it costs nothing, so failures stay quiet."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import atomic_path


def recall() -> dict[str, Any]:
    try:
        return dict(json.loads(_path().read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def remember(**values: object) -> None:
    with suppress(EndosccError), atomic_path(_path()) as draft:
        draft.write_text(json.dumps(recall() | values))


def _path() -> Path:
    return Path(platformdirs.user_config_dir("napari-endoscc")) / "preferences.json"
