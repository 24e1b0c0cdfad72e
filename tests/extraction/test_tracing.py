"""What is made of each kind of proof in Sample.lean, on real Lean."""

from collections import Counter
from pathlib import Path

import pytest
from support.replay import replay

from tacwright.core.problem import Problem
from tacwright.extraction.reader import open_extraction
from tacwright.extraction.run import ExtractSettings, extract

SAMPLE = Path(__file__).with_name("Sample.lean")
TACTICS = {
    "double_zero": ["rfl"],
    "double_eq": [
        "induction n with\n| zero => ?_\n| succ n ih => ?_",
        *("rfl", "rw [double,\n  ih]", "omega"),
    ],
    "bullets": ["refine ⟨?_, ?_⟩", "exact hp", "constructor <;> assumption"],
    "semicolons": ["intro hp _", "first | rfl | exact hp"],
    "tags": ["cases h", "rename_i hq", "exact .inl hq", "rename_i hp", "right", "exact hp"],
    "inner": [
        *("have step : a ≤ b := ?_", "apply Nat.le_of_lt", "exact h"),
        *("suffices a < b + 2 from ?_", "omega", "omega"),
    ],
    "arms": [
        "match a with\n| none | some 0 => ?_\n| some (_ + 1) => ?_",
        *("simp", "simp", "cases b with\n| _ => ?_", "simp", "simp"),
    ],
    "branches": ["if h : n = 0 then ?_ else ?_", "exact .inl h", "right", "omega"],
    "chain": ["calc a + b + 0 = a + b := ?_\n  _ = b + a := ?_", "rfl", "rw [Nat.add_comm]"],
    "either": ["classical", "by_cases h : r", "left", "exact h", "right", "exact h"],
    "decided": ["classical", "refine ⟨inferInstance, ?_⟩", "trivial"],
    "scopes": [
        f"open List in set_option maxRecDepth 99 in {tactic}"
        for tactic in ("constructor", "exact append_nil xs", "trivial")
    ],
    "unfocused": ["constructor", "all_goals exact hp"],
    "needs_its_block": ["suffices _ = 2 by exact this", "rfl"],
    "term": ["exact Nat.add_comm\n        a b"],
    "hanging": ["exact fun hp =>\n  Or.inl hp"],
    "dotted": ["exact (Or.inr ·)"],
    "implicit": ["exact rfl"],
    "fields": ["exact { left := hp\n        right := hp }"],
    "equations": ["intro\n| true => ?_\n| false => ?_", "rfl", "simp"],
}


class Traced:
    def __init__(self, folder, counts, messages):
        extraction = open_extraction(folder)
        self.counts, self.messages = counts, messages
        self.theorems = {t.name.removeprefix("Sample."): t for t in extraction.theorems()}
        self.steps = {name: [] for name in self.theorems}
        for step in extraction.steps():
            self.steps[step.theorem.removeprefix("Sample.")].append(step)


@pytest.fixture(scope="module")
async def traced(tmp_path_factory):
    out, messages = tmp_path_factory.mktemp("sample"), []
    settings = ExtractSettings(jobs=1, validation=0, test=0)
    return Traced(out, await extract([str(SAMPLE)], out, settings, messages.append), messages)


def test_proofs_are_cut_into_the_steps_of_a_search(traced):
    assert {name: [step.tactic for step in traced.steps[name]] for name in TACTICS} == TACTICS


def test_a_theorem_has_its_place_statement_and_proof(traced):
    theorem = traced.theorems["double_eq"]
    assert (theorem.module, theorem.index, theorem.line) == ("Sample", 2, 13)
    assert theorem.statement == (
        "/-- A docstring. -/\n@[simp] theorem double_eq (n : Nat) : double n = 2 * n := by"
    )
    assert theorem.proof == (
        "induction n with\n| zero => rfl\n| succ n ih =>\n  rw [double,\n    ih]\n  omega"
    )
    assert theorem.goal == "n : Nat\n⊢ double n = 2 * n"
    assert theorem.context == "namespace Sample\nopen Nat\nvariable {p q : Prop}"


def test_steps_form_a_tree(traced):
    split, base, rewrite, last = steps = traced.steps["double_eq"]
    assert [step.parent for step in steps] == [-1, 0, 0, 2]
    assert split.next_state == f"{base.state}\n\n{rewrite.state}"
    assert base.next_state == last.next_state == "no goals"
    assert last.before == (split.tactic, rewrite.tactic)
    assert [step.parent for step in traced.steps["inner"]] == [-1, 0, 1, 0, 3, 3]


def test_a_goal_is_printed_again_once_its_metavariable_is_known(traced):
    assert traced.steps["witness"][-1].state == "case h\n⊢ 2 + 1 = 3"


def test_term_proofs_and_recursive_ones_are_marked(traced):
    theorems = traced.theorems
    assert theorems["term"].is_term and not theorems["bullets"].is_term
    assert {name for name, t in theorems.items() if not t.replays} == {"recursive", "with_helper"}
    assert [step.replays for step in traced.steps["recursive"]] == [True, True, False, False]
    assert [step.replays for step in traced.steps["with_helper"]] == [False]


def test_lemmas_are_seen_through_auxiliary_ones(traced):
    assert traced.theorems["term"].lemmas == ("Nat.add_comm",)
    lemmas = traced.theorems["through_simp"].lemmas
    assert {"Sample.double_eq", "Nat.le_add_right"} <= set(lemmas)
    everything = {lemma for theorem in traced.theorems.values() for lemma in theorem.lemmas}
    assert not [name for name in everything if "._" in name or name.endswith(".eq_2")]


def test_only_audited_theorems_are_kept(traced):
    assert not {"sorried", "on_sorry", "on_axiom", "wrong", "unchecked"} & set(traced.theorems)
    left_out = {"failed": 1, "unaudited": 4, "unsupported": 2, "duplicate": 0}
    assert traced.counts["left_out"] == left_out
    line = SAMPLE.read_text("utf-8").partition("theorem wrong")[0].count("\n") + 1
    assert f"{SAMPLE}:{line}:25: unsolved goals" in traced.messages
    assert traced.steps["last"]


def test_a_theorem_by_rfl_still_serves_dsimp(traced):
    assert "by_dsimp" in traced.theorems


async def test_a_search_gets_the_same_states_and_the_audit_takes_the_proofs(traced, pool, context):
    lines, total, misses = SAMPLE.read_text("utf-8").splitlines(keepends=True), Counter(), []
    for name in TACTICS:
        theorem = traced.theorems[name]
        problem = Problem(name, "".join(lines[: theorem.line - 1]), theorem.statement)
        counts, missed = await replay(pool, context, problem, theorem, traced.steps[name])
        total.update(counts)
        misses += missed
    assert not misses
    assert total["same_steps"] == sum(map(len, TACTICS.values()))
    assert total["valid_proofs"] == len(TACTICS)
