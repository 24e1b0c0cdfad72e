import pytest
from support.tiny_models import Tiny, byte_tokenizer


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    """More only wait for each other, on matrices this small."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    return Tiny(tmp_path_factory.mktemp("llama"), tokenizer=byte_tokenizer())


@pytest.fixture(scope="session")
def gpt2(tmp_path_factory):
    """It has dropout, and no padding token."""
    return Tiny(tmp_path_factory.mktemp("gpt2"), "gpt2", byte_tokenizer(), pad_token_id=None)


@pytest.fixture(params=["llama", "gpt2"])
def tiny(request):
    return request.getfixturevalue(request.param)
