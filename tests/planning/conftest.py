import pytest
from support.plans import Rig


@pytest.fixture
def rig(pool, context):
    made = Rig(pool, context)
    yield made
    made.database.close()
