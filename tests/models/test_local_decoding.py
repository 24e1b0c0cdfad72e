"""What a local model writes, against plain forward passes and transformers' own search."""

from collections import Counter
from contextlib import aclosing

import pytest
import torch
from support.tiny_models import (
    END,
    START,
    TURN,
    Spy,
    Tiny,
    byte_tokenizer,
    letter_tokenizer,
    sentencepiece_tokenizer,
)
from transformers import AutoModelForCausalLM, AutoTokenizer, ByT5Tokenizer

from tacwright.core.errors import ModelFailure, ModelUnavailable, PromptTooLong
from tacwright.core.models import Message, Sampling
from tacwright.core.usage import Usage
from tacwright.models.local import load_model
from tacwright.models.local.text import Codec

PROMPT = "⊢ abc def"


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return Tiny(tmp_path_factory.mktemp("llama"))


async def generate(tiny, prompt=PROMPT, usage=None, **sampling):
    async with tiny.loaded() as model:
        settings = Sampling(**{"seed": 1, "max_tokens": 12, **sampling})
        return await model.generate(prompt, settings, usage or Usage())


async def test_log_probabilities_are_those_before_temperature_and_top_p(llama):
    usage = Usage()
    completions = await generate(llama, usage=usage, count=32, temperature=1.7, top_p=0.9)
    assert len(completions) == 32
    assert {completion.truncated for completion in completions} == {True, False}
    for completion in completions:
        tokens = llama.reply_tokens(completion)
        assert completion.tokens == len(tokens) <= 12
        assert completion.tokens == 12 or not completion.truncated
        assert completion.logp == pytest.approx(llama.logp(PROMPT, tokens), abs=1e-3)
    assert (usage.requests, usage.prompt_tokens) == (1, 1 + len(PROMPT))
    assert usage.completion_tokens == sum(completion.tokens for completion in completions)


@pytest.mark.parametrize(("temperature", "top_p"), [(1.0, 1.0), (2.5, 1.0), (0.7, 0.8)])
async def test_samples_follow_the_distribution(llama, temperature, top_p):
    count = 3000
    drawn = await generate(llama, count=count, max_tokens=1, temperature=temperature, top_p=top_p)
    seen = Counter(llama.reply_tokens(completion)[0] for completion in drawn)
    chances = (llama.logps(PROMPT, [END])[0] / temperature).softmax(-1).tolist()
    kept = {}
    for token in sorted(range(len(chances)), key=lambda token: -chances[token]):
        if sum(kept.values()) < top_p:
            kept[token] = chances[token]
    assert seen.keys() <= kept.keys()
    for token, chance in kept.items():
        assert seen[token] / count == pytest.approx(chance / sum(kept.values()), abs=0.03)


async def test_temperature_zero_takes_the_likeliest_token_and_needs_one_row(llama, monkeypatch):
    spy = Spy(monkeypatch, llama)
    first, *others = await generate(llama, count=3, temperature=0)
    tokens = llama.reply_tokens(first)
    assert others == [first, first]
    assert llama.logps(PROMPT, tokens).argmax(-1).tolist() == tokens
    assert {rows for rows, _ in spy.shapes} == {1}


async def test_seeds(llama):
    once, again, other = [await generate(llama, count=8, seed=seed) for seed in (0, 0, 1)]
    assert once == again != other
    assert await generate(llama, count=8, seed=None) != await generate(llama, count=8, seed=None)


@pytest.mark.parametrize("stops", [("\n",), ("<turn>",), ("a", "ba", "ca", "é⊢", "hh")])
async def test_a_stop_string_is_cut_off_and_its_tokens_count(llama, stops):
    free = await generate(llama, count=32, temperature=2)
    stopped = await generate(llama, count=32, temperature=2, stop=stops)
    assert stopped != free
    for whole, cut in zip(free, stopped, strict=True):
        tokens = llama.reply_tokens(whole)
        texts = [llama.tokenizer.decode(tokens[:n]) for n in range(len(tokens) + 1)]
        ends = [n for n, text in enumerate(texts) if any(stop in text for stop in stops)]
        if not ends:
            assert cut.text == whole.text
            continue
        text = texts[ends[0]]
        assert cut.text == text[: min(text.index(stop) for stop in stops if stop in text)]
        assert (cut.tokens, cut.truncated) == (ends[0], False)
        assert cut.logp == pytest.approx(llama.logp(PROMPT, tokens[: ends[0]]), abs=1e-3)


@pytest.mark.parametrize("make", [byte_tokenizer, ByT5Tokenizer])
def test_a_stop_string_may_span_the_bytes_of_characters(make):
    tokenizer = make()
    codec = Codec("m", tokenizer, "continue", 99)
    tokens = tokenizer.encode("exact ⟨h .symm, ?_⟩⟩", add_special_tokens=False)
    assert codec.before_stop(tokens[:-1], ["⟩⟩"]) is None
    assert codec.before_stop(tokens, ["⟩⟩"]) == "exact ⟨h .symm, ?_"


def test_a_continuation_keeps_its_indentation():
    tokenizer = sentencepiece_tokenizer()
    tokens = tokenizer.convert_tokens_to_ids(list("▁▁ab"))
    assert tokenizer.decode(tokens) != "  ab"
    assert Codec("m", tokenizer, "continue", 99).decode(tokens) == "  ab"


async def test_every_end_token_of_the_generation_config_ends_a_reply(tmp_path):
    tiny = Tiny(tmp_path)
    assert any("<turn>" in each.text for each in await generate(tiny, count=32, temperature=2))
    tiny.model.generation_config.eos_token_id = [END, TURN]
    tiny.save()
    assert all("<turn>" not in each.text for each in await generate(tiny, count=32, temperature=2))


