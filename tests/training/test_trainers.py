"""Real steps on tiny models, against plain passes of transformers with no padding."""

import json
from contextlib import aclosing
from dataclasses import replace
from math import log

import numpy as np
import pytest
import torch
from support.tiny_models import END, Tiny, byte_tokenizer, sentencepiece_tokenizer
from support.training import COMPARISONS, PREFERENCES, STEPS, distance, logged, trained, weights
from transformers import AutoTokenizer

from tacwright.core.errors import InputError, ModelUnavailable
from tacwright.core.models import Sampling
from tacwright.core.usage import Usage
from tacwright.learning.examples import TacticExample, TextExample
from tacwright.learning.settings import Scratch
from tacwright.learning.training import (
    NothingToLearn,
    embed,
    processes,
    state_values,
    tactic_losses,
)
from tacwright.models.format_choice import recorded_format
from tacwright.models.formats import TACTIC_FORMATS
from tacwright.models.local import load_model
from tacwright.models.local.text import Codec

SMALL = Scratch(vocabulary=400, hidden=32, layers=2, heads=2, context=256)
LONG = TacticExample("long", "⊢ " + "x" * 1100, "simp")


def target(tiny, tactic):
    return [*tiny.tokens(tactic), END]


async def replies(folder, format, examples):
    """What a search would get."""
    format, sampling = TACTIC_FORMATS[format], Sampling(temperature=0.0, max_tokens=40)
    async with aclosing(await load_model(str(folder), lambda _: None)) as model:
        prompts = [format.prompt([step.state], step.theorem, step.before) for step in examples]
        return [format.read(*await model.generate(p, sampling, Usage())) for p in prompts]


@pytest.mark.parametrize("micro_batch", [1, None])
async def test_a_step_divides_weighted_target_tokens_by_their_weights(tiny, tmp_path, micro_batch):
    total, count = 0, 0
    for step in STEPS:
        reply = target(tiny, step.tactic)
        logps = tiny.logps(f"{step.state}:::", reply)[range(len(reply)), reply]
        total, count = total - step.weight * logps.sum(), count + step.weight * len(reply)
    gradients = torch.autograd.grad(total / count, list(tiny.model.parameters()))
    length = torch.cat([gradient.flatten() for gradient in gradients]).norm().item()

    out = tmp_path / "out"
    done = await trained(out, STEPS, tiny.folder, micro_batch=micro_batch)
    assert done.loss == pytest.approx((total / count).item(), rel=1e-5)
    assert logged(out, "train/gradient") == pytest.approx([length], rel=1e-4)
    assert done.tokens == sum(len(f"{step.state}:::{step.tactic}".encode()) + 2 for step in STEPS)
    assert distance(out, tiny.folder) == pytest.approx(1e-3, rel=1e-2)  # Adam's first step.


@pytest.mark.parametrize("format", ["bfs-prover", "internlm-step", "chat"])
async def test_a_policy_from_scratch_gives_a_search_what_it_was_taught(tmp_path, format):
    out = tmp_path / "out"
    done = await trained(out, STEPS[:3], SMALL, format=format, epochs=90, rate=1e-2, warmup=5)
    assert (done.examples, done.steps, recorded_format(out)) == (3, 90, format)
    assert await replies(out, format, STEPS[:3]) == [step.tactic for step in STEPS[:3]]
    assert "lm_head.weight" not in weights(out)


async def test_the_new_tokenizer_suits_lean(tmp_path):
    step = TacticExample("t", "xs : List α\nh✝ : p xs\n⊢ xs.length ≤ (f xs)", "simp [List.map_id]")
    await trained(tmp_path / "out", [step, step], SMALL)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "out")

    def pieces(text):
        return [tokenizer.decode([n]) for n in tokenizer.encode(text, add_special_tokens=False)]

    assert pieces(f"{step.state}:::{step.tactic}") == [
        *["xs", " : List α\n", "h✝", " : ", "p", " xs", "\n⊢ ", "xs", ".length", " ≤ (", "f"],
        *[" xs", ")", ":::", "simp", " [", "List.", "map_id", "]"],
    ]
    for tactic in ("(simp)", "· rfl", "\n  simp", "::"):
        assert pieces(f"⊢ x = []:::{tactic}") == pieces("⊢ x = []:::") + pieces(tactic)
    unseen = "  ∀ 𝔽 ,\t⟨x , ?_⟩ .symm \r\n"
    assert tokenizer.decode(tokenizer.encode(unseen), skip_special_tokens=True) == unseen


