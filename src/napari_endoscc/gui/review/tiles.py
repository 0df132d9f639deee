"""What the gallery shows: one tile for each patch or run of frames."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.consensus import Place
from napari_endoscc.study.store import Study

Where = tuple[str, int, Box | None]  # recording, frame, patch


class View(StrEnum):
    LABELS = "All labels"
    PROPOSALS = "Proposed patches"
    ERRORS = "Likely label errors"
    MODEL = "Model disagrees"
    DISPUTED = "Readers disagree"
    UNREAD = "Not yet read by me"


class Doubt(NamedTuple):
    """A model's objection to a label. It lapses when the label changes."""

    label: str
    suggested: str


class Tile(NamedTuple):
    place: Place
    suggested: str | None = None
    proposal: str | None = None  # its id

    @property
    def where(self) -> Where:
        return self.place.recording, self.place.frame, self.place.box


@dataclass(frozen=True)
class Query:
    view: View
    me: str
    blind: bool
    label: str | None
    patient: str | None
    reader: str | None
    doubts: Mapping[Where, Doubt]


def find_tiles(study: Study, query: Query) -> list[Tile]:
    files = [entry.id for entry in study.recordings() if query.patient in (None, entry.patient)]
    if query.view is View.PROPOSALS:
        return _proposed(study, set(files), query.label)
    tiles: Iterable[Tile]
    if query.view in (View.ERRORS, View.MODEL):
        tiles = _doubted(study, set(files), query.doubts)
    else:
        tiles = map(Tile, _in_view((at for key in files for at in study.places(key)), query))
    if query.label and query.view is not View.UNREAD:
        tiles = (tile for tile in tiles if query.label in _labels(tile.place))
    if query.reader and query.view is not View.UNREAD:
        tiles = (
            tile for tile in tiles if any(a.reader == query.reader for a in tile.place.opinions)
        )
    return list(tiles)


def _labels(place: Place) -> list[str]:
    return [label] if (label := place.label) else [one.label for one in place.opinions]


def _in_view(places: Iterable[Place], query: Query) -> Iterable[Place]:
    if query.view is View.DISPUTED:
        return (place for place in places if place.label is None)
    if query.view is View.UNREAD or query.blind:
        own = (place.as_read_by(query.me) for place in places)
        return (place for place in own if bool(place.opinions) != (query.view is View.UNREAD))
    return places


def _proposed(study: Study, files: set[str], label: str | None) -> list[Tile]:
    return [
        Tile(Place(one.recording, one.frame, one.frame, one.box, ()), one.label, one.id)
        for one in study.proposals()
        if one.recording in files and label in (None, one.label)
    ]


def _doubted(study: Study, files: set[str], doubts: Mapping[Where, Doubt]) -> Iterator[Tile]:
    for (key, frame, box), doubt in doubts.items():
        for place in study.places(key) if key in files else ():
            if (
                place.box == box
                and place.frame <= frame <= place.last
                and place.label == doubt.label
            ):
                yield Tile(place._replace(frame=frame, last=frame), doubt.suggested)
