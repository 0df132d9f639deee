import os
import subprocess
import sys
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


def installed_with(name, extras=(), seen=None):
    """All that a clean `pip install` of a package brings in."""
    seen = set() if seen is None else seen
    for requirement in map(Requirement, distribution(name).requires or ()):
        key = canonicalize_name(requirement.name), tuple(requirement.extras)
        marker = requirement.marker
        wanted = not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if wanted and key not in seen:
            seen.add(key)
            installed_with(*key, seen)
    return {name for name, _ in seen}


def test_a_clean_install_has_headless_opencv_and_no_qt_binding():
    packages = installed_with("napari-endoscc")
    assert {name for name in packages if "opencv" in name} == {"opencv-python-headless"}
    assert not {name for name in packages if name.startswith(("pyqt", "pyside"))}
    assert "pyqt6" in installed_with("napari-endoscc", ["pyqt"])


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")

    def files(package):
        found = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(package) for path in found}

    assert files(tmp_path / "site/napari_endoscc") == files(ROOT / "src/napari_endoscc")
    script = """
import napari_endoscc, npe2
manifest = npe2.PluginManifest.from_distribution("napari-endoscc")
manifest.validate_imports()
print(napari_endoscc.__file__, manifest.contributions.widgets[0].command)
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert printed.startswith(str(tmp_path / "site"))
    assert printed.split()[-1] == "napari-endoscc.dock"
