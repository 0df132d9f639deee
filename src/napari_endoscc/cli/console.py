"""Progress on standard error: one changing line in a terminal, occasional lines in a log."""

import shutil
import sys
import time

from napari_endoscc.progress import Update


class Console:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._interval = 0.1 if self._live else 5.0
        self._shown_at = -self._interval

    def show(self, update: Update) -> None:
        if time.monotonic() - self._shown_at < self._interval:
            return
        self._shown_at = time.monotonic()
        parts = [update.stage, f"{update.done}/{update.total}" if update.total else ""]
        parts += [f"{name} {value:.3g}" for name, value in update.values.items()]
        line = "  ".join(filter(None, parts))
        if self._live:
            self._overwrite(line)
        else:
            print(line, file=sys.stderr)

    def say(self, text: str) -> None:
        self.clear()
        print(text, file=sys.stderr)

    def clear(self) -> None:
        if self._live:
            self._overwrite("")

    def _overwrite(self, line: str) -> None:
        width = shutil.get_terminal_size().columns - 1
        print(f"{line:<{width}.{width}}", end="\r", file=sys.stderr, flush=True)