def test_a_reply_gains_no_space_from_sentencepiece():
    codec = Codec("model", sentencepiece_tokenizer(), "continue", 99)
    for text in ("a b", " a", "\n  a"):
        assert codec.decode(codec.encode_reply(text)) == text


async def test_raw_text_is_learnt_as_it_is(llama, tmp_path):
    text = TextExample("t", "theorem t : True := by", "\n  trivial\n```")
    done = await trained(tmp_path / "out", [text], llama.folder, format="stp")
    reply = target(llama, text.completion)
    assert done.loss == pytest.approx(-llama.logp(text.prompt, reply) / len(reply), rel=1e-5)
    assert recorded_format(tmp_path / "out") == "stp"


async def test_long_examples_are_counted_and_left_out(llama, tmp_path):
    fitting = len("⊢ True:::trivial".encode()) + 2
    examples, said = [STEPS[0], replace(STEPS[0], tactic="trivial!"), LONG], []
    out = tmp_path / "out"
    done = await trained(out, examples, llama.folder, max_length=fitting, notify=said.append)
    assert (done.examples, done.too_long, done.tokens) == (1, 2, fitting)
    assert f"Examples of over {fitting} tokens are left out: 2" in said
    for hopeless in ([LONG], [replace(STEPS[0], weight=0.0)]):
        with pytest.raises(NothingToLearn):
            await trained(tmp_path / "none", hopeless, llama.folder)
        assert not (tmp_path / "none").exists()


async def test_gradient_checkpointing_changes_nothing(llama, tmp_path):
    await trained(tmp_path / "a", STEPS, llama.folder, epochs=3, lora=2)
    await trained(tmp_path / "b", STEPS, llama.folder, epochs=3, lora=2, gradient_checkpointing=1)
    assert logged(tmp_path / "a", "train/gradient") == pytest.approx(
        logged(tmp_path / "b", "train/gradient"), rel=1e-3
    )


async def test_lora_ends_as_an_ordinary_model_with_changes_of_low_rank(tiny, tmp_path):
    out, even = tmp_path / "out", [replace(step, tactic="simp", weight=1.0) for step in STEPS]
    done = await trained(out, even, tiny.folder, epochs=8, rate=1e-2, lora=2, validation=even)
    assert done.validation_loss < logged(out, "train/loss")[0] - 1
    losses = await tactic_losses(str(out), "bfs-prover", even)
    assert np.mean(losses) == pytest.approx(done.validation_loss, rel=1e-4)
    before, after = weights(tiny.folder), weights(out)
    assert before.keys() == after.keys()
    changes = [after[name] - before[name] for name in before if (after[name] != before[name]).any()]
    assert {torch.linalg.matrix_rank(change, atol=1e-5).item() for change in changes} == {2}


@pytest.mark.parametrize("lora", [None, 2])
async def test_a_critic_learns_the_values_that_a_search_gets(tiny, tmp_path, lora):
    out, pairs = tmp_path / "out", COMPARISONS
    backwards = replace(pairs[0], better=pairs[0].worse, worse=pairs[0].better)
    settings = {"epochs": 12, "rate": 5e-3, "lora": lora, "validation": [*pairs, backwards]}
    done = await trained(out, pairs, tiny.folder, **settings)
    assert done.validation_accuracy == pytest.approx(4 / 5)
    better = np.array(await state_values(str(out), [p.better for p in settings["validation"]]))
    worse = np.array(await state_values(str(out), [p.worse for p in settings["validation"]]))
    assert np.logaddexp(0, worse - better).mean() == pytest.approx(done.validation_loss, rel=1e-3)
    assert await state_values(str(out), [LONG.state]) == [None]


async def test_a_critic_goes_on_from_an_earlier_one(tmp_path):
    first = await trained(tmp_path / "a", COMPARISONS, SMALL, epochs=3, validation=COMPARISONS)
    second = await trained(tmp_path / "b", COMPARISONS, str(tmp_path / "a"))
    assert second.loss == pytest.approx(first.validation_loss, rel=1e-5)
    with pytest.raises(ModelUnavailable, match="is it a critic"):
        await trained(tmp_path / "c", STEPS, str(tmp_path / "a"))


