"""What the audit checks, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass

CHECKS = {
    "duplicates": "Duplicates and near-duplicates across patients or folds",
    "confounds": "Labels predictable from file encoding, image size, site or cohort alone",
    "coverage": "Classes from too few patients, and folds that lack a class",
    "exclusions": "Frames excluded for quality",
    "files": "Recordings that are damaged, or were changed on reading",
    "overlap": "A model tested on recordings that it was trained on",
}


@dataclass(frozen=True)
class Finding:
    check: str  # a key of CHECKS
    message: str  # names no file, and patients only by code
    rows: tuple[int, ...] = ()  # the examples to look at


def listed(names: Sequence[str], most: int = 6) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
