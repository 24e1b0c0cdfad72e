"""Tokens a second of the three trainers, of sampling and of scoring, on this machine's device.

The models are Llamas with random weights, so every sample runs to its limit. The states are made
up, with the spread of lengths of a library's. Training counts the tokens of prompts and targets,
without padding, over the steps alone; sampling counts those that are written. For tokens per
CPU-second, set OMP_NUM_THREADS=1: `per_cpu_second` then includes loading, tokenising and saving.
"""

import argparse
import asyncio
import itertools
import json
import shutil
import tempfile
import time
from contextlib import aclosing
from pathlib import Path
from random import Random

import torch
from transformers import AutoModelForCausalLM

from tacwright.core.models import Sampling
from tacwright.core.usage import Usage
from tacwright.datasets.tables import write_rows
from tacwright.learning.examples import Comparison, Preference, TacticExample
from tacwright.learning.settings import Scratch, Training
from tacwright.learning.training import train
from tacwright.learning.training.scratch import new_config, new_tokenizer
from tacwright.models.local import load_model, load_scorer
from tacwright.models.local.device import choose_device

MODELS = {
    "tiny": (Scratch(), {"vocab_size": 4096}),
    "1b": (
        Scratch(hidden=2048, layers=16, heads=32, kv_heads=8, context=2048),
        {"vocab_size": 128_256, "intermediate_size": 8192},
    ),
}
TRAINERS = {
    "policy": ("policy", {}),
    "lora": ("policy", {"lora": 16}),
    "checkpointing": ("policy", {"gradient_checkpointing": True}),
    "dpo": ("dpo", {}),
    "critic": ("critic", {}),
}
WORKS = (*TRAINERS, "sampling", "scoring")
WORDS = ("add", "mul", "comm", "assoc", "length", "append", "map", "le", "succ", "zero", "cons")


def term(random: Random, depth: int) -> str:
    if not depth:
        return random.choice(["a", "b", "n", "xs.length", "f a", "0", "1"])
    sides = (term(random, random.randrange(depth)) for _ in range(2))
    return "(" + random.choice([" + ", " * ", " - ", " % "]).join(sides) + ")"


def state(random: Random) -> str:
    count = min(round(random.lognormvariate(1.1, 0.7)), 14)
    facts = [f"h{n} : {term(random, 3)} ≤ {term(random, 2)}" for n in range(count)]
    return "\n".join(["a b n : Nat", *facts, f"⊢ {term(random, 4)} = {term(random, 3)}"])


def tactic(random: Random) -> str:
    names = ("Nat." + "_".join(random.sample(WORDS, 2)) for _ in range(random.randint(1, 4)))
    return f"simp only [{', '.join(names)}]"


def make_model(folder: Path, name: str, examples: list[TacticExample]) -> None:
    shape, changes = MODELS[name]
    tokenizer = new_tokenizer((text for e in examples for text in (e.state, e.tactic)), shape)
    config = new_config(shape, tokenizer)
    config.update(changes)
    device = choose_device()
    with torch.device(device.kind):
        AutoModelForCausalLM.from_config(config, dtype=device.dtype).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


async def training(folder: Path, work: str, batch: int, epochs: float = 1) -> dict[str, object]:
    kind, changes = TRAINERS[work]
    format = "plain" if kind == "critic" else "bfs-prover"
    settings = Training(batch=batch, rate=1e-4, epochs=epochs, **changes)
    data, out, began = folder / f"{kind}.parquet", folder / work, time.process_time()
    trained = await train(
        kind, data, str(folder / "base"), out, format, settings, notify=lambda _: None
    )
    spent = time.process_time() - began
    if kind != "critic":
        shutil.rmtree(out)
    return {
        "weights": trained.parameters,
        "tokens": trained.tokens,
        "per_second": round(trained.tokens / trained.seconds),
        "per_cpu_second": round(trained.tokens / spent),
    }


async def asking(folder: Path, work: str, states: list[str]) -> dict[str, object]:
    """All the states at once, as from that many searches."""
    samples, sampling = work == "sampling", Sampling(count=16, max_tokens=16, seed=0)
    load, name = (load_model, "base") if samples else (load_scorer, "critic")
    async with aclosing(await load(str(folder / name), lambda _: None)) as model:

        def ask(text: str, usage: Usage) -> object:
            if samples:
                return model.generate(f"{text}:::", sampling, usage)
            return model.score(text, usage)

        await ask(states[0], Usage())
        usage, began, cpu = Usage(), time.perf_counter(), time.process_time()
        await asyncio.gather(*(ask(text, usage) for text in states))
        seconds, spent = time.perf_counter() - began, time.process_time() - cpu
    tokens = usage.completion_tokens if samples else usage.prompt_tokens
    return {
        "states": len(states),
        "tokens": tokens,
        "per_second": round(tokens / seconds),
        "per_cpu_second": round(tokens / spent),
    }


async def measure(folder: Path, options: argparse.Namespace) -> None:
    random = Random(0)
    examples = [TacticExample(str(n), state(random), tactic(random)) for n in range(options.size)]
    # These pairs share no row, so that every token that is counted is computed.
    half = list(zip(examples[::2], examples[1::2], strict=False))
    preferences = [Preference(a.theorem, a.state, a.tactic, b.tactic) for a, b in half]
    comparisons = [Comparison(a.theorem, a.state, b.state) for a, b in half]
    write_rows(folder / "policy.parquet", TacticExample, examples)
    write_rows(folder / "dpo.parquet", Preference, preferences)
    write_rows(folder / "critic.parquet", Comparison, comparisons)
    make_model(folder / "base", options.model, examples)
    await training(folder, "policy", options.batch, 1e-6)  # Imports, and the device's start.
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu"
    for work in options.works:
        if work in TRAINERS:
            figures = await training(folder, work, options.batch)
        else:
            if work == "scoring" and not (folder / "critic").exists():
                await training(folder, "critic", options.batch, 1e-6)
            count = options.states * (1 if work == "sampling" else 16)
            states = [e.state for e in itertools.islice(itertools.cycle(examples), count)]
            figures = await asking(folder, work, states)
        line = {"device": device, "model": options.model, "work": work, **figures}
        print(json.dumps(line), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, default="tiny")
    parser.add_argument("--works", nargs="+", choices=WORKS, default=WORKS)
    parser.add_argument("--size", type=int, default=1024, help="examples")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--states", type=int, default=32, help="that 16 tactics are drawn for")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), parser.parse_args()))


if __name__ == "__main__":
    main()