@pytest.mark.parametrize("kind", ["llama", "t5"])
@pytest.mark.parametrize("width", [2, 12])
async def test_beam_search_finds_what_transformers_finds(tmp_path, kind, width):
    tiny = Tiny(tmp_path, kind)
    prompt = torch.tensor([tiny.tokenizer.encode(PROMPT)])
    theirs = tiny.model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        num_beams=width,
        num_return_sequences=width,
        length_penalty=0.0,
        max_new_tokens=6,
        output_scores=True,
        return_dict_in_generate=True,
    )
    ours = await generate(tiny, count=width, beam=True, max_tokens=6, temperature=3)
    assert [each.logp for each in ours] == pytest.approx(theirs.sequences_scores.tolist(), abs=1e-3)
    replies = theirs.sequences[:, 1 if kind == "t5" else prompt.shape[1] :].tolist()
    for completion, reply in zip(ours, replies, strict=True):
        assert tiny.reply_tokens(completion) == reply[: completion.tokens]


async def test_beam_search_ends_when_no_beam_can_win(llama, monkeypatch):
    spy = Spy(monkeypatch, llama)
    beams = await generate(llama, count=4, beam=True, max_tokens=200, stop=tuple("abcd\n"))
    assert len(beams) == 4
    assert not any(beam.truncated or set(beam.text) & set("bc\n") for beam in beams)
    assert len(spy.shapes) < 30


async def test_a_byt5_model_is_run_as_reprover_is(tmp_path):
    tiny = Tiny(tmp_path, "t5", ByT5Tokenizer(), eos_token_id=1)
    reply = [*tiny.tokens("exact ⟨h⟩"), 1]
    tiny.teach([("⊢ p", "exact ⟨h⟩")])
    best, *others = await generate(tiny, "⊢ p", count=4, beam=True, max_tokens=20)
    assert (best.text, best.truncated, len(others)) == ("exact ⟨h⟩", False, 3)
    assert best.logp == pytest.approx(tiny.logp("⊢ p", reply), abs=1e-3)


@pytest.mark.parametrize(
    ("frame", "prompt", "given"),
    [
        ("<s> $A", "ab", "<s>ab"),
        ("<s> $A", "<s>ab<turn>", "<s>ab<turn>"),
        ("$A", "ab", "ab"),
        ("<s> $A </s>", "ab", "<s>ab"),
        ("<s> $A", (Message("user", "cd"),), "<s>b cd<turn>a "),
        ("<s> $A", (Message("user", "cd"), Message("assistant", "ef")), "<s>b cd<turn>a ef"),
    ],
)
async def test_special_tokens_of_a_prompt(tmp_path, monkeypatch, frame, prompt, given):
    tiny = Tiny(tmp_path, tokenizer=letter_tokenizer(frame))
    spy = Spy(monkeypatch, tiny)
    await generate(tiny, prompt, max_tokens=1)
    assert spy.inputs[-1].tolist() == [tiny.tokens(given)]


@pytest.mark.parametrize(
    ("template", "message"),
    [(None, "has no chat template"), ("{{ raise_exception('no system') }}", "refuses.*no system")],
)
async def test_a_chat_needs_a_template_that_takes_it(tmp_path, template, message):
    tiny = Tiny(tmp_path, tokenizer=letter_tokenizer(template=template))
    with pytest.raises(ModelUnavailable, match=message):
        await generate(tiny, (Message("system", "a"),))


async def test_the_context_bounds_prompt_and_reply(tmp_path):
    tiny = Tiny(tmp_path, "gpt2", n_positions=16)
    replies = await generate(tiny, "a" * 14, count=8)
    assert {reply.tokens for reply in replies} == {1}
    assert any(reply.truncated for reply in replies)
    with pytest.raises(PromptTooLong, match="16 tokens, and 15 fit"):
        await generate(tiny, "a" * 15)


async def test_an_empty_prompt(llama, tmp_path):
    (reply,) = await generate(llama, "")
    assert llama.tokenizer.encode("") == [START]
    assert reply.logp == pytest.approx(llama.logp("", llama.reply_tokens(reply)), abs=1e-3)
    with pytest.raises(ModelFailure, match="the prompt is empty"):
        await generate(Tiny(tmp_path, tokenizer=letter_tokenizer("$A")), "")


async def test_damaged_weights_give_a_failure_and_no_text(tmp_path):
    tiny = Tiny(tmp_path)
    tiny.model.lm_head.weight.data[5] = torch.nan
    tiny.save()
    with pytest.raises(ModelFailure, match="not a number"):
        await generate(tiny)


async def test_a_released_chat_model():
    name, question = "HuggingFaceTB/SmolLM2-135M-Instruct", "What is the capital of France?"
    chat = (Message("user", question),)
    async with aclosing(await load_model(name, print)) as model:
        (reply,) = await model.generate(chat, Sampling(temperature=0, max_tokens=12), Usage())
        beams = await model.generate("1, 2, 3,", Sampling(2, beam=True, max_tokens=2), Usage())
    assert (reply.text, reply.truncated) == ("The capital of France is Paris.", False)
    assert beams[0].text == " 4"
    tokenizer = AutoTokenizer.from_pretrained(name)
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True, return_dict=False
    )
    tokens = tokenizer.encode(reply.text + "<|im_end|>")
    plain = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    with torch.no_grad():
        logps = plain(torch.tensor([prompt + tokens[:-1]])).logits[0, -len(tokens) :]
    expected = logps.log_softmax(-1)[range(len(tokens)), tokens].sum().item()
    assert reply.logp == pytest.approx(expected, abs=1e-3)
