"""How long jobs report progress and learn that they are cancelled."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from napari_endoscc.errors import Cancelled


@dataclass(frozen=True)
class Update:
    """Where a job stands. `total` is 0 when unknown; `values` feed the training curves."""

    stage: str
    done: int = 0
    total: int = 0
    values: Mapping[str, float] = field(default_factory=dict)


class Progress:
    """Passed to every long job. Each report is also a point at which the job can be cancelled."""

    def __init__(
        self,
        on_update: Callable[[Update], None] = lambda update: None,
        on_note: Callable[[str], None] = lambda note: None,
    ) -> None:
        self._on_update = on_update
        self._on_note = on_note
        self._cancelled = threading.Event()
        self.notes: list[str] = []  # those that still hold when the job has ended

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def report(self, stage: str, done: int = 0, total: int = 0, **values: float) -> None:
        self.check()
        self._on_update(Update(stage, done, total, values))

    def note(self, text: str, lasting: bool = True) -> None:
        """Tell the user something that should stay in view after the stage has passed."""
        if lasting:
            self.notes.append(text)
        self._on_note(text)

    def track[T](self, items: Iterable[T], stage: str, total: int) -> Iterator[T]:
        self.report(stage, 0, total)
        for done, item in enumerate(items, start=1):
            yield item
            self.report(stage, done, total)
