"""Codes that stand for patients wherever results may be shared."""

from string import ascii_uppercase

import numpy as np
from natsort import natsorted

from napari_endoscc.study.examples import Examples


def patient_numbers(examples: Examples) -> np.ndarray:
    """Each row's patient, as a place in `patient_ids`, or -1 for none."""
    number = {name: index for index, name in enumerate(patient_ids(examples))}
    return np.array([number.get(row.patient or "", -1) for row in examples], dtype=np.int64)


def patient_ids(examples: Examples) -> list[str]:
    return natsorted(sorted(examples.patients))


def patient_code(number: int) -> str:
    """pt-A, pt-B, ..., pt-AA. Letters, so that no code is mistaken for a numbered id."""
    letters = ""
    while number >= 0:
        number, letter = divmod(number, len(ascii_uppercase))
        letters = ascii_uppercase[letter] + letters
        number -= 1
    return f"pt-{letters}"
