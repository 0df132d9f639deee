"""A method's options as a magicgui form."""

from dataclasses import Field, fields
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from magicgui.widgets import ComboBox, Container, LineEdit, Widget, create_widget

from napari_endoscc.gui.widgets import plain_tip
from napari_endoscc.methods.model import Method
from napari_endoscc.methods.registry import build_method

AUTOMATIC = "automatic"


class OptionsForm(Container):
    def __init__(self, kind: type[Method]) -> None:
        hints = get_type_hints(kind)
        super().__init__(widgets=[_widget(option, hints[option.name]) for option in fields(kind)])
        self.margins = (0, 0, 0, 0)
        self._method_name = kind.name

    def build(self) -> Method:
        """The method as filled in. Raises `EndosccError` for a value that it does not allow."""
        values = {widget.name.removeprefix("option_"): widget.value for widget in self}
        filled = {name: None if value == "" else value for name, value in values.items()}
        return build_method(self._method_name, filled)


def _widget(option: Field, hint: Any) -> Widget:
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kind, optional, default = kinds[0], NoneType in kinds, option.default
    # The prefix keeps an option from hiding an attribute of the container.
    common = {"name": f"option_{option.name}", "label": option.name.replace("_", " ")}
    if get_origin(kind) is Literal or (kind is bool and optional):
        choices = [(str(choice), choice) for choice in get_args(kind) or (True, False)]
        choices += [(AUTOMATIC, "")] * optional
        widget = ComboBox(value="" if default is None else default, choices=choices, **common)
    elif optional or kind in (float, str):  # a spin box has no blank, and would round 1e-6 to 0
        widget = LineEdit(value="" if default is None else str(default), **common)
        widget.native.setPlaceholderText(AUTOMATIC if optional else "")
    else:
        limits = {"min": 0, "max": 10**9} if kind is int else {}
        limits |= {key: option.metadata[key] for key in limits if option.metadata[key] is not None}
        widget = create_widget(default, kind, options=limits, **common)
    widget.tooltip = plain_tip(option.metadata["help"])
    return widget
