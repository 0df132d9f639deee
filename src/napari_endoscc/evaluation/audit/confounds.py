"""Labels that can be guessed without looking at the tissue."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from napari_endoscc.evaluation.audit.findings import Finding, listed
from napari_endoscc.evaluation.audit.survey import Survey
from napari_endoscc.evaluation.metrics import ratio
from napari_endoscc.study.examples import Examples

SUSPICIOUS = 0.7  # the balanced accuracy, for a class against the rest, that raises a finding


def find_confounds(examples: Examples, survey: Survey, owners: np.ndarray) -> Iterator[Finding]:
    sizes = [
        f"{size} with {row.box.size}-pixel patches" if row.box else size
        for size, row in zip(survey.sizes, examples, strict=True)
    ]
    properties = {
        "file encoding": survey.encodings,
        "image size": sizes,
        "site": [row.site or "not given" for row in examples],
        "cohort": [row.cohort or "not given" for row in examples],
    }
    groups = np.unique(owners, return_inverse=True)[1]
    for name, values in properties.items():
        numbers = np.unique(values, return_inverse=True)[1]
        skills = [
            _skill(numbers, examples.labels == label, groups)
            for label in range(len(examples.classes))
        ]
        if max(skills) >= SUSPICIOUS:
            yield _finding(name, values, examples, int(np.argmax(skills)), max(skills))


def _skill(values: np.ndarray, in_class: np.ndarray, groups: np.ndarray) -> float:
    """Guess "in the class" where the other groups have this value more often in it than out.

    Learning from other groups only keeps a value that is merely one patient's own from counting.
    """
    if in_class.all() or not in_class.any():
        return 0.5
    cells = np.unique(groups * (values.max() + 1) + values, return_inverse=True)[1]

    def share_elsewhere(members: np.ndarray) -> np.ndarray:
        alike = np.bincount(values, members)[values] - np.bincount(cells, members)[cells]
        return ratio(alike, members.sum() - np.bincount(groups, members)[groups])

    guess = share_elsewhere(in_class) > share_elsewhere(~in_class)
    return float(guess[in_class].mean() + (~guess[~in_class]).mean()) / 2


def _finding(
    name: str, values: Sequence[str], examples: Examples, label: int, skill: float
) -> Finding:
    in_class = examples.labels == label
    inside, outside = (Counter(np.array(values)[side].tolist()) for side in (in_class, ~in_class))
    excess = {v: inside[v] / inside.total() - outside[v] / outside.total() for v in inside}
    telling = sorted((v for v in excess if excess[v] > 0), key=lambda v: -excess[v])
    within, without = (sum(side[v] for v in telling) / side.total() for side in (inside, outside))
    rest = [value for value, _ in outside.most_common() if value not in telling]
    otherwise = f", which are otherwise {listed(rest, 3)}" if rest else ""
    return Finding(
        "confounds",
        f"The {name} alone tells '{examples.classes[label]}' from the other classes, with a "
        f"balanced accuracy of {skill:.0%} where chance is 50%. {within:.0%} of that class is "
        f"{listed(telling, 3)}, against {without:.0%} of the others{otherwise}. A model may learn "
        "this in place of the tissue.",
    )
