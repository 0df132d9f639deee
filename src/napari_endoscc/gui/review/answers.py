"""What a class key, Enter and Delete do to the selected tiles. Each is one undo step."""

from collections.abc import Callable
from functools import partial

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.review.gallery import Gallery
from napari_endoscc.gui.review.tiles import Tile
from napari_endoscc.progress import Progress
from napari_endoscc.study.store import Study

MANY = 200  # more tiles than this are changed in a worker

Answer = Callable[[Study, Tile], object]


class Answers:
    def __init__(self, reading: Reading, gallery: Gallery) -> None:
        self._reading, self._workspace, self._gallery = reading, reading.workspace, gallery

    def give_class(self, number: int) -> None:
        for label in list(self._reading.colours)[number : number + 1]:
            self._apply("Relabel", partial(_give, label=label))

    def accept(self) -> None:
        if any(tile.suggested or tile.proposal for tile in self._gallery.selected()):
            self._apply(
                "Accept suggestions", lambda study, tile: _give(study, tile, tile.suggested)
            )

    def delete(self) -> None:
        self._apply("Delete", _delete)

    def _apply(self, title: str, answer: Answer) -> None:
        study, tiles = self._workspace.study, self._gallery.selected()
        if study is None or not tiles:
            return

        def work(progress: Progress) -> bool:
            with study.edit(title):
                for tile in progress.track(tiles, title, len(tiles)):
                    answer(study, tile)
            return True

        if len(tiles) > MANY:
            self._workspace.jobs.start(title, work)
        elif self._workspace.edit(partial(work, Progress())):
            self._gallery.advance()


def _give(study: Study, tile: Tile, label: str | None) -> None:
    if tile.proposal:
        study.accept_proposals([tile.proposal], label)
    elif label:
        study.correct([tile.place], label)


def _delete(study: Study, tile: Tile) -> None:
    place = tile.place
    if tile.proposal:
        study.skip_proposals([tile.proposal])
    elif any((one.frame, one.last) != (place.frame, place.last) for one in place.opinions):
        raise EndosccError(
            "These frames are part of a longer label, so nothing was deleted. In Annotate, X "
            "excludes a frame and C clears the label."
        )
    else:
        study.delete(one.id for one in place.opinions)
