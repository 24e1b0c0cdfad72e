"""Each kind of server is sent what it understands."""

import asyncio
import threading

import pytest
from support.servers import FLAVOURS, Choice, Raw, ScriptedServer, error, opened

from tacwright.core.errors import InputError, ModelFailure, ModelUnavailable, PromptTooLong
from tacwright.core.models import Completion, Message, Sampling
from tacwright.core.usage import Usage

CHAT = (Message("system", "be brief"), Message("user", "one two"))


async def generate(server, prompt="p", notes=None, **sampling):
    async with opened(notes) as models:
        model = await models.language_model(server.spec())
        return await model.generate(prompt, Sampling(**sampling), Usage())


@pytest.mark.parametrize("prompt", ["a b ⊢ c", CHAT], ids=["raw", "chat"])
@pytest.mark.parametrize("flavour", FLAVOURS)
async def test_every_server_gives_the_same_completions(flavour, prompt):
    with ScriptedServer(lambda _: Choice("simp", (-1.0, -0.5), True), flavour=flavour) as server:
        async with opened() as models:
            model, usage = await models.language_model(server.spec()), Usage()
            completions = await model.generate(prompt, Sampling(6, max_tokens=9), usage)
            kind = models.describe()["planner"]["server"]
    assert kind.lower().startswith(flavour)
    assert completions == [Completion("simp", -1.5, 2, True)] * 6
    counts = {"llama.cpp": [4, 2], "ollama": [1] * 6}.get(flavour, [6])
    assert [request.count for request in server.requests] == counts
    assert (usage.requests, usage.completion_tokens) == (len(counts), 12)
    assert usage.prompt_tokens == 4 * len(counts)
    for request in server.requests:
        assert (request.body.get("max_tokens") or request.body["options"]["num_predict"]) == 9


async def test_an_unknown_server_gets_only_openais_fields():
    with ScriptedServer(lambda _: "a") as server:
        server.pages["/v1/models"] = Raw(501, b"<html>no GET</html>")
        await generate(server, count=2, temperature=0.5, stop=("x",), seed=7)
    assert server.requests[0].path == "/v1/completions"
    assert server.requests[0].body == {
        "model": "m",
        "prompt": "p",
        "n": 2,
        "temperature": 0.5,
        "top_p": 1.0,
        "max_tokens": 256,
        "stop": ["x"],
        "seed": 7,
        "logprobs": 1,
    }


async def test_ollama_gets_the_prompt_raw_and_uncut_with_a_seed_for_each_sample():
    with ScriptedServer(lambda r: str(r.body["options"]["seed"]), flavour="ollama") as server:
        assert [c.text for c in await generate(server, count=3, seed=10)] == ["10", "11", "12"]
    body = server.requests[0].body
    assert server.requests[0].path == "/api/generate"
    assert (body["raw"], body["stream"], body["truncate"]) == (True, False, False)


async def test_sglang_gets_no_seed_that_its_samples_would_share():
    with ScriptedServer(lambda _: "a", flavour="sglang") as server:
        await generate(server, count=2, seed=1)
        await generate(server, count=1, seed=1)
    assert [request.body.get("seed") for request in server.requests] == [None, 1]


async def test_greedy_decoding_asks_for_one():
    with ScriptedServer(lambda _: "a", flavour="vllm") as server:
        assert len(await generate(server, count=3, temperature=0)) == 3
    assert [request.count for request in server.requests] == [1]


async def test_vllm_searches_a_beam_and_stop_strings_still_hold():
    with ScriptedServer(lambda _: ["a;x", "b"], flavour="vllm") as server:
        found = await generate(server, count=2, temperature=0, beam=True, stop=(";",))
    assert [completion.text for completion in found] == ["a", "b"]
    assert server.requests[0].body["use_beam_search"] is True


@pytest.mark.parametrize("flavour", [name for name in FLAVOURS if name != "vllm"])
async def test_no_other_server_has_a_beam(flavour):
    with ScriptedServer(lambda _: "a", flavour=flavour) as server:
        async with opened(format="reprover") as models:
            with pytest.raises(InputError, match="has no beam search; pass --no-beam"):
                await models.policy(server.spec())


@pytest.mark.parametrize("flavour", ["vllm", "ollama"])
async def test_a_wrong_name_is_found_at_the_start(flavour):
    with ScriptedServer(lambda _: "a", flavour=flavour) as server:
        async with opened() as models:
            with pytest.raises(ModelUnavailable, match="typo"):
                await models.language_model(server.spec("typo"))