async def test_dpo_measures_against_the_base(tiny, tmp_path):
    out, pairs = tmp_path / "out", PREFERENCES
    done = await trained(out, pairs, tiny.folder, epochs=3, rate=1e-4, beta=0.5, validation=pairs)
    assert logged(out, "train/loss")[0] == pytest.approx(log(2), abs=1e-4)
    gains = []
    for tactics in ([pair.chosen for pair in pairs], [pair.rejected for pair in pairs]):
        steps = [TacticExample("", p.state, t) for p, t in zip(pairs, tactics, strict=True)]
        targets = [target(tiny, tactic) for tactic in tactics]
        losses = np.array(await tactic_losses(str(out), "bfs-prover", steps))
        before = [tiny.logp(f"{s.state}:::", t) for s, t in zip(steps, targets, strict=True)]
        gains.append(-losses * [len(t) for t in targets] - before)
    expected = np.logaddexp(0, -0.5 * (gains[0] - gains[1])).mean()
    assert done.validation_loss == pytest.approx(expected, abs=1e-4)
    assert done.validation_loss < log(2) - 0.05
    assert done.validation_accuracy == pytest.approx(1)


async def test_tactic_losses_are_means_over_targets(tiny):
    replies = [target(tiny, step.tactic) for step in STEPS]
    means = [-tiny.logp(f"{s.state}:::", r) / len(r) for s, r in zip(STEPS, replies, strict=True)]
    first, *others = await tactic_losses(tiny.folder, "bfs-prover", [LONG, *STEPS])
    assert (first, others) == (None, pytest.approx(means, rel=1e-5))


async def test_an_embedding_is_the_mean_of_the_last_layer(tiny):
    texts = [step.state for step in STEPS]
    vectors = await embed(tiny.folder, [*texts, "", "x" * 2000])
    assert (vectors.shape, vectors.dtype) == ((7, 32), np.float32)
    for text, vector in zip(texts, vectors, strict=False):
        states = tiny.model.base_model(torch.tensor([tiny.tokenizer.encode(text)]))[0]
        assert vector == pytest.approx(states[0].mean(0).tolist(), abs=1e-5)
    assert (vectors[5].any(), vectors[6].any()) == (False, True)


async def test_a_checkpoint_keeps_what_older_readers_need(tmp_path):
    rope = {"rope_type": "linear", "factor": 2.0, "rope_theta": 500.0}
    base = Tiny(tmp_path / "base", tokenizer=byte_tokenizer(), rope_parameters=rope)
    # As in many published models, which transformers refuses to write again.
    (tmp_path / "base/generation_config.json").write_text('{"temperature": 0.7, "eos_token_id": 3}')
    await trained(tmp_path / "out", STEPS, base.folder, rate=1e-12)
    config, tokenizer, generation = (
        json.loads((tmp_path / f"out/{name}config.json").read_text())
        for name in ("", "tokenizer_", "generation_")
    )
    assert (config["rope_theta"], config["rope_scaling"]["factor"]) == (500, 2)
    assert tokenizer["tokenizer_class"] == "PreTrainedTokenizerFast"
    assert generation["eos_token_id"] == 3
    before = await tactic_losses(base.folder, "bfs-prover", STEPS)
    assert await tactic_losses(str(tmp_path / "out"), "bfs-prover", STEPS) == pytest.approx(before)


@pytest.mark.parametrize("kind", ["t5", "bert"])
async def test_only_a_causal_model_is_trained(tmp_path, kind):
    with pytest.raises(ModelUnavailable, match="not a causal model"):
        await trained(tmp_path / "out", STEPS, Tiny(tmp_path / "base", kind).folder)


async def test_a_training_that_diverges_leaves_no_model(llama, tmp_path):
    with pytest.raises(InputError, match="not a number"):
        await trained(tmp_path / "out", STEPS, llama.folder, rate=1e30, epochs=5)
    assert not (tmp_path / "out/config.json").exists()


@pytest.mark.parametrize(
    ("chosen", "size", "threads"), [("", 999_999, 1), ("", 1_000_000, 8), ("3", 10, 3)]
)
def test_a_small_model_takes_one_thread_unless_told_otherwise(monkeypatch, chosen, size, threads):
    taken = []
    monkeypatch.setenv("OMP_NUM_THREADS", chosen)
    monkeypatch.setattr(processes, "usable_cores", lambda: 8)
    monkeypatch.setattr(torch, "set_num_threads", taken.append)
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)
    processes.use_cores(size)
    assert taken == [threads]
