"""Requests share batches, and none of them can tell."""

import asyncio
import os
import threading

import pytest
import torch
from support.tiny_models import Spy, Tiny

from tacwright.core.errors import ModelFailure, ModelUnavailable, PromptTooLong
from tacwright.core.models import Sampling
from tacwright.core.usage import Usage
from tacwright.models.local.device import Device, Limits
from tacwright.models.local.generation import Generator

REQUESTS = [
    ("abc", Sampling(5, 1.5, max_tokens=14, seed=1)),
    ("⊢ a longer prompt: abc def gh", Sampling(3, 1.0, 0.9, max_tokens=4, seed=2)),
    ("hg fe dc ba", Sampling(3, beam=True, max_tokens=7)),
    ("é", Sampling(2, 0.0, max_tokens=9)),
]
LONG = Sampling(2, 0.0, max_tokens=200)
TOKEN_BYTES = 2 * 2 * 16 * 4
"""In the tiny Llama's cache: layers, keys and values, their width, float32."""


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return Tiny(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """Its end token is one that it cannot write."""
    tiny = Tiny(tmp_path_factory.mktemp("endless"), eos_token_id=None)
    tiny.tokenizer.eos_token = None
    tiny.save()
    return tiny


def limit(monkeypatch, rows=64, tokens=10**6):
    monkeypatch.setattr(Device, "limits", lambda _: Limits(rows, tokens * TOKEN_BYTES, 2048))


def ask(model, prompt, sampling, usage=None):
    return asyncio.create_task(model.generate(prompt, sampling, usage or Usage()))


async def reaches(spy):
    assert await asyncio.to_thread(spy.entered.wait, 120)


async def alone(tiny, requests=REQUESTS):
    async with tiny.loaded() as model:
        return [await ask(model, *request) for request in requests]


async def together(model, spy, requests=REQUESTS):
    """The others arrive when the first has a head start."""
    spy.inputs.clear()
    spy.hold()
    tasks = [ask(model, *requests[0])]
    for _ in range(3):
        await reaches(spy)
        spy.allow_one()
    await reaches(spy)
    tasks += [ask(model, *request) for request in requests[1:]]
    await asyncio.sleep(0)
    spy.let_go()
    return await asyncio.gather(*tasks, return_exceptions=True)


def assert_same(answers, expected):
    for ours, theirs in zip(answers, expected, strict=True):
        assert [(c.text, c.tokens) for c in ours] == [(c.text, c.tokens) for c in theirs]
        assert [c.logp for c in ours] == pytest.approx([c.logp for c in theirs], abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "mixes"),
    [
        *[(kind, True) for kind in ("llama", "mistral", "gpt2", "t5")],
        *[(kind, False) for kind in ("lfm2", "bart")],
    ],
)
async def test_company_changes_no_answer(tmp_path, monkeypatch, kind, mixes):
    tiny = Tiny(tmp_path, kind)
    expected, spy = await alone(tiny), Spy(monkeypatch, tiny)
    async with tiny.loaded() as model:
        answers = await together(model, spy)
    assert_same(answers, expected)
    for (prompt, _), completions in zip(REQUESTS, answers, strict=True):
        for each in completions:
            assert each.logp == pytest.approx(tiny.logp(prompt, tiny.reply_tokens(each)), abs=1e-3)
    assert (max(rows for rows, _ in spy.shapes) > 5) == mixes
    prompts = [(1, len(tiny.tokenizer.encode(prompt))) for prompt, _ in REQUESTS]
    assert [shape for shape in spy.shapes if shape[1] > 1] == prompts


async def test_only_distinct_unfinished_samples_take_a_row(llama, monkeypatch):
    spy = Spy(monkeypatch, llama)
    async with llama.loaded() as model:
        spy.inputs.clear()
        completions = await ask(model, "abc", Sampling(24, 1.5, max_tokens=30, seed=3))
    replies = [llama.reply_tokens(completion) for completion in completions]
    steps = range(1, max(map(len, replies)))
    needed = [len({tuple(reply[:n]) for reply in replies if len(reply) > n}) for n in steps]
    assert [rows for rows, _ in spy.shapes[1:]] == needed
    assert needed[0] < max(needed) > needed[-1]


async def test_a_short_request_does_not_wait_for_a_long_one(endless, monkeypatch):
    spy = Spy(monkeypatch, endless)
    async with endless.loaded() as model:
        spy.hold()
        long = ask(model, "abc", LONG)
        await reaches(spy)
        short = ask(model, "de", Sampling(max_tokens=3))
        await asyncio.sleep(0)
        for _ in range(6):
            spy.allow_one()
            await reaches(spy)
        assert (await asyncio.wait_for(short, 60))[0].tokens == 3
        assert not long.done()
        spy.let_go()


async def test_a_wide_request_is_drawn_in_parts_from_one_prompt(llama, monkeypatch):
    wide = [("abc", Sampling(21, 1.5, max_tokens=10, seed=4))]
    expected, spy = await alone(llama, wide), Spy(monkeypatch, llama)
    limit(monkeypatch, rows=4)
    assert_same(await alone(llama, wide), expected)
    assert max(rows for rows, _ in spy.shapes) <= 4
    assert spy.shapes.count((1, 4)) == 1


