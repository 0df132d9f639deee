"""The preset tissue classes, and the colours of any others."""

from collections.abc import Iterable
from itertools import chain, cycle

GREEN, RED, YELLOW, BLUE = "#2ca02c", "#e6392f", "#f2d024", "#2f7fe6"

NBI_CLASSES = ("healthy", "hypertrophic vessels", "leukoplakia", "IPCL-like vessels")
CLE_CLASSES = ("healthy", "carcinoma")
PRESETS = {"nbi": NBI_CLASSES, "cle": CLE_CLASSES}

_KNOWN_COLOURS = {
    "healthy": GREEN,
    "he": GREEN,
    "hypertrophic vessels": RED,
    "hbv": RED,
    "leukoplakia": YELLOW,
    "le": YELLOW,
    "ipcl-like vessels": BLUE,
    "ipcl": BLUE,
    "carcinoma": RED,
}
_PALETTE = (
    *("#56b4e9", "#e69f00", "#cc79a7", "#009e73", "#9467bd", "#d55e00"),
    *("#17becf", "#bcbd22", "#8c564b", "#999999", BLUE, YELLOW),
)
_POSITIVES = ("carcinoma", "ipcl-like vessels", "ipcl")


def colours_for(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """A "#rrggbb" for each name: the papers' for their classes, and unused ones for the rest."""
    names, used = list(names), set(taken)
    known = {}
    for name in names:
        colour = _KNOWN_COLOURS.get(name.casefold())
        if colour and colour not in used:
            known[name] = colour
            used.add(colour)
    spare = chain((colour for colour in _PALETTE if colour not in used), cycle(_PALETTE))
    return {name: known.get(name) or next(spare) for name in names}


def preset_positive(names: Iterable[str]) -> str | None:
    """The presets' sign of cancer, as spelled in `names`, if it is among them."""
    spelling = {name.casefold(): name for name in names}
    return next((spelling[name] for name in _POSITIVES if name in spelling), None)
