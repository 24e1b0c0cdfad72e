"""Every test that takes `backend`, `lean` or `flags` runs on the worker and on the REPL."""

import pytest

from tacwright.core.settings import Settings
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool


@pytest.fixture(scope="session", params=["worker", "repl"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def on_repl(repl):
    """Core Lean on the REPL, in no project."""
    return Locator(Settings(repl=repl), print).context()


@pytest.fixture(scope="session")
def lean(request, backend):
    return request.getfixturevalue("on_repl" if backend == "repl" else "context")


@pytest.fixture(scope="session")
def flags(backend, lean):
    """What chooses the back end on the command line."""
    return ["--repl", lean.program.binary] if backend == "repl" else []


@pytest.fixture
async def own_pool():
    """For tests that kill Lean."""
    async with Pool(1, 2 << 30) as own:
        yield own
