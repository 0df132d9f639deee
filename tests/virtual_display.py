"""A virtual screen with software OpenGL, for Linux machines that have no display."""

import atexit
import os
import shutil
import subprocess
import sys


def ensure_display():
    """Start Xvfb if it is needed. Returns False when there is neither a display nor Xvfb."""
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return True
    if not shutil.which("Xvfb"):
        return False
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
    os.environ["QT_QPA_PLATFORM"] = "xcb"
    atexit.register(server.terminate)
    return True
