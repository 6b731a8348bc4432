import os
from pathlib import Path

import pytest

from eegprint.core import lsl

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
lsl.configure()

DATA = Path(os.environ.get("EEGPRINT_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def _own_configuration(tmp_path_factory):
    """Keeps tests away from the user's stored calibrations."""
    os.environ["EEGPRINT_CONFIG"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings, which is not part of the project."""
    if not DATA.is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"CI needs the public recordings in {DATA}")
        pytest.skip(f"the public recordings are not in {DATA}")
    return DATA
