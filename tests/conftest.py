import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets. Without it a test skips, except in CI."""
    folder = Path(os.environ.get("ENDOSCC_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"the public data sets are not in {folder}; set ENDOSCC_DATA")
    return folder


@pytest.fixture(scope="session")
def nbi_manifest(tmp_path_factory):
    """Labelled patches in the synthetic NBI frames of four patients. Do not change the files."""
    from napari_endoscc.samples.writers import write_nbi_samples

    return write_nbi_samples(tmp_path_factory.mktemp("nbi"), patients=4)


@pytest.fixture(scope="session")
def texture_model_file(nbi_manifest, tmp_path_factory):
    from napari_endoscc import train

    path = tmp_path_factory.mktemp("model") / "texture.endoscc-model"
    train(nbi_manifest, path, method="texture")
    return path
