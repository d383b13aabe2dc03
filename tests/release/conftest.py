import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
pytest.register_assert_rewrite("harness", "pins")


@pytest.fixture(scope="session")
def uncached(tmp_path_factory):
    """An environment without the int4 weights of earlier builds, which would hide a change."""
    return os.environ | {"DTRANS_CACHE": str(tmp_path_factory.mktemp("cache"))}
