"""Prompts, initial data and recipes."""

from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from tacwright.core.errors import InputError
from tacwright.core.models import Completion
from tacwright.core.problem import Problem
from tacwright.extraction.records import ExtractedTheorem
from tacwright.learning.recipe_file import read_recipe
from tacwright.models.conjectures import TRIVIAL_LEMMA, conjecture_format
from tacwright.models.formats import PROOF_FORMATS, namespace_after
from tacwright.selfplay.initial import triples
from tacwright.selfplay.lean import closed
from tacwright.selfplay.recipe import SelfPlayRecipe

RECIPES = Path(__file__).parents[2] / "recipes"
OPEN = "Complete the following Lean 4 code:\n\n```lean4\n"
SEED = Problem(
    "Nat.s",
    "namespace Nat\ntheorem earlier : True := trivial\n",
    "/-- Doc. -/\n@[simp] protected theorem s (n : Nat) :\n    n + 0 = n := by",
)


def reply(text, truncated=False):
    return Completion(text, None, 1, truncated)


def test_stps_conjecturer_gets_its_own_strings():
    format, seed = conjecture_format("stp"), replace(SEED, statement="theorem s : 1 = 1 := by")
    body = "<lemma>\ntheorem true: True\n<easy theorem>\ntheorem s : 1 = 1 := by\n  rfl\n"
    assert format.prompt(seed, "rfl", TRIVIAL_LEMMA) == f"{OPEN}{body}<hard theorem>\n theorem"
    assert format.example(seed, "rfl", TRIVIAL_LEMMA, "theorem t : 2 = 2 := by") == (
        f"{OPEN}import Mathlib\nimport Aesop\nset_option maxHeartbeats 0\n"
        f"open BigOperators Real Nat Topology Rat\n\n{body}<hard theorem>",
        "\ntheorem t : 2 = 2 := by\n</hard theorem>",
    )
    assert format.read(reply(" t : 2 = 2 := by\n  rfl\n")) == "theorem t : 2 = 2 := by"
    assert format.read(reply(" t : 2 = 2\n</hard theorem> more")) == "theorem t : 2 = 2 := by"
    assert format.read(reply(" t : 2 = 2", truncated=True)) == format.read(reply("")) == ""


def test_the_compact_formats_show_no_header_and_no_name():
    prover, format = PROOF_FORMATS["compact"], conjecture_format("compact")
    assert prover.prompt(SEED) == "Nat\n(n : Nat) : n + 0 = n := by"
    text = "induction n with\n| zero => rfl\n| succ n ih =>\n  simp"
    assert prover.read(SEED, reply(prover.target(SEED, text))) == text
    prompt, target = format.example(SEED, "rfl", "theorem a.b : P", "theorem t :\n  2 = 2 := by")
    assert prompt == "<lemma>\na.b : P\n<easy>\nNat\n(n : Nat) : n + 0 = n := by\nrfl\n<hard>\n"
    assert format.read(reply(target)) == "theorem variant : 2 = 2 := by"


def test_the_namespace_is_that_of_the_scopes_still_open():
    header = "public section\nnamespace A.B\nsection x\nend x\nend B\nmutual\nend\nnamespace C\n"
    assert namespace_after(header + "ending\n") == "A.C"


def theorem(name, lemmas="", file="f", statement="", goal="", context=""):
    return ExtractedTheorem(
        name,
        "",
        file,
        0,
        0,
        "train",
        statement,
        "",
        goal,
        "",
        context=context,
        lemmas=tuple(lemmas),
    )


def test_a_triples_seed_is_the_nearest_earlier_user_of_its_lemma():
    rows = [theorem("a", "xy"), theorem("b", "x"), theorem("c", "xyz"), theorem("d", "x", "g")]

    def found(is_usable=lambda *_: True, most=9, trivial=0.0):
        made = triples(rows, is_usable, most, trivial, Random(0))
        return sorted(f"{t.seed.name}{t.target.name}{t.lemma}" for t in made)

    assert found() == ["abx", "acy", "bcx"]
    assert found(lambda name, _: name != "x") == ["acy"]
    assert len(found(most=1)) == 2
    assert found(most=0, trivial=1.0) == ["ab", "bc"]


@pytest.mark.parametrize(
    ("signature", "hypotheses", "context", "added"),
    [
        ("(l : List α) : l = l", "α : Type u_1\nl : List α", "", "{α : Type u_1} "),
        (": l ++ [] = l", "α✝ : Type u\nl : List α✝", "", "{α : Type u} {l : List α} "),
        ("(l : List α) : l = l", "α : Type u\nl : List α", "variable {α : Type u}", ""),
        ("[BEq α] (a) : a == a", "α : Type u\ninst✝ : BEq α\na : α", "", "{α : Type u} "),
        ("(_ : n < 1) : n = 0", "n : Nat\nx✝ : n < 1", "", "{n : Nat} "),
        ("(a : α) : a == a", "α : Type u\ninst✝ : BEq α\na : α", "variable [BEq α]", ""),
        (": f = f", "α✝¹ α✝ : Type\nf : α✝¹ → α✝", "", "{α₁ : Type} {α : Type} {f : α₁ → α} "),
        ("a {b} : a + b = 0", "a b : Nat", "", ""),
    ],
)
def test_the_conjecturer_learns_to_bind_every_name(signature, hypotheses, context, added):
    statement, goal = f"theorem t {signature} := by", f"{hypotheses}\n⊢ P"
    assert (
        closed(theorem("t", statement=statement, goal=goal, context=context)) == added + signature
    )


@pytest.mark.parametrize("folder", ["", "cpu", "quick"])
def test_each_recipe_reaches_the_baselines(folder):
    path = RECIPES / folder / "stp.toml"
    assert read_recipe(path, SelfPlayRecipe).conjecture.reweight
    plain = read_recipe(path, SelfPlayRecipe, ["conjecture=", "train=", "search.retry=1"])
    assert (plain.conjecture, plain.train, plain.search.retry) == (None, None, 1)


@pytest.mark.parametrize("folder", ["", "quick"])
def test_the_joint_recipe_has_a_part_of_each_paper(folder):
    path = RECIPES / folder / "stp-search.toml"
    recipe = read_recipe(path, SelfPlayRecipe)
    assert (recipe.role, recipe.search.strategy) == ("policy", "hybrid")
    assert recipe.critic and recipe.conjecture
    with pytest.raises(InputError, match="top and bootstrap"):
        read_recipe(path, SelfPlayRecipe, ["critic.top=0.5"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("format=kimina", "format: 'kimina' is none of stp"),
        ("format=bfs-prover", "samples is for whole proofs"),
        ("search.samples=3", "no pass rate is above 0 and at most"),
        ("conjecture.low=0.25", "`low` must be below `high`"),
        ("conjecture.focus.ids=(", "not a regular expression"),
        ("search.strategy=critic", "needs a .critic. table"),
        ("critic.train.epochs=1", "it guides a tactic search, and stp has none"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        read_recipe(RECIPES / "stp.toml", SelfPlayRecipe, [change])
