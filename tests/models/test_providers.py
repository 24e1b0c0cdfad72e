"""Hosted providers, as their documentation and their users' reports show them, and Ollama."""

import json
from random import Random

import pytest
from support.servers import Choice, Raw, ScriptedServer, error, opened

from tacwright.core.errors import InputError, ModelFailure, ModelUnavailable
from tacwright.core.models import Message, Sampling
from tacwright.core.settings import ProverSettings
from tacwright.core.usage import Usage
from tacwright.models.served.client import api_key

CHAT = (Message("user", "prove it"),)
TACTIC = "```lean4\nsimp\n```"
BOTH = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setenv("TACWRIGHT_PATIENCE", "20")


async def tactics(server, notes=None, **settings):
    async with opened(notes, format="chat", width=1, **settings) as models:
        policy = await models.policy(server.spec())
        return [one.tactic for one in await policy.ask([CHAT], Random(0), Usage())]


def in_turn(*replies):
    waiting = list(replies)
    return lambda _: waiting.pop(0)


def claude(request):
    return error(400, BOTH) if {"temperature", "top_p"} <= request.body.keys() else TACTIC


@pytest.mark.parametrize(
    ("chosen", "sent"),
    [({}, [set()]), ({"top_p": 1}, [{"top_p"}]), ({"top_p": 0.9, "temperature": 1}, None)],
)
async def test_claude_gets_only_what_was_chosen_and_need_not_list_its_models(chosen, sent):
    with ScriptedServer(claude) as server:
        server.pages["/v1/models"] = error(401, "Invalid bearer token")
        assert await tactics(server, **chosen) == ["simp"]
    fields = [request.body.keys() & {"temperature", "top_p"} for request in server.requests]
    assert fields == (sent or [{"temperature", "top_p"}, {"temperature"}])


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("logprobs", "Logprobs is not enabled for models/gemini-2.5-pro"),
        ("seed", 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'),
    ],
)
async def test_gemini_gets_no_more_of_a_field_that_it_refuses(field, message):
    refusal = Raw(400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}])
    notes = []
    with ScriptedServer(lambda request: refusal if field in request.body else TACTIC) as server:
        assert await tactics(server, notes) == ["simp"]
    assert f"m takes no `{field}`; going on without." in notes


def openrouter(code, raw, status=200, **headers):
    metadata = {"provider_name": "Someone", "raw": json.dumps({"error": {"message": raw}})}
    inner = {"code": code, "message": "Provider returned error", "metadata": metadata}
    return Raw(status, {"error": inner}, headers)


@pytest.mark.parametrize(
    "fault",
    [
        openrouter(429, "temporarily rate-limited upstream"),
        openrouter(402, "in flight", 402, **{"Retry-After": "0.01"}),
        Raw(body={"choices": [{"finish_reason": "error", "error": {"code": 502, "message": "x"}}]}),
    ],
)
async def test_openrouter_is_asked_again_after_a_fault_that_passes(fault):
    with ScriptedServer(in_turn(fault, TACTIC)) as server:
        assert await tactics(server) == ["simp"]


@pytest.mark.parametrize(("code", "status"), [(400, 200), (402, 402)])
async def test_openrouter_has_the_cause_of_a_lasting_fault_in_its_metadata(code, status):
    with (
        ScriptedServer(lambda _: openrouter(code, "the true cause", status)) as server,
        pytest.raises(ModelUnavailable, match=f"HTTP {code}: Provider returned error.*true cause"),
    ):
        await tactics(server)
    assert len(server.requests) == 1


def thinker(answer, needs):
    thinking = Choice("<think>Step 1 of 7", truncated=True)
    return lambda request: answer if request.body["max_tokens"] >= needs else thinking


async def test_a_policy_that_thinks_gets_more_tokens():
    notes = []
    with ScriptedServer(thinker(TACTIC, 3000)) as server:
        assert await tactics(server, notes) == ["simp"]
        with pytest.raises(ModelFailure, match=r"all 99 tokens .* raise --max-tokens"):
            await tactics(server, max_tokens=99)
    assert "m used all 2,048 tokens of a reply before it answered; it now gets 8,192." in notes


@pytest.mark.parametrize(
    ("chosen", "limits"), [({}, [1024, 4096, 16384, 16384]), ({"max_tokens": 5000}, [5000] * 2)]
)
async def test_a_critic_that_thinks_keeps_its_new_limit_and_is_never_scored_early(chosen, limits):
    with ScriptedServer(thinker("80", 5000)) as server:
        async with opened(format="chat", **chosen) as models:
            critic = await models.critic(server.spec())
            assert [await critic.value(("⊢ True",), Usage()) for _ in range(2)] == [80, 80]
    assert [request.body["max_tokens"] for request in server.requests] == limits


async def test_fields_are_added_and_dropped_and_the_users_own_are_never_given_up():
    fields = ["seed=", "effort=low", 'm:a.b={"c": 1}', "other:8b:n=", "x.y="]
    with ScriptedServer(in_turn(TACTIC, error(400, "unknown field: seed"))) as server:
        await tactics(server, field=fields)
        with pytest.raises(ModelUnavailable, match="unknown field"):
            await tactics(server, field="seed=1")
    body = server.requests[0].body
    assert (body["effort"], body["a"], body["n"]) == ("low", {"b": {"c": 1}}, 1)
    assert not body.keys() & {"seed", "x"}
    with pytest.raises(InputError, match="field: it must be NAME=VALUE"):
        ProverSettings.checked(field="seed")


async def test_ollama_gets_a_context_that_holds_the_request_and_never_shrinks():
    with ScriptedServer(lambda _: "a", flavour="ollama") as server:
        async with opened() as models:
            model = await models.language_model(server.spec())
            for prompt in ("short", "long " * 9000, "short"):
                await model.generate(prompt, Sampling(max_tokens=8192), Usage())
    assert [r.body["options"]["num_ctx"] for r in server.requests] == [16384, 32768, 32768]


def test_a_key_goes_only_to_its_own_server(monkeypatch):
    keys = {
        "TACWRIGHT_API_KEY": "shared",
        "ANTHROPIC_API_KEY": "claude",
        "TACWRIGHT_API_KEY_A_B_TEST": "dots",
        "TACWRIGHT_API_KEY_LOCALHOST_8000": "",
    }
    for name, key in keys.items():
        monkeypatch.setenv(name, key)
    expected = {
        ("https", "api.anthropic.com", None): "claude",
        ("http", "api.anthropic.com", None): "shared",
        ("https", "a.b.test", None): "dots",
        ("https", "a-b.test", None): "shared",
        ("http", "localhost", 8000): "",
        ("http", "localhost", 8001): "shared",
    }
    assert {server: api_key(*server)[0] for server in expected} == expected
