"""A server's trouble is waited out or stops the run. It is never charged to an attempt."""

import asyncio
import itertools
import threading
import traceback

import pytest
from support.servers import HANG_UP, Raw, ScriptedServer, error, opened

from tacwright.core.errors import InputError, ModelFailure, ModelUnavailable
from tacwright.core.models import Sampling
from tacwright.core.usage import Usage
from tacwright.models.served.client import api_key, is_loopback
from tacwright.models.served.faults import Faults, Health, NoReply, Reply

KEY = "key-0123456789abcdef"


async def ask(model, prompt="p", usage=None):
    [completion] = await model.generate(prompt, Sampling(), usage or Usage())
    return completion.text


async def ask_once(server, usage=None):
    async with opened() as models:
        return await ask(await models.language_model(server.spec()), usage=usage)


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.005)


def failing_first(fault):
    replies = iter([fault])
    return lambda _: next(replies, "fine")


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "slow down"),
        error(500, "Context size has been exceeded."),
        Raw(502, b"<html>"),
        HANG_UP,
        Raw(200, b'{"choices": [{"te'),
    ],
    ids=["429", "500", "502", "hang-up", "half a reply"],
)
async def test_a_passing_fault_is_tried_again(fault):
    with ScriptedServer(failing_first(fault)) as server:
        assert await ask_once(server) == "fine"
    assert server.requests[0].body == server.requests[1].body


async def test_retry_after_is_heeded_and_not_charged():
    usage = Usage()
    with ScriptedServer(failing_first(error(429, "wait", Retry_After="0.6"))) as server:
        await ask_once(server, usage)
    assert usage.asking.seconds >= usage.waiting.seconds >= 0.6


def test_the_pauses_grow():
    faults, pauses = Faults(Health("url", print, 3000.0)), []
    for _ in range(6):
        faults.note(Reply(503, None))
        pauses.append(faults.pause)
    assert pauses == sorted(set(pauses))


def test_a_request_that_fails_among_successes_is_given_up_alone():
    health = Health("url", print, 3000.0, succeeded=float("inf"))
    faults, limited = Faults(health), Faults(health)
    with pytest.raises(ModelFailure, match="answers others"):
        for _ in range(20):
            faults.note(NoReply("reset"))
    for _ in range(20):
        limited.note(Reply(429, None))


async def test_a_server_that_is_down_at_the_start(monkeypatch):
    monkeypatch.setenv("TACWRIGHT_PATIENCE", "0.1")
    with ScriptedServer(lambda _: "a") as server:
        server.pages["/v1/models"] = HANG_UP
        with pytest.raises(ModelUnavailable, match=f"no server answers at {server.url}"):
            await ask_once(server)


async def test_a_server_that_is_loading_is_waited_for():
    pages = iter([error(503, "Loading model")])
    with ScriptedServer(lambda _: "a") as server:
        server.pages["/v1/models"] = lambda: next(pages, Raw(body={"data": []}))
        assert await ask_once(server) == "a"


@pytest.mark.parametrize("how", ["stops", 500, 429])
async def test_a_server_that_stays_down_stops_the_run(monkeypatch, how):
    monkeypatch.setenv("TACWRIGHT_PATIENCE", "0.1")

    def script(_):
        if how == "stops":
            server.stop()
            return HANG_UP
        return error(how, "no")

    with ScriptedServer(script) as server, pytest.raises(ModelUnavailable, match="been failing"):
        await ask_once(server)


@pytest.fixture
def frozen():
    """From its first POST on, it takes connections and answers nothing."""

    def freeze(*_):
        server.pages["/v1/models"] = freeze
        server.stopped.wait()
        return HANG_UP

    with ScriptedServer(freeze) as server:
        yield server


async def test_a_frozen_server_stops_the_clock(frozen):
    usage = Usage()
    asking = asyncio.create_task(ask_once(frozen, usage))
    await until(lambda: usage.waiting.seconds > 0.3)
    assert asking.cancel()
    await asyncio.wait([asking])


async def test_a_server_that_stays_frozen_stops_the_run(frozen, monkeypatch):
    monkeypatch.setenv("TACWRIGHT_PATIENCE", "0.05")
    with pytest.raises(ModelUnavailable, match="been silent"):
        await ask_once(frozen)


