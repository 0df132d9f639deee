import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from evaluation_builders import QUICK, manifest, patch_rows

from napari_endoscc import scheduling
from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.progress import Progress
from napari_endoscc.scheduling import run_tasks
from napari_endoscc.workflows.evaluate import evaluate
from napari_endoscc.workflows.predict import predict
from napari_endoscc.workflows.qc import qc


class Cluster:
    """A real scheduler and two worker processes on loopback, started in another folder."""

    def __init__(self, folder):
        from distributed import Client, LocalCluster

        self._folder = folder
        self.scheduler = LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
        self.address = self.scheduler.scheduler_address
        self.client = Client(self.address, set_as_default=False)
        self.workers = []

    def fill(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        options += ["--dashboard-address=127.0.0.1:0", f"--local-directory={self._folder}"]
        while len(self.workers) < 2:
            command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, *options]
            self.workers.append(subprocess.Popen(command, cwd=self._folder))
        self.client.wait_for_workers(2, timeout=120)

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self.client.close()
        self.scheduler.close()


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("workers"))
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(running_cluster):
    running_cluster.fill()
    return running_cluster


def test_local_tasks_say_which_one_is_running_and_can_be_cancelled():
    stages = []
    progress = Progress(lambda update: stages.append(update.stage))

    def work(item, own):
        own.report("Working")
        if item == "b":
            progress.cancel()
            own.check()
        return item

    results = run_tasks(work, "abc", scheduler=None, progress=progress, stage="Fold")
    assert next(results) == (0, "a")
    with pytest.raises(Cancelled):
        next(results)
    assert stages == ["Fold 1 of 3: Working", "Fold 2 of 3: Working"]


def test_notes_and_plain_errors_come_back_from_workers(cluster):
    def work(item, progress):
        progress.note(f"saw {item}")
        if item == "bad":
            raise EndosccError("A plain message.")
        return os.getpid()

    notes = []
    options = {"scheduler": cluster.address, "progress": Progress(on_note=notes.append)}
    ((_, process),) = run_tasks(work, ["good"], **options)
    assert process != os.getpid()
    assert notes == ["saw good"]
    with pytest.raises(EndosccError, match="A plain message"):
        list(run_tasks(work, ["bad"], **options))


def test_evaluate_predict_and_qc_give_the_local_results(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_endoscc.report.page._pictures", lambda *_: [])
    monkeypatch.chdir(tmp_path)
    data = manifest(Path("manifest.csv"), patch_rows(Path("data"), patients=4))
    for out, scheduler in (("local", None), ("spread", cluster.address)):
        evaluation = evaluate(data, f"{out}/evaluate", methods=[QUICK], scheduler=scheduler)
        model = evaluation.results[0].folds[0].model_path
        predict(model, [data], f"{out}/predict", scheduler=scheduler)
        qc([data], f"{out}/qc", scheduler=scheduler)
    tables = ("evaluate/predictions.csv", "predict/predictions.csv", "qc/frames.csv")
    for name in (*tables, "evaluate/metrics.json"):
        assert Path("spread", name).read_bytes() == Path("local", name).read_bytes()


def test_killing_a_worker_in_mid_task_loses_nothing(cluster, tmp_path):
    marker = tmp_path / "victim"

    def work(item, progress):
        if item == 3 and not marker.exists():
            marker.write_text(str(os.getpid()))
            time.sleep(60)
        return item * item

    def kill_victim(update):
        for worker in cluster.workers:
            if marker.exists() and marker.read_text() == str(worker.pid):
                worker.kill()
                worker.wait()

    results = run_tasks(work, range(8), scheduler=cluster.address, progress=Progress(kill_victim))
    assert sorted(results) == [(n, n * n) for n in range(8)]
    assert sum(worker.poll() is None for worker in cluster.workers) == 1


def test_losing_the_scheduler_gets_a_plain_message(tmp_path, monkeypatch):
    monkeypatch.setattr(scheduling, "CONNECT_SECONDS", 2)
    idle, notes = Cluster(tmp_path), []
    progress = Progress(lambda update: update.total and idle.close(), notes.append)
    with pytest.raises(EndosccError, match="Lost the Dask scheduler"):
        list(run_tasks(max, [1], scheduler=idle.address, progress=progress))
    assert "no workers yet" in notes[0]


def test_a_scheduler_that_does_not_answer_gets_a_plain_message(monkeypatch):
    monkeypatch.setattr(scheduling, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(EndosccError, match=f"Cannot reach a Dask scheduler at {address}"):
            list(run_tasks(max, [1], scheduler=address, progress=Progress()))


def test_without_dask_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(EndosccError, match=r"dask\[distributed\]"):
        list(run_tasks(max, [1], scheduler="unused", progress=Progress()))
