"""afa51c8/ is what that release wrote and offered. It must keep working: never make it afresh."""

import json
import shutil
from pathlib import Path

import pytest

RELEASE = Path(__file__).with_name("afa51c8")


@pytest.fixture(scope="session")
def pinned():
    return json.loads((RELEASE / "surface.json").read_text("utf-8"))


@pytest.fixture
def stored(tmp_path, context):
    """A copy of the release's files, in another place than where they were made."""
    return Path(shutil.copytree(RELEASE, tmp_path / "stored"))
