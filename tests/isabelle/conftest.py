import pytest
from support.isabelle import StandIn


@pytest.fixture
def stand_in(tmp_path_factory, monkeypatch):
    """It is the `isabelle` on PATH."""
    made = StandIn(tmp_path_factory.mktemp("bin"))
    monkeypatch.setenv("PATH", made.path)
    return made
