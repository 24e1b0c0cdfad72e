"""Replays model-written replies, each made from its prompt alone, with no sight of Lean.

They are from `benchmarks/prompts.py`, on theorems that the built-in prover leaves open.
"""

import json
import re
from pathlib import Path

import pytest
from support.stock import stock_complaints

from tacwright import prove_async

HERE = Path(__file__).parent


def definitions(exchange):
    shown = exchange["prompt"][-1]["content"].partition("Lemmas that exist")[0]
    return set(re.findall(r"^(?:def|inductive) \S+", shown, re.MULTILINE))


@pytest.mark.parametrize("name", sorted(folder.name for folder in HERE.glob("transcripts/*")))
async def test_a_models_reply_still_gives_a_proof(context, name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(HERE.parents[1] / "benchmarks")
    from prompts import candidates

    (tmp_path / "A.lean").write_text(
        next(t for n, t, _ in candidates("open") if n == name), "utf-8"
    )
    folders = {"replay": HERE / "transcripts" / name, "transcript": tmp_path / "again"}
    bounds = {"expansions": 1, "timeout": 6000, "search_timeout": 600, "jobs": 1, "width": 8}
    model = "relayed@http://127.0.0.1/v1"
    (result,) = await prove_async(tmp_path / "A.lean", model=model, **folders, **bounds)
    assert [(hole.outcome, hole.requests) for hole in result.holes] == [("proved", 1)]
    assert stock_complaints(context, result.edited) == []
    then, now = (json.loads(next(one.iterdir()).read_bytes()) for one in folders.values())
    assert set() < definitions(then) <= definitions(now)
