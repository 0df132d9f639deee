"""Dataclasses of arrays and numbers, to and from the named arrays of a model file."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np


def pack(prefix: str, parts: Any) -> dict[str, np.ndarray]:
    return {
        f"{prefix}.{part.name}": np.asarray(getattr(parts, part.name)) for part in fields(parts)
    }


def unpack[T](kind: type[T], prefix: str, arrays: Mapping[str, np.ndarray]) -> T:
    parts = {part.name: arrays[f"{prefix}.{part.name}"] for part in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: part.item() if part.ndim == 0 else part for name, part in parts.items()})
