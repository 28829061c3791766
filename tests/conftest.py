import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    return Path(os.environ["DERAIN_BUILD_DIR"])
