"""The one mechanism for background work."""

import threading

import pytest

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.jobs import Jobs
from napari_endoscc.gui.status_bar import StatusBar


@pytest.fixture
def heard():
    return []


@pytest.fixture
def jobs(qtbot, heard):
    jobs = Jobs(heard.append, heard.append)
    yield jobs
    jobs.close()


def until_cancelled(progress):
    while True:
        progress.report("Counting", 1, 4)
        threading.Event().wait(0.005)


def test_work_runs_in_a_worker_once_and_its_result_arrives_on_the_gui_thread(qtbot, jobs, heard):
    def work(progress):
        progress.note("a note")
        return threading.current_thread()

    threads = []
    assert jobs.start(
        "Job", work, lambda worker: threads.extend([worker, threading.current_thread()])
    )
    assert not jobs.start("Job", work)
    qtbot.waitUntil(lambda: not jobs.active)
    assert [thread is threading.main_thread() for thread in threads] == [False, True]
    assert heard == ["a note"]


def test_the_bar_shows_progress_and_cancels(qtbot, jobs, heard):
    bar = StatusBar(jobs)
    qtbot.addWidget(bar)
    jobs.start("Job", until_cancelled, heard.append)
    (row,) = bar.rows.values()
    qtbot.waitUntil(lambda: row.label.text() == "Job: Counting")
    assert (row.bar.value(), row.bar.maximum()) == (1, 4)
    row.cancel.click()
    qtbot.waitUntil(lambda: not bar.rows)
    assert not heard


def test_a_job_that_finishes_despite_cancel_delivers_nothing(qtbot, jobs, heard):
    begun, release = threading.Event(), threading.Event()
    jobs.start("Job", lambda _: (begun.set(), release.wait(30)), heard.append)
    qtbot.waitUntil(begun.is_set)
    jobs.cancel("Job")
    release.set()
    qtbot.waitUntil(lambda: not jobs.active)
    assert not heard


def test_only_the_latest_request_is_answered(qtbot, jobs, heard):
    ran = []
    jobs.latest("Job", until_cancelled, heard.append)
    for number in range(5):
        jobs.latest("Job", lambda _, number=number: ran.append(number) or number, heard.append)
    qtbot.waitUntil(lambda: not jobs.active)
    assert ran == heard == [4]


def test_long_jobs_do_not_hold_up_a_short_one(qtbot, jobs, heard):
    for number in range(6):
        jobs.start(f"Long {number}", until_cancelled)
    jobs.latest("Short", lambda _: "done", heard.append)
    qtbot.waitUntil(lambda: heard == ["done"])


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (EndosccError("Cannot read a.png."), "Cannot read a.png."),
        (RuntimeError("oops"), "Job failed: RuntimeError: oops"),  # napari would swallow this one
    ],
)
def test_a_failure_ends_the_job_with_a_message(qtbot, jobs, heard, error, message):
    def fail(progress):
        raise error

    jobs.start("Job", fail, heard.append)
    qtbot.waitUntil(lambda: not jobs.active)
    assert heard == [message]
