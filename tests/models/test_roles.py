"""From a spec and settings to a policy, a writer or a critic."""

import json
import math
import threading
from random import Random

import pytest
from support.servers import Choice, Raw, ScriptedServer, error, opened
from support.toy import Toy

from tacwright.core.errors import InputError, ModelUnavailable, PromptTooLong
from tacwright.core.problem import Problem
from tacwright.core.settings import ProverSettings
from tacwright.core.states import State
from tacwright.core.usage import Usage
from tacwright.models.mixture import Mixture
from tacwright.models.spec import ModelSpec, parse_model

BFS = "ByteDance-Seed/BFS-Prover-V2-7B"
CRITIC = "internlm/internlm2_5-step-prover-critic"


async def proposed(server, state=None, seed=0, notes=None, **settings):
    async with opened(notes, **{"format": "bfs-prover", **settings}) as models:
        policy = await models.policy(server.spec())
        stream = policy.propose(Toy({}), state or State("⊢ p"), Random(seed), Usage())
        return [(candidate.tactic, candidate.logp) async for candidate in stream]


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("org/m", ModelSpec("org/m")),
        ("org/m@http://host:8000", ModelSpec("org/m", "http://host:8000/v1")),
        ("m:7b@HTTPS://[::1]/api/v1/", ModelSpec("m:7b", "https://[::1]/api/v1")),
        ("m@2025@http://host/v1/chat/completions", ModelSpec("m@2025", "http://host/v1")),
    ],
)
def test_spellings(text, spec):
    assert parse_model(text, "--policy") == spec


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("http://host/v1", "name the model before"),
        ("@http://host/v1", "name the model before"),
        ("m@localhost:8000", "must start with http"),
        ("m@ftp://host", "http or https"),
        ("m@http://host:port", "http or https"),
        ("m@http://", "http or https"),
        ("./no/such", "no such folder"),
        (" ", "empty"),
    ],
)
def test_bad_spellings(text, cause):
    with pytest.raises(InputError, match=f"--prover.*{cause}"):
        parse_model(text, "--prover")


@pytest.mark.parametrize("text", ["m@http://u:hush@host/v1", "m@https://host/v1?key=hush"])
def test_a_secret_in_a_url_is_refused_unquoted(text):
    for refuse in (lambda: parse_model(text, "-"), lambda: ProverSettings.checked(policy=text)):
        with pytest.raises(InputError, match="TACWRIGHT_API_KEY") as caught:
            refuse()
        assert "hush" not in str(caught.value)


async def test_words_that_name_no_model():
    async with opened() as models:
        with pytest.raises(InputError, match="did you mean builtin or portfolio"):
            await models.policy("bultin")
        with pytest.raises(InputError, match="--prover builtin: it only proposes tactics"):
            await models.writer("builtin")


@pytest.mark.parametrize(
    ("logprob", "expected"),
    [("mean", [("long", -0.5), ("short", -1.0)]), ("sum", [("short", -1.0), ("long", -2.0)])],
)
async def test_a_policy_strips_merges_and_ranks(logprob, expected):
    replies = [
        Choice(" short\n", (-3.0,)),
        Choice("long", (-0.5,) * 4),
        Choice("short", (-1.0,)),
        Choice("sorry", (-0.1,)),
        Choice(" ", None),
    ]
    with ScriptedServer(lambda _: replies) as server:
        assert await proposed(server, width=5, logprob=logprob) == expected
    assert [(request.prompt, request.count) for request in server.requests] == [("⊢ p:::", 5)]


async def test_without_logprobs_tactics_are_ranked_by_frequency():
    notes = []
    with ScriptedServer(lambda _: [Choice(text, None) for text in "abb"]) as server:
        ranked = await proposed(server, notes=notes, width=3)
    assert ranked == [("b", math.log(2 / 4)), ("a", math.log(1 / 4))]
    assert len(notes) == 1 and "no log-probabilities" in notes[0]


async def test_a_policy_sees_the_name_and_the_path_and_seeds_its_requests():
    state = State("⊢ q", parent=State("x", parent=State("root"), tactic="one"), tactic="two")
    with ScriptedServer(lambda _: "a") as server:
        for seed in (1, 1, 2):
            await proposed(server, state, seed, format="internlm-step")
    assert "NAME: toy\n\n---\nPROOF_BEFORE: one\ntwo\n" in server.requests[0].prompt
    first, again, other = (request.body["seed"] for request in server.requests)
    assert first == again != other


async def test_the_models_of_a_mixture_are_asked_at_once():
    everyone = threading.Barrier(3)
    replies = {"a": Choice("a", (-3.0,)), "b": Choice("b", (-1.0,))}

    def script(request):
        everyone.wait(120)
        return replies.get(request.body["model"], error(400, "the prompt is too long"))

    toy = Toy({"root": {"own": (-2.0, [])}})
    with ScriptedServer(script, models=("a", "b", "cramped")) as server:
        async with opened(format="bfs-prover", width=1) as models:
            served = [await models.policy(server.spec(name)) for name in server.models]
            stream = Mixture([toy, *served]).propose(toy, toy.root, Random(0), Usage())
            assert [candidate.tactic async for candidate in stream] == ["b", "own", "a"]


