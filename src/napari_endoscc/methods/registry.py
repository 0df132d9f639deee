"""Finding a method by name, and reading `NAME[:KEY=VALUE,...]`."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

from napari_endoscc.errors import EndosccError

if TYPE_CHECKING:
    from napari_endoscc.methods.model import Method

METHOD_NAMES = ("embedding", "texture", "vessels", "ppf", "inception-cam")
DEFAULT_METHOD = "embedding"


def method_class(name: str) -> type["Method"]:
    if name not in METHOD_NAMES:
        raise EndosccError(f"There is no method '{name}'. Choose from {', '.join(METHOD_NAMES)}.")
    return import_module(f"napari_endoscc.methods.{name.replace('-', '_')}").METHOD


def parse_method(text: str) -> "Method":
    name, _, settings = text.partition(":")
    options = {}
    for setting in filter(str.strip, settings.split(",")):
        key, equals, value = setting.partition("=")
        if not equals:
            raise EndosccError(f"'{setting}' in '{text}' should be written KEY=VALUE.")
        options[key.strip().replace("-", "_")] = value.strip()
    return build_method(name.strip(), options)


def build_method(name: str, options: Mapping[str, Any]) -> "Method":
    """Check options, given as text or as values, against the method's types and ranges."""
    from pydantic import TypeAdapter, ValidationError

    kind = method_class(name)
    known = [option.name for option in fields(kind)]
    for key in options:
        if key not in known:
            raise EndosccError(f"{name} has no option '{key}'. It has {', '.join(known)}.")
    try:
        return TypeAdapter(kind).validate_python(options)
    except ValidationError as error:
        problem = error.errors()[0]
        raise EndosccError(
            f"{name}: {problem['loc'][0]}={problem['input']} is not allowed. {problem['msg']}."
        ) from error
