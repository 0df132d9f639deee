"""What the readers' labels add up to: the places labelled, who said what, and Cohen's κ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, groupby
from typing import NamedTuple

from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.records import Annotation

SAME_PATCH = 0.5  # intersection over union from which two readers mean the same tissue


class Place(NamedTuple):
    """A patch, or a run of whole frames, with every label that bears on it."""

    recording: str
    frame: int
    last: int
    box: Box | None
    opinions: tuple[Annotation, ...]

    @property
    def label(self) -> str | None:
        """The verdict, or what all readers said. None while they disagree, or if none spoke."""
        if len(self.opinions) == 1:
            return self.opinions[0].label
        deciding = [opinion for opinion in self.opinions if opinion.verdict] or self.opinions
        labels = {opinion.label for opinion in deciding}
        return labels.pop() if len(labels) == 1 else None

    def as_read_by(self, reader: str) -> "Place":
        """The place with only one reader's own labels, which may be none."""
        own = tuple(one for one in self.opinions if one.reader == reader and not one.verdict)
        return self._replace(box=own[0].box if own else self.box, opinions=own)


class Agreement(NamedTuple):
    readers: tuple[str, str]
    places: int
    agreed: int
    kappa: float | None  # None when both only ever gave one and the same class


def places(annotations: Iterable[Annotation]) -> list[Place]:
    patches, spans = defaultdict(list), defaultdict(list)
    for annotation in annotations:
        if annotation.box:
            patches[annotation.recording, annotation.frame].append(annotation)
        else:
            spans[annotation.recording].append(annotation)
    found = [
        *(place for group in patches.values() for place in _patch_places(group)),
        *(place for group in spans.values() for place in _frame_places(group)),
    ]
    return sorted(found, key=lambda place: (place.recording, place.frame, place.box or ()))


def agreements(labelled: Iterable[Place]) -> list[Agreement]:
    """κ for each pair of readers, over their own labels. Each patch and each frame counts once."""
    tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for place in labelled:
        if len(place.opinions) > 1:
            said = {one.reader: one.label for one in place.opinions if not one.verdict}
            for first, second in combinations(sorted(said), 2):
                tables[first, second][said[first], said[second]] += place.last - place.frame + 1
    return [_agreement(readers, table) for readers, table in sorted(tables.items())]


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    width = min(first.x + first.size, second.x + second.size) - max(first.x, second.x)
    height = min(first.y + first.size, second.y + second.size) - max(first.y, second.y)
    shared = max(width, 0) * max(height, 0)
    return shared / (first.size**2 + second.size**2 - shared)


def _agreement(readers: tuple[str, str], table: Counter[tuple[str, str]]) -> Agreement:
    first, second = Counter[str](), Counter[str]()
    for (one, other), count in table.items():
        first[one] += count
        second[other] += count
    total = table.total()
    agreed = sum(table[label, label] for label in first)
    chance = sum(first[label] * second[label] for label in first)
    kappa = (agreed * total - chance) / (total**2 - chance) if chance < total**2 else None
    return Agreement(readers, total, agreed, kappa)


def _patch_places(patches: list[Annotation]) -> Iterator[Place]:
    """One frame's patches: those on the same box, or nearly so for different readers, are one."""
    groups: dict[Box, list[Annotation]] = defaultdict(list)
    for patch in patches:
        assert patch.box
        groups[patch.box].append(patch)
    if len({patch.reader for patch in patches}) > 1:
        _join_near_boxes(groups)
    for box, group in groups.items():
        yield Place(group[0].recording, group[0].frame, group[0].frame, box, tuple(group))


def _join_near_boxes(groups: dict[Box, list[Annotation]]) -> None:
    def readers(box: Box) -> set[str]:
        return {patch.reader for patch in groups[box] if not patch.verdict}

    pairs = ((-overlap(*pair), pair) for pair in combinations(sorted(groups), 2))
    for _, (kept, joined) in sorted(pair for pair in pairs if -pair[0] >= SAME_PATCH):
        if kept in groups and joined in groups and readers(kept).isdisjoint(readers(joined)):
            groups[kept] += groups.pop(joined)


def _frame_places(spans: list[Annotation]) -> Iterator[Place]:
    """One recording's runs of frames. Each reader's narrowest, then latest, label speaks."""
    voices: dict[int, dict[str | None, tuple[Annotation, ...]]] = defaultdict(dict)
    for span in sorted(spans, key=lambda span: (span.frame - span.last, span.time)):
        voice = None if span.verdict else span.reader
        for frame in range(span.frame, span.last + 1):
            # Only a merge leaves one voice with two labels for the very same frames.
            rivals = voices[frame].get(voice, ())
            tied = (one for one in rivals if (one.frame, one.last) == (span.frame, span.last))
            voices[frame][voice] = (*tied, span)
    for heard, run in groupby(range(min(voices), max(voices) + 1), key=voices.get):
        if heard:
            frames = list(run)
            yield Place(spans[0].recording, frames[0], frames[-1], None, sum(heard.values(), ()))