async def test_a_slow_server_that_is_alive_is_waited_for():
    asked = threading.Event()
    with ScriptedServer(lambda _: str(asked.wait(120))) as server:
        async with opened() as models:
            model = await models.language_model(server.spec())
            server.pages["/v1/models"] = lambda: asked.set() or Raw(404)
            assert await ask(model) == "True"


@pytest.mark.parametrize(
    "body",
    [b"<html>", [], {"choices": []}, {"choices": [{"text": 1}]}, b"[" * 100_000],
    ids=lambda body: str(body)[:20],
)
async def test_malformed_replies_fail_one_request(monkeypatch, body):
    monkeypatch.setenv("TACWRIGHT_PATIENCE", "1")
    with ScriptedServer(lambda _: Raw(body=body)) as server:
        with pytest.raises(ModelFailure, match="malformed"):
            await ask_once(server)
        assert len(server.requests) == 3


async def test_an_endless_reply_is_cut_off():
    endless = Raw(body=itertools.repeat(b" " * (1 << 16)))
    with ScriptedServer(lambda _: endless) as server, pytest.raises(ModelFailure, match="MiB"):
        await ask_once(server)


async def test_cancelling_closes_the_socket_and_frees_the_slot():
    closed = threading.Event()

    def trickle():
        try:
            while not server.stopped.wait(0.01):
                yield b" "
        finally:
            closed.set()

    def script(request):
        return Raw(body=trickle()) if request.prompt == "slow" else "next"

    with ScriptedServer(script) as server:
        async with opened(requests=1) as models:
            model, usage = await models.language_model(server.spec()), Usage()
            slow = asyncio.create_task(ask(model, "slow"))
            await until(lambda: server.requests)
            dropped = asyncio.create_task(ask(model, "dropped"))
            queued = asyncio.create_task(ask(model, "queued", usage))
            await until(lambda: usage.waiting.seconds > 0.05)
            dropped.cancel()
            slow.cancel()
            assert await queued == "next"
            await until(closed.is_set)
    assert [request.prompt for request in server.requests] == ["slow", "queued"]


async def test_the_key_is_sent_and_shown_nowhere(monkeypatch):
    monkeypatch.setenv("TACWRIGHT_API_KEY", KEY + "\n")
    with ScriptedServer(lambda r: r.headers["authorization"], key=KEY) as server:
        async with opened() as models:
            assert await ask(await models.language_model(server.spec())) == "Bearer [key]"
            assert KEY not in str(models.describe())
        server.key = "another"
        with pytest.raises(ModelUnavailable, match="check TACWRIGHT_API_KEY") as caught:
            await ask_once(server)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_openais_key_goes_to_openai_alone(monkeypatch):
    monkeypatch.delenv("TACWRIGHT_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert api_key("https", "api.openai.com")[0] == KEY
    assert api_key("http", "api.openai.com")[0] == ""
    assert api_key("https", "api.openai.com.example")[0] == ""


@pytest.mark.parametrize(
    ("variable", "text"), [("TACWRIGHT_API_KEY", "a\nsecret"), ("TACWRIGHT_PATIENCE", "-1")]
)
async def test_a_bad_variable_is_named(monkeypatch, variable, text):
    monkeypatch.setenv(variable, text)
    with ScriptedServer(lambda _: "a") as server, pytest.raises(InputError) as caught:
        await ask_once(server)
    assert variable in str(caught.value) and "secret" not in str(caught.value)


async def test_a_redirect_is_not_followed():
    with ScriptedServer(lambda _: "a") as other:
        moved = Raw(307, headers={"Location": f"{other.url}/completions"})
        with ScriptedServer(lambda _: moved) as server, pytest.raises(ModelUnavailable):
            await ask_once(server)
    assert not other.requests


async def test_loopback_is_reached_without_the_proxy(monkeypatch):
    with ScriptedServer(lambda _: "proxy") as proxy, ScriptedServer(lambda _: "direct") as server:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert await ask_once(server) == "direct"
    assert not proxy.requests
    assert all(map(is_loopback, ["localhost", "::1", "127.0.0.2"]))
    assert not is_loopback("localhost.example")
