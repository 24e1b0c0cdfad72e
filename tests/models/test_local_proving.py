"""A model trained here proves a theorem on real Lean, and a critic steers the search."""

import json
from pathlib import Path

import pytest
from support.stock import stock_complaints
from support.tiny_models import Tiny, byte_tokenizer

import tacwright
from tacwright.core.outcomes import Outcome

THEOREM = "theorem pick (p q : Prop) (hq : q) : p ∨ q := by\n  sorry\n"
ROOT, LEFT, RIGHT = (f"p q : Prop\nhq : q\n⊢ {target}" for target in ("p ∨ q", "p", "q"))
STEPS = [(ROOT, "refine .inl ?_"), (ROOT, "refine .inr ?_"), (RIGHT, "exact hq")]
OPTIONS = {"width": 16, "temperature": 1.0, "max_tokens": 20, "timeout": 600, "jobs": 1}


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    """At the root it is torn between the two sides."""
    tiny = Tiny(tmp_path_factory.mktemp("policy"), tokenizer=byte_tokenizer())
    tiny.teach([(f"{goal}:::", tactic) for goal, tactic in STEPS])
    metadata = {"version": 1, "format": "bfs-prover"}
    Path(tiny.folder, "tacwright.json").write_text(json.dumps(metadata))
    return tiny.folder


@pytest.fixture
def path(tmp_path):
    (tmp_path / "Pick.lean").write_text(THEOREM, encoding="utf-8")
    return tmp_path / "Pick.lean"


def test_a_local_policy_fills_a_hole(context, policy, path):
    (result,) = tacwright.prove(path, policy=policy, **OPTIONS)
    (hole,) = result.holes
    assert (hole.outcome, hole.proof.split()) == (
        Outcome.PROVED,
        ["refine", ".inr", "?_", "exact", "hq"],
    )
    assert stock_complaints(context, result.edited) == []


@pytest.mark.parametrize(
    ("favoured", "other", "outcome"),
    [(RIGHT, LEFT, Outcome.PROVED), (LEFT, RIGHT, Outcome.EXHAUSTED)],
    ids=["right", "left"],
)
def test_a_local_critic_chooses_the_next_state(policy, path, tmp_path, favoured, other, outcome):
    critic = Tiny(tmp_path / "critic", tokenizer=byte_tokenizer(), scorer=True)
    encode = critic.tokenizer.encode
    if critic.score(encode(favoured)) < critic.score(encode(other)):
        critic.model.score.weight.data.neg_()
        critic.save()
    (result,) = tacwright.prove(
        path, policy=policy, critic=critic.folder, strategy="critic", expansions=2, **OPTIONS
    )
    assert [hole.outcome for hole in result.holes] == [outcome]