@pytest.mark.parametrize("refuses", [True, False])
async def test_a_server_without_n_is_asked_once_for_each(refuses):
    def script(request):
        if refuses and request.count > 1:
            return error(400, "Only one completion choice is allowed")
        return Raw(body={"choices": [{"text": str(request.body["seed"])}]})

    with ScriptedServer(script) as server:
        assert [c.text for c in await generate(server, count=3, seed=0)] == ["0", "1", "2"]


async def test_fields_that_a_server_refuses_are_left_out():
    complaints = {
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "logprobs": "logprobs are not available for this model",
        "temperature": "Unsupported value: 'temperature' does not support 0.5 with this model.",
    }

    def script(request):
        return next((error(400, complaints[f]) for f in complaints if f in request.body), "a")

    notes = []
    with ScriptedServer(script) as server:
        assert await generate(server, CHAT, notes, temperature=0.5) == [Completion("a", None, 1)]
    assert server.requests[-1].body["max_completion_tokens"] == 256
    assert [note.split("`")[1] for note in notes] == ["logprobs", "temperature"]


async def test_a_rejection_stops_the_run_unless_others_were_taken():
    def script(request):
        return error(400, "temperature must be at most 2") if request.prompt == "bad" else "a"

    with ScriptedServer(script) as server:
        async with opened() as models:
            model = await models.language_model(server.spec())
            with pytest.raises(ModelUnavailable, match="at most 2"):
                await model.generate("bad", Sampling(), Usage())
            await model.generate("good", Sampling(), Usage())
            with pytest.raises(ModelFailure, match="at most 2"):
                await model.generate("bad", Sampling(), Usage())


@pytest.mark.parametrize(
    ("flavour", "status", "complaint"),
    [
        ("openai", 400, "This model's maximum context length is 9 tokens. You requested 8 output"),
        ("openai", 413, "Request Entity Too Large"),
        (
            "sglang",
            400,
            "The input (9 tokens) is longer than the model's context length (8 tokens)",
        ),
        ("llama.cpp", 400, "request (601 tokens) exceeds the available context size (256 tokens)"),
        ("ollama", 500, "the input length exceeds the context length"),
    ],
)
async def test_an_over_long_prompt(flavour, status, complaint):
    with ScriptedServer(lambda _: error(status, complaint), flavour=flavour) as server:
        with pytest.raises(PromptTooLong):
            await generate(server)
        assert len(server.requests) == 1


@pytest.mark.parametrize(("length", "least"), [(100, 3500), (3900, 98)])
async def test_a_prompt_that_fits_gets_the_room_that_is_left(length, least):
    def script(request):
        asked = request.body["max_tokens"]
        if len(request.prompt) + asked <= 4096:
            return str(asked)
        return error(
            400,
            f"This model's maximum context length is 4096 tokens. However, you requested {asked} "
            f"output tokens and your prompt contains at least {4097 - asked} input tokens",
        )

    with ScriptedServer(script, flavour="vllm") as server:
        [completion] = await generate(server, "x" * length, max_tokens=8192)
    assert int(completion.text) >= least


@pytest.mark.parametrize(
    "logprobs", [None, {}, {"token_logprobs": [None]}, {"token_logprobs": [float("-inf")]}, 3]
)
async def test_unusable_logprobs_count_as_missing(logprobs):
    body = {"choices": [{"text": "a\ud800", "logprobs": logprobs}]}
    with ScriptedServer(lambda _: Raw(body=body)) as server:
        assert await generate(server) == [Completion("a?", None, 0)]


@pytest.mark.parametrize(
    ("options", "settings", "most"),
    [({}, {"requests": 3}, 3), ({"flavour": "llama.cpp", "slots": 4}, {}, 2)],
)
async def test_requests_in_flight_are_bounded_and_reach_the_bound(options, settings, most):
    together = threading.Barrier(most, timeout=60)
    with ScriptedServer(lambda _: str(together.wait()), delay=0.02, **options) as server:
        async with opened(**settings) as models:
            both = [await models.language_model(server.spec(name)) for name in ("m", "k")]
            await asyncio.gather(*(m.generate("p", Sampling(2), Usage()) for m in both * 3))
    assert server.most_at_once == most
