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
