"""Figures as text. What is undefined says so, and nothing is rounded to 0 or 100%."""

from collections.abc import Sequence

UNDEFINED = "undefined"


def percent(share: float | None) -> str:
    return UNDEFINED if share is None else f"{points(share)}%"


def points(share: float) -> str:
    if share in (0, 1):
        return f"{100 * share:.0f}"
    return f"{min(max(100 * share, 0.1), 99.9):.1f}"


def decimal(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return "< 0.001" if 0 < value < 0.001 else f"{value if value >= 1 else min(value, 0.999):.3f}"


def with_interval(share: float | None, interval: Sequence[float] | None) -> str:
    if share is None or interval is None:
        return percent(share)
    return f"{percent(share)} (95% interval {span(interval)})"


def span(interval: Sequence[float]) -> str:
    return f"{points(interval[0])} to {percent(interval[1])}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
