"""Real Lean for every test that needs it. If none is found, it is installed."""

import gc
import os
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings

from tacwright.core.settings import Settings
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool

# Tests run side by side, and torch's threads spin while they wait for a busy core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# As in the command, since each look for cycles goes through all of torch.
gc.set_threshold(20_000)
# Every run tries the same examples, and a busy machine fails none.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=["too_slow"]
)
settings.load_profile("seeded")


def _named_by(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name {what}")
    return Path(os.environ[variable]).absolute()


@pytest.fixture(autouse=True)
def own_subgoal_cache(tmp_path_factory, monkeypatch):
    """No test recalls what another has proved, and none writes to the user's subgoal cache."""
    folder = tmp_path_factory.getbasetemp() / "subgoals" / uuid4().hex
    monkeypatch.setenv("TACWRIGHT_SUBGOAL_CACHE", str(folder))


@pytest.fixture(scope="session")
def context():
    """Core Lean, in no project."""
    return Locator(Settings(), print).context()


@pytest.fixture(scope="session")
async def pool():
    """Warm workers, for tests that do them no harm."""
    async with Pool(2) as shared:
        yield shared


@pytest.fixture(scope="session")
def mathlib():
    return _named_by("TACWRIGHT_MATHLIB", "a built Lake project that has Mathlib")


@pytest.fixture(scope="session")
def data():
    return _named_by("TACWRIGHT_DATA", "the folder of benchmark files")


@pytest.fixture(scope="session")
def repl():
    return _named_by("TACWRIGHT_REPL", "a leanprover-community/repl binary")
