"""A real napari window with the dock, for tests that use it as a person would."""

import os

import pytest
from virtual_display import ensure_display


@pytest.fixture(scope="session")
def qapp_args():
    """Runs before pytest-qt makes the application: each test process gets a screen of its own."""
    if not ensure_display():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("there is no display; install Xvfb")
    from napari import settings

    settings._SETTINGS = settings.NapariSettings(config_path=None)
    return ["napari"]


@pytest.fixture
def open_window(qtbot, tmp_path, monkeypatch, caplog):
    """Opens windows, and closes those that the test leaves open. Live mode starts off."""
    from napari_window import Window

    for name in ("user_config_dir", "user_data_dir"):
        monkeypatch.setattr(f"platformdirs.{name}", lambda *_, **__: str(tmp_path / "user"))
    windows = []

    def open_window(live=False):
        windows.append(Window(qtbot, live))
        return windows[-1]

    yield open_window
    for window in windows:
        window.close()
    faults = [record for record in caplog.get_records("call") if record.name.endswith("gui.jobs")]
    assert not faults, "a job ended in a traceback"


@pytest.fixture
def window(open_window):
    return open_window()


@pytest.fixture
def answer_dialog(monkeypatch):
    """Sets what the user picks in the next file dialogs, which are the system's own."""
    from qtpy.QtWidgets import QFileDialog

    def answer(*paths):
        names = [str(path) for path in paths]
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (names[0], ""))
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (names[0], ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (names, ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: names[0])

    return answer
