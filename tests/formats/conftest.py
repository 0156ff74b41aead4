import shutil
from pathlib import Path

import pytest


@pytest.fixture
def sample(lapilli, tmp_path):
    """A copy, in the current folder, of a synthetic project that release 0.1 wrote. Never edit the original."""
    shutil.copytree(Path(__file__).with_name("synthetic"), tmp_path, dirs_exist_ok=True)
    return tmp_path