async def test_settings_override_a_formats_sampling_and_are_described():
    with ScriptedServer(lambda _: "  rfl", models=(BFS,)) as server:
        policy, prover = server.spec(), server.spec("mine")
        chosen = {"temperature": 0.2, "max_tokens": 50, "format": "deepseek-v1.5", "samples": 2}
        async with opened(policy=policy, prover=prover, **chosen) as models:
            await models.policy(policy)
            writer = await models.writer(prover)
            problem = Problem("t", "", "example : 1 = 1 := by")
            assert await writer.write(problem, 2, Random(0), Usage()) == ["rfl", "rfl"]
            described = json.loads(json.dumps(models.describe()))
            assert not models.any_local and not writer.can_repair
    sampling = {"count": 4, "temperature": 0.2, "top_p": 1.0, "max_tokens": 50, "beam": False}
    assert described["policy"] == [
        {
            "model": BFS,
            "url": server.url,
            "server": "OpenAI-compatible",
            "format": "bfs-prover",
            "sampling": {**sampling, "stop": []},
        }
    ]
    assert described["prover"]["format"] == "deepseek-v1.5"
    body = server.requests[0].body
    assert (body["temperature"], body["top_p"], body["max_tokens"]) == (0.2, 0.95, 50)
    assert "logprobs" not in body


async def test_an_alias_gets_the_format_of_what_the_server_loaded():
    with ScriptedServer(lambda _: "a", flavour="vllm") as server:
        card = {"id": "m", "root": BFS, "owned_by": "vllm"}
        server.pages["/v1/models"] = Raw(body={"data": [card]})
        await proposed(server, format=None)
    assert server.requests[0].prompt == "⊢ p:::"


async def valued(server, goals=("⊢ p", "⊢ q"), **settings):
    async with opened(**settings) as models:
        return await (await models.critic(server.spec())).value(goals, Usage())


@pytest.mark.parametrize(("flavour", "path"), [("vllm", "/pooling"), ("sglang", "/classify")])
async def test_served_critics(flavour, path):
    with ScriptedServer(lambda _: -2.5, flavour=flavour) as plain:
        assert await valued(plain) == -2.5
    assert (plain.requests[-1].path, plain.requests[-1].prompt) == (path, "⊢ p\n\n⊢ q")
    assert flavour != "vllm" or plain.requests[-1].body["use_activation"] is False
    with ScriptedServer(lambda _: 7.0, flavour=flavour, models=(CRITIC,)) as internlm:
        assert await valued(internlm) == 7.0
    assert internlm.requests[-1].prompt.endswith("assistant\n⊢ p\n\n⊢ q<|im_end|>\n" + chr(92527))


async def test_a_critic_behind_a_gateway_is_found():
    with ScriptedServer(lambda _: 1.5, flavour="sglang") as server:
        server.pages["/v1/models"] = error(404, "no")
        assert await valued(server) == 1.5


@pytest.mark.parametrize(
    ("flavour", "reply", "kind", "cause"),
    [
        ("llama.cpp", 1.0, InputError, "serves no scalar heads"),
        ("openai", 1.0, ModelUnavailable, "cannot score"),
        ("sglang", Raw(body={"embedding": [0.1, 0.2]}), ModelUnavailable, "gives 2 numbers"),
        ("vllm", error(400, "not a pooling model"), ModelUnavailable, "not a pooling model"),
        ("vllm", math.nan, ModelUnavailable, "malformed"),
    ],
)
async def test_what_cannot_be_a_critic_is_found_at_the_start(flavour, reply, kind, cause):
    with ScriptedServer(lambda _: reply, flavour=flavour) as server:
        async with opened() as models:
            with pytest.raises(kind, match=cause):
                await models.critic(server.spec())


async def test_a_state_too_long_for_the_critic():
    def script(request):
        return 0.0 if request.prompt == "no goals" else error(400, "maximum context length is 2")

    with ScriptedServer(script, flavour="vllm") as server, pytest.raises(PromptTooLong):
        await valued(server)


@pytest.mark.parametrize(
    ("reply", "value"), [("<think>3?</think> 85/100", 85), ("I say 40.", 40), ("Hard.", 0)]
)
async def test_a_chat_model_as_critic(reply, value):
    with ScriptedServer(lambda _: reply) as server:
        assert await valued(server, format="chat") == value


async def test_local_folders_play_their_roles_in_the_formats_that_they_record(tmp_path):
    from support.tiny_models import Tiny, byte_tokenizer

    policy = Tiny(tmp_path / "policy", tokenizer=byte_tokenizer())
    critic = Tiny(tmp_path / "critic", tokenizer=byte_tokenizer(), scorer=True)
    (tmp_path / "policy/tacwright.json").write_text('{"version": 1, "format": "reprover"}')
    async with opened(width=3, max_tokens=2) as models:
        proposer = await models.policy(policy.folder)
        stream = proposer.propose(Toy({}), State("⊢ p"), Random(0), Usage())
        scores = [candidate.logp async for candidate in stream]
        value = await (await models.critic(critic.folder)).value(("⊢ p",), Usage())
        assert await models.language_model(policy.folder) is proposer.model
        assert models.any_local and models.describe()["policy"][0]["sampling"]["beam"]
    assert scores and scores == sorted(scores, reverse=True)
    assert value == pytest.approx(critic.score(critic.tokenizer.encode("⊢ p")), abs=1e-4)
