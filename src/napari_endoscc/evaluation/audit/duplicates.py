"""The same picture under two patients or folds."""

from collections.abc import Iterator, Sequence

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.evaluation.audit.findings import Finding, listed
from napari_endoscc.evaluation.audit.sketches import similar_pairs
from napari_endoscc.evaluation.audit.survey import Survey
from napari_endoscc.evaluation.splits import Split
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Example, Examples


def refuse_identical(examples: Examples, survey: Survey, splits: Sequence[Split]) -> None:
    """Stop if a model would be tested on the very pixels that it learnt from."""
    repeated = _repeated(survey.contents)
    rows, contents = survey.rows[repeated], survey.contents[repeated]
    for split in splits:
        trained, tested = np.isin(rows, split.train), np.isin(rows, split.test)
        leaked = tested & np.isin(contents, contents[trained])
        if leaked.any():
            original = rows[trained & (contents == contents[leaked][0])][0]
            raise EndosccError(
                f"Identical images are on both sides of the split when testing on '{split.name}' "
                f"({len(set(rows[leaked]))} of its examples), which would inflate every figure. "
                f"For one, {_place(examples[rows[leaked][0]])} has the same pixels as "
                f"{_place(examples[original])}. Remove the duplicates, or correct their patient "
                "or fold."
            )


def find_duplicates(survey: Survey, owners: np.ndarray, progress: Progress) -> Iterator[Finding]:
    """`owners` names each example's patient or fold, in a form that is safe to publish."""
    if not len(survey.rows):
        return
    owner_of = np.unique(owners, return_inverse=True)[1][survey.rows].astype(np.uint64)
    distinct = np.unique(np.stack([survey.contents, owner_of]), axis=1, return_index=True)[1]
    rows, contents = survey.rows[distinct], survey.contents[distinct]

    if len(identical := np.unique(rows[_repeated(contents)])):
        yield Finding(
            "duplicates",
            f"{len(identical)} images are identical to one of another patient or fold "
            f"({listed(sorted(set(owners[identical])))}). This split keeps the duplicates on one "
            "side, but their patients may have been mixed up.",
            tuple(identical.tolist()),
        )
    pairs = similar_pairs(survey.sketches[distinct], owner_of[distinct], progress)
    pairs = rows[pairs[contents[pairs[:, 0]] != contents[pairs[:, 1]]]]
    if len(pairs):
        between = sorted({" with ".join(sorted(pair)) for pair in owners[pairs]})
        involved = tuple(dict.fromkeys(pairs.ravel().tolist()))
        yield Finding(
            "duplicates",
            f"{len(involved)} images have a near-duplicate in another patient or fold "
            f"({listed(between)}). If they are copies or neighbouring frames, the figures are "
            "too good.",
            involved,
        )


def _repeated(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse] > 1


def _place(row: Example) -> str:
    frame = f", frame {row.frame}" if row.frame else ""
    return f"{row.path}{frame} ({row.patient or row.fold or 'no patient'})"
