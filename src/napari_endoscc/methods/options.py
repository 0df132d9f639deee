"""Declaring a method's options."""

from dataclasses import field
from typing import Any


def option(
    default: Any, help: str, minimum: float | None = None, maximum: float | None = None
) -> Any:
    """A dataclass field with the help text and range that forms and the command line show."""
    return field(default=default, metadata={"help": help, "min": minimum, "max": maximum})
