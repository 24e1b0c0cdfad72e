import pytest
from support.service import serving


@pytest.fixture(scope="session")
def server(context):
    """It has no key."""
    with serving("--jobs", 1, "--expansions", 2, "--width", 10) as served:
        yield served
