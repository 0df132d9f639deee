"""The foot of the dock: each running job with its Cancel button, and the latest messages."""

import time
from collections.abc import Callable

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QScrollArea, QVBoxLayout, QWidget

from napari_endoscc.gui.jobs import Job, Jobs
from napari_endoscc.gui.widgets import Button, Text, row

TOGETHER_SECONDS = 2.0  # messages this close belong to one action, and are shown together
NOTE_MS = 30_000  # a warning stays until the next message
WARNING = "⚠"
MAX_MESSAGES = 20
MESSAGE_HEIGHT = 84


class JobRow(QWidget):
    def __init__(self, job: Job, cancel: Callable[[Job], None]) -> None:
        super().__init__()
        self._job = job
        self.label = Text()
        self.bar = QProgressBar()
        self.cancel = Button("Cancel", lambda: cancel(job))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.label)
        layout.addWidget(row(self.bar, self.cancel))

    def refresh(self) -> None:
        name, update = self._job.name, self._job.update
        stage = update.stage if update else name
        if not self._job.wanted:
            stage = "stopping"
        self.label.setText(name if stage == name else f"{name}: {stage}")
        # Never Qt's moving "busy" bar: each of its steps redraws the whole OpenGL window.
        done, total = (update.done, update.total) if update else (0, 0)
        self.bar.setTextVisible(total > 0)
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(min(done, total))


class StatusBar(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.rows: dict[Job, JobRow] = {}
        self.message = Text()
        self._messages: list[str] = []
        self._last_message_at = 0.0
        self._scroll = QScrollArea()
        self._scroll.setWidget(self.message)
        self._scroll.setWidgetResizable(True)
        self._scroll.hide()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(4, 0, 4, 0)
        self._layout.addWidget(self._scroll)
        self._timer = QTimer(self, interval=250)
        self._timer.timeout.connect(self._refresh)
        self._expiry = QTimer(self, interval=NOTE_MS, singleShot=True)
        self._expiry.timeout.connect(lambda: self.show_message("", False))
        jobs.busy.connect(self._keep_watch)
        jobs.changed.connect(self._refresh)

    def show_message(self, text: str, is_warning: bool) -> None:
        now = time.monotonic()
        if not text or now - self._last_message_at > TOGETHER_SECONDS:
            self._messages.clear()
        self._last_message_at = now
        line = f"{WARNING} {text}" if is_warning else text
        others = [earlier for earlier in self._messages if earlier != line]
        self._messages = [line, *others][:MAX_MESSAGES] if text else []
        self.message.setText("\n".join(self._messages))
        height = self.message.heightForWidth(self.width() - 24) + 6
        self._scroll.setFixedHeight(min(max(height, 0), MESSAGE_HEIGHT))
        self._scroll.setVisible(bool(text))
        self._expiry.stop()
        if text and not any(shown.startswith(WARNING) for shown in self._messages):
            self._expiry.start()

    def _cancel(self, job: Job) -> None:
        self._jobs.cancel(job.name)
        self.show_message(f"{job.name}: cancelled.", False)

    def _keep_watch(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _refresh(self) -> None:
        active, now = self._jobs.active, time.monotonic()
        for job in [job for job in self.rows if job not in active]:
            ended = self.rows.pop(job)
            ended.hide()
            ended.deleteLater()
        for job in active:
            if job not in self.rows and now - job.started >= job.shown_after:
                self.rows[job] = JobRow(job, self._cancel)
                self._layout.addWidget(self.rows[job])
        for shown in self.rows.values():
            shown.refresh()
        if not active:
            self._timer.stop()
