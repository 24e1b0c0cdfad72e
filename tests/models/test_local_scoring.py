"""A scalar head gives a prompt the same score in any batch."""

import asyncio

import pytest
import torch
from support.tiny_models import END, Spy, Tiny

from tacwright.core.errors import ModelFailure, PromptTooLong
from tacwright.core.models import Message
from tacwright.core.usage import Usage
from tacwright.models.local.device import Device, Limits

PROMPTS = ["h", "⊢ abc def gh", "ab<pad>", "abc</s>", "é" * 30, "b\nc<s>"]


async def scores(tiny, spy, prompts=PROMPTS, usage=None):
    """All of them wait while the model is held up by another."""
    async with tiny.loaded() as scorer:
        spy.hold()
        other = asyncio.create_task(scorer.score("a", Usage()))
        assert await asyncio.to_thread(spy.entered.wait, 120)
        tasks = [asyncio.create_task(scorer.score(each, usage or Usage())) for each in prompts]
        await asyncio.sleep(0)
        spy.let_go()
        return (await asyncio.gather(other, *tasks, return_exceptions=True))[1:]


def expected(tiny, prompts=PROMPTS):
    return pytest.approx([tiny.score(tiny.tokenizer.encode(each)) for each in prompts], abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "pad"), [("llama", 0), ("llama", None), ("llama", END), ("gpt2", None), ("bert", 0)]
)
async def test_padding_changes_no_score(tmp_path, monkeypatch, kind, pad):
    tiny, usage = Tiny(tmp_path, kind, scorer=True, pad_token_id=pad), Usage()
    spy = Spy(monkeypatch, tiny)
    assert await scores(tiny, spy, usage=usage) == expected(tiny)
    assert spy.shapes[1:] == [(len(PROMPTS), 31)]
    tokens = sum(len(tiny.tokenizer.encode(prompt)) for prompt in PROMPTS)
    assert (usage.requests, usage.prompt_tokens) == (len(PROMPTS), tokens)


async def test_a_chat_is_scored_as_it_stands(tmp_path):
    tiny = Tiny(tmp_path, scorer=True)
    async with tiny.loaded() as scorer:
        score = await scorer.score((Message("user", "cd"), Message("assistant", "ef")), Usage())
    assert score == pytest.approx(tiny.score(tiny.tokens("<s>b cd<turn>a ef<turn>")), abs=1e-4)


async def test_batches_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(Device, "limits", lambda _: Limits(3, 0, 32))
    tiny = Tiny(tmp_path, scorer=True)
    spy = Spy(monkeypatch, tiny)
    assert await scores(tiny, spy) == expected(tiny)
    assert max(rows for rows, _ in spy.shapes) == 3
    assert max(rows * width for rows, width in spy.shapes) <= 32


async def test_what_does_not_fit_fails_alone(tmp_path, monkeypatch):
    def spoil(tokens):
        if tokens.numel() > 40:
            raise torch.OutOfMemoryError

    tiny = Tiny(tmp_path, scorer=True)
    spy = Spy(monkeypatch, tiny)
    spy.after = spoil
    *fitting, huge, too_long = await scores(tiny, spy, [*PROMPTS, "a" * 50, "a" * 256])
    assert fitting == expected(tiny)
    assert (type(huge), type(too_long)) == (ModelFailure, PromptTooLong)


async def test_a_score_is_a_number(tmp_path):
    tiny = Tiny(tmp_path, scorer=True)
    tiny.model.score.weight.data[0, 0] = torch.nan
    tiny.save()
    async with tiny.loaded() as scorer:
        with pytest.raises(ModelFailure, match="not a number"):
            await scorer.score("a", Usage())
