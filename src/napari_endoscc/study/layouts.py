"""Working out what the levels of a folder tree mean."""

import re
from collections.abc import Collection
from pathlib import Path

from napari_endoscc.errors import EndosccError

LAYOUTS = (
    "patient/class",
    "class/patient",
    "fold/class",
    "class/fold",
    "class/name",
    "class",
    "patient",
    "none",
)

_LEVELS = ("class", "patient", "fold", "site", "cohort")
_FOLD = re.compile(r"((fold|split|cv)[-_ ]*\d+|train(ing)?|val(id(ation)?)?|test(ing)?)", re.I)
_IDENTIFIER = re.compile(r"\D+\d.*|\d\d.*")
_CLASS = re.compile(
    r"(\d*[-_ ]*)((grade|class|type|stage|label|healthy|normal|benign|malign|cancer|carcinom"
    r"|tumou?r|neoplas|dysplas|leukoplak|lesion).*|he|hbv|le|ipcl|scc|t[0-4])",
    re.I,
)


def parse_layout(layout: str) -> tuple[str, ...]:
    """The meaning of each level. A last `name` says that file names hold the patient."""
    if layout == "none":
        return ()
    levels = tuple(layout.split("/"))
    meanings = [*levels[:-1], "patient" if levels[-1] == "name" else levels[-1]]
    if not set(meanings) <= set(_LEVELS) or len(set(meanings)) < len(meanings):
        raise EndosccError(f"“{layout}” is not a layout. Use one of: {', '.join(LAYOUTS)}.")
    return levels


def guess_layout(folder: Path, branches: set[tuple[str, ...]]) -> tuple[str, ...]:
    """The meaning of each level, from the sub-folders that hold files. Refuses when in doubt.

    One level of folders whose names suggest nothing has no meaning by itself.
    """
    depths = {len(branch) for branch in branches}
    if depths == {1}:
        return (meant,) if (meant := _meaning({name for (name,) in branches})) else ()
    if depths == {2} and (levels := _two_levels(branches)):
        return levels
    example = "/".join(min(branches))
    raise EndosccError(
        f"Cannot tell how {folder} is laid out (it has sub-folders such as {example}). "
        f"Give --layout, one of: {', '.join(LAYOUTS)}."
    )


def _two_levels(branches: set[tuple[str, ...]]) -> tuple[str, str] | None:
    outer, inner = ({branch[level] for branch in branches} for level in (0, 1))
    meanings = _meaning(outer), _meaning(inner)
    # Each clue names the level that holds the classes, and all must agree.
    clues = {
        level if meant == "class" else 1 - level for level, meant in enumerate(meanings) if meant
    }
    if len(outer) == len(branches) > len(inner) > 1:  # one of a few classes under each group
        clues.add(1)
    if len(inner) == len(branches) > len(outer) > 1:  # no inner name repeats, so none is a class
        clues.add(0)
    if len(clues) != 1:
        return None
    class_level = clues.pop()
    group = meanings[1 - class_level] or "patient"
    return ("class", group) if class_level == 0 else (group, "class")


def _meaning(names: Collection[str]) -> str | None:
    """What one level's names suggest by themselves."""
    if all(_FOLD.fullmatch(name) for name in names):
        return "fold"
    if any(_CLASS.fullmatch(name) for name in names):
        return "class"
    if all(_IDENTIFIER.fullmatch(name) for name in names):
        return "patient"
    return None
