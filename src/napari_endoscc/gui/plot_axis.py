"""One axis of a plot: its range, its scale and its ticks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

MAX_TICKS = 5


@dataclass
class Axis:
    label: str = ""
    limits: tuple[float, float] | None = None  # None follows the data
    log: bool = False
    whole: bool = False  # ticks only at whole numbers
    _span: tuple[float, float] = field(default=(0.0, 1.0), init=False)

    def __post_init__(self) -> None:
        self.fit([])

    def fit(self, data: Sequence[np.ndarray]) -> None:
        values = self._scaled(np.concatenate([[], *data]) if self.limits is None else self.limits)
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        self._span = (low, high) if high > low else (low - 0.5, high + 0.5)

    def share(self, values: np.ndarray | float) -> np.ndarray:
        """How far along the axis each value lies, from 0 to 1."""
        low, high = self._span
        return (self._scaled(values) - low) / (high - low)

    def value(self, share: float) -> float:
        scaled = float(np.interp(share, (0, 1), self._span))
        return 10**scaled if self.log else scaled

    def ticks(self) -> list[tuple[float, str]]:
        low, high = self.value(0), self.value(1)
        values = _log_ticks(low, high) if self.log else self._even_ticks(low, high)
        return [(value, f"{value + 0:g}") for value in values]

    def _even_ticks(self, low: float, high: float) -> np.ndarray:
        least = max((high - low) / (MAX_TICKS - 1), float(self.whole))
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)

    def _scaled(self, values: np.ndarray | Sequence[float] | float) -> np.ndarray:
        array = np.asarray(values, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log10(array) if self.log else array


def _log_ticks(low: float, high: float) -> np.ndarray:
    decades = 10 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for multiples in (range(1, 10), (1, 2, 5), (1, 3), (1,)):
        values = np.outer(decades, multiples).ravel()
        values = values[(values >= low * 0.999) & (values <= high * 1.001)]
        if len(values) <= MAX_TICKS + 1:
            break
    return values