async def test_a_batch_that_outgrows_its_memory_sheds_work(endless, monkeypatch):
    requests = [(prompt, Sampling(2, 2.0, max_tokens=130, seed=5)) for prompt in ("abc", "defg")]
    expected, spy, held = await alone(endless, requests), Spy(monkeypatch, endless), []
    limit(monkeypatch, tokens=300)
    step = Generator.step

    def measured(generator):
        step(generator)
        if generator._rows:
            held.append(generator._rows.cache.layers[0].keys.nbytes * 4 / TOKEN_BYTES)

    monkeypatch.setattr(Generator, "step", measured)
    async with endless.loaded() as model:
        assert_same(await together(model, spy, requests), expected)
    assert (4, 1) in spy.shapes
    assert 280 < max(held) <= 300
    assert [shape for shape in spy.shapes if shape[1] > 1] == [(1, 4), (1, 5)]


def out_of_memory_above(rows):
    def spoil(tokens):
        if len(tokens) > rows:
            torch.empty(1 << 60, dtype=torch.uint8)

    return spoil


async def test_running_out_of_memory_splits_the_batch(llama, monkeypatch):
    expected, spy = await alone(llama), Spy(monkeypatch, llama)
    spy.after = out_of_memory_above(3)
    async with llama.loaded() as model:
        assert_same(await together(model, spy), expected)
    assert max(rows for rows, _ in spy.shapes) > 3


async def test_a_request_that_cannot_fit_fails_alone(llama, monkeypatch):
    requests = [REQUESTS[0], ("abc", Sampling(8, beam=True, max_tokens=5)), REQUESTS[2]]
    expected, spy = await alone(llama, requests[::2]), Spy(monkeypatch, llama)
    spy.after = out_of_memory_above(5)
    async with llama.loaded() as model:
        answers = await together(model, spy, requests)
    assert_same(answers[::2], expected)
    assert isinstance(answers[1], ModelFailure)
    assert "out of memory" in str(answers[1])


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA"), IndexError("no such token")])
async def test_a_bad_prompt_fails_alone(llama, monkeypatch, error):
    def spoil(tokens):
        if tokens.shape[1] == 41:
            raise error

    expected, spy = await alone(llama), Spy(monkeypatch, llama)
    spy.after = spoil
    bad = [("a" * 40, Sampling(4)), ("a" * 300, Sampling())]
    async with llama.loaded() as model:
        *answers, failed, too_long = await together(model, spy, REQUESTS + bad)
    assert_same(answers, expected)
    assert (type(failed), type(too_long)) == (ModelFailure, PromptTooLong)


async def test_cancelled_requests_cost_nothing_more(endless, monkeypatch):
    limit(monkeypatch, rows=1)
    spy = Spy(monkeypatch, endless)
    async with endless.loaded() as model:
        spy.inputs.clear()
        spy.hold()
        running, queued = ask(model, "abc", LONG), ask(model, "defgh", LONG)
        await reaches(spy)
        spy.allow_one()
        await reaches(spy)
        running.cancel()
        queued.cancel()
        await asyncio.gather(running, queued, return_exceptions=True)
        spy.let_go()
        await ask(model, "a", Sampling(max_tokens=1))
    assert spy.shapes == [(1, 4), (1, 1), (1, 2)]


async def test_time_in_the_queue_is_waiting_and_time_in_the_batch_is_not(endless, monkeypatch):
    limit(monkeypatch, rows=1)
    spy, first, second = Spy(monkeypatch, endless), Usage(), Usage()
    async with endless.loaded() as model:
        spy.hold()
        brief = Sampling(max_tokens=2)
        tasks = [ask(model, "abc", brief, first), ask(model, "abc", brief, second)]
        await reaches(spy)
        await asyncio.sleep(0.01)
        before = first.waiting.seconds, first.asking.seconds, second.waiting.seconds
        await asyncio.sleep(0.01)
        after = first.waiting.seconds, first.asking.seconds, second.waiting.seconds
        spy.let_go()
        await asyncio.gather(*tasks)
    assert [then < now for then, now in zip(before, after, strict=True)] == [False, True, True]
    assert 0 < second.waiting.seconds < second.asking.seconds


async def test_closing_fails_what_is_left_and_ends_the_thread(endless, monkeypatch):
    spy = Spy(monkeypatch, endless)
    async with endless.loaded() as model:
        spy.hold()
        left = ask(model, "abc", LONG)
        await reaches(spy)
        closing = asyncio.create_task(model.aclose())
        with pytest.raises(ModelUnavailable, match="closed"):
            await left
        spy.let_go()
        await closing
    with pytest.raises(ModelUnavailable, match="closed"):
        await ask(model, "abc", LONG)
    assert not any(endless.folder in thread.name for thread in threading.enumerate())


async def test_a_fault_in_the_scheduler_hangs_nobody(llama, monkeypatch):
    monkeypatch.setattr(Generator, "step", lambda _: 1 / 0)
    async with llama.loaded() as model:
        for _ in range(2):
            with pytest.raises(ModelUnavailable, match="stopped working: ZeroDivisionError"):
                await ask(model, "abc", LONG)


async def test_torch_leaves_half_of_the_cores(llama, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    before, used, spy = torch.get_num_threads(), set(), Spy(monkeypatch, llama)
    spy.after = lambda _: used.add(torch.get_num_threads())
    await alone(llama, REQUESTS[:1])
    assert max(used) <= max(1, os.cpu_count() // 2)
    assert torch.get_num_threads() == before
