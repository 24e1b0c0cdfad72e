"""Plans are found in what chat models and people really write."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tacwright.core.errors import InputError
from tacwright.planning.given import GivenPlans
from tacwright.planning.parse import read_steps
from tacwright.planning.steps import Claim, Move, continuation

A, B = "have a : x ≤ y", "have b : y < z"


def texts(reply, **options):
    return [step.text for step in read_steps(reply, **options)]


@pytest.mark.parametrize(
    "reply",
    [
        f"{A}\n{B}",
        f"{A}\r\n{B}\r\n",
        f"Sure! Here is the plan.\n\n```lean4\n{A}\n{B}\n```\nWe have it: done.",
        f"```lean\n{A}\n{B}",
        f"```{A}\n{B}```",
        f"~~~\n{A}\n\n\n{B}\n~~~",
        f"<think>\nhave wrong : 1 = 2\n```lean\nhave no : False\n```\n</think>\n{A}\n{B}",
        f"have wrong : 1 = 2, maybe?\n</think>\n{A}\n{B}",
        f"1. {A}\n   This follows from the first hypothesis.\n2. {B}.",
        f"- `{A}`, by monotonicity\n- then `{B}` finishes it",
        f"**Step 1:** {A}\n**Step 2:** {B}",
        f"**{A}**\n**{B}**",
        f"have a look at this:\n{A}\n{B}\nobtain the result by transitivity.\nintro to the rest",
        f"First:\n```lean\n{A}\n```\nThen:\n```lean\n{B}\n```",
        f"```\nhave a : x = y\nhave c : False\n```\nNo, rather:\n```\n{A}\n{B}\n```",
        f"```\n{A}\n{B}\n```\nThe key step is\n```\n{B}\n```",
        f"```lean\ntheorem t (x y z : Nat) : x < z := by\n  {A} := by sorry\n  {B} := sorry\n"
        "  omega\n```",
        f"```lean\n{A} := by\n  have c : x < y := by\n    simp\n  omega\n{B} := by\nintro q```",
        f"```lean\n-- have c : False\n{A} -- easy := rfl\n/- have d : False -/\n{B}\n```",
        "have a :\n    x ≤\n    y\nhave b : y\n< z",
        f"{A}; {B}",
        f"{A} := by sorry {B} := by sorry",
        f"{A},\n{B},",
        f"{A}\n    {B}",
        json.dumps([A, B]),
        f"```json\n{json.dumps({'t': {'plan': [A, B], 'progress': 0}})}\n```",
        json.dumps({"reasoning": "We have two steps.", "steps": [A, {"id": 2, "lean": B}]}),
        f"<answer>{A}\n{B}</answer>",
        f"<plan>\n{A}\n{B}\n</plan><|im_end|>",
        f"1. **{A}** (by monotonicity)\n2. **{B}**: trivial",
        f"We could `intro x` first, but need not.\n\n{A}\n{B}",
        f"An idea:\n```\nhave key : x = 5\n```\nNo. The final plan:\n```\n{A}\n{B}\n```",
        f"```\n{A}\nhave b : z < y\n```\nOops, that should be\n```\n{B}\n```",
        f"```\n{A}\n{B}\n```\nThe key step is\n```\nhave b : ...\n```",
        f"```lean\n{B} := by\n  {A} := by sorry\n  intro q\n  have c : q := sorry\n```",
        f"\x1b{A}\x00\n\ud800{B}",
    ],
)
def test_the_same_plan_in_many_wrappings(reply):
    assert texts(reply) == [A, B]


@pytest.mark.parametrize(
    "step",
    [
        "have key (n : Nat) {m : Nat} (h : 0 < n) : m ≤ m * n",
        "have h₁' : ∀ x ∈ s, ∃ y, (f (n := 2) x : Int) = y",
        "have h : let y := 3; y = 3",
        "have h :\n    let y := 3\n    y = 3",
        "have h : { p with x := 1 } = q",
        'have h : "a := b -- c".length = 11',
        "have h : x :: xs ≠ []",
        "have : x = x",
    ],
)
def test_a_statement_ends_at_its_own_proof(step):
    assert texts(f"{step} := by\n  sorry") == texts(step) == [step]


def test_attached_proofs_become_hints_and_other_tactics_are_dropped():
    reply = """```lean
intro n hn
have a : 0 < n := by
  cases n with
  | zero => contradiction
  | succ k => omega
have b : n ≠ 0 := Nat.ne_of_gt a
have c := hn 3
simp at c
obtain ⟨k, hk⟩ : ∃ k, n = k + 1 := by sorry
exact foo
```"""
    assert read_steps(reply) == [
        Move("intro n hn"),
        Claim("a", ": 0 < n", "cases n with\n| zero => contradiction\n| succ k => omega"),
        Claim("b", ": n ≠ 0", "exact Nat.ne_of_gt a"),
        Move("have c := hn 3"),
        Claim("", ": ∃ k, n = k + 1"),
        Move("obtain ⟨k, hk⟩ := this"),
    ]


def test_mathlibs_ways_of_taking_a_fact_apart():
    reply = "```\nrcases h 2 with ⟨k, hk⟩\nrcases g with a | b\nobtain c | c : p ∨ q := sorry\n```"
    assert texts(reply) == ["obtain ⟨k, hk⟩ := h 2", "have : p ∨ q"]


def test_steps_that_differ_only_in_where_a_space_falls_are_both_kept():
    steps = read_steps("have a : gcd 1 12 = 1\nhave b : gcd 11 2 = 1")
    assert continuation([], steps, "⊢ True") == steps


@pytest.mark.parametrize("reply", ["", "I have no idea.", "have", "have h :", f"<think>{A}", "{}"])
def test_a_reply_without_a_plan(reply):
    assert read_steps(reply) == []


def test_a_reply_that_was_cut_off_loses_only_an_unfinished_step():
    assert texts(f"```lean\n{A}\nhave b : y <", truncated=True) == [A]
    assert texts(f"```lean\n{A}\n{B}\n```\nBecause th", truncated=True) == [A, B]


@given(st.lists(st.sampled_from([*'():=`\n ⟨"-/,x', "have ", "obtain ", ":=", "```", " by"])))
def test_any_text_gives_steps_or_nothing(pieces):
    steps = continuation([], read_steps("".join(pieces)), "⊢ True")
    assert all(step.text.strip() for step in steps)
    names = [step.name for step in steps if isinstance(step, Claim)]
    assert all(names) and len(set(names)) == len(names)


PROPOSITIONS = st.recursive(
    st.sampled_from(["x ≤ y", "f (n := 1) = 2", "|x| < 1", 's = ":= by"', "p ⟨x, y⟩", "-x ∈ {y}"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{} ∧ {}", "({}) → {}", "∀ k, {} ∨ {}", "(let z := 1; {}) ↔ {}"]),
        inner,
        inner,
    ),
    max_leaves=4,
)
DRESSINGS = {
    "bare": "\n".join,
    "fenced": lambda lines: "\n".join(["Here is a plan.", "```lean4", *lines, "```", "Good luck!"]),
    "after thought": lambda lines: "\n".join(["<think>have no : False</think>", *lines]),
    "numbered": lambda lines: "\n".join(f"{n}. `{line}`" for n, line in enumerate(lines, 1)),
    "in a theorem": lambda lines: "\n  ".join(["```\ntheorem t : p := by", *lines]) + "\n```",
    "JSON": lambda lines: json.dumps({"plan": lines}),
    "CRLF": "\r\n".join,
    "CR": "\r".join,
}


@given(
    st.lists(PROPOSITIONS, min_size=1, max_size=4),
    st.sampled_from(["", " := by sorry", " := sorry", " := by omega", " -- have c : d"]),
    st.sampled_from(sorted(DRESSINGS)),
)
def test_a_plan_is_the_same_however_it_is_dressed(propositions, ending, dressing):
    claims = [f"have h{number} : {one}" for number, one in enumerate(propositions)]
    steps = read_steps(DRESSINGS[dressing]([claim + ending for claim in claims]))
    assert [step.text for step in steps] == claims
    assert {step.hint for step in steps} == {"omega" * ("omega" in ending)}


def test_names_never_hide_a_hypothesis_a_definition_or_each_other():
    reply = """```
have h : ∃ k, n = k
obtain ⟨k, hk⟩ := h
have h : 0 ≤ k := by simp [h]
have double : double n = n + n
have : n ≤ n
have again : n ≤ n
have fun : True := by simp [again]
```"""
    steps = continuation([], read_steps(reply), "n : Nat\nh : 0 < n\n⊢ double n ≠ 0")
    assert steps == [
        Claim("h₁", ": ∃ k, n = k"),
        Move("obtain ⟨k, hk⟩ := h₁"),
        Claim("h₂", ": 0 ≤ k", "simp [h₁]"),
        Claim("double₁", ": double n = n + n"),
        Claim("h₃", ": n ≤ n"),
        Claim("h₄", ": True", "simp [h₃]"),
    ]


def test_a_new_plan_may_repeat_the_steps_that_are_done():
    kept = read_steps(f"intro x\n{A}")
    new = read_steps(f"intro x\nhave first : x≤y\n{B} := by simp [first]")
    assert continuation(kept, new, "⊢ True") == [Claim("b", ": y < z", "simp [a]")]


def plans_in(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return GivenPlans.read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", json.dumps({"one": {"plan": [A], "progress": 1}, "N.two": {"plan": [B]}})),
        ("p.txt", f"theorem one\r{A}\rtheorem N.two\r{B}"),
        ("p.txt", "\ufeff" + json.dumps({"one": [A], "N.two": [B]})),
        (
            "p.lean",
            f"-- Plans\ntheorem one\n{A}\n\ntheorem N.two (y : Nat) :\n    y < 9 := by\n  {B}",
        ),
    ],
)
def test_a_file_of_plans_by_name(tmp_path, name, text):
    plans = plans_in(tmp_path, name, text)
    assert [step.text for step in plans.find(["Space.one"])] == [A]
    assert plans.find(["two", "other"]) == []
    assert plans.unused == ["N.two"]
    assert [step.text for step in plans.find(["x", "N.two"])] == [B]


def test_a_plan_without_a_name_is_for_any_problem(tmp_path):
    assert len(plans_in(tmp_path, "p.txt", f"{A}\n{B}").find(["anything"])) == 2


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("p.txt", "prove it by induction", "it holds no plan"),
        ("p.json", '{\n"t": ', r"p.json:2: not JSON"),
        ("p.json", "3", "not of the form"),
        pytest.param("p.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("p.json", '{"t": {"plan": [1]}}', "t: the plan is not a list of strings"),
        ("p.json", f'{{"t": ["{A}", "simp"]}}', "t: step 2 is not `have"),
        ("p.txt", f"theorem t\n{A}\ntheorem t\n{B}", "p.txt:3: a second plan for t"),
        ("p.txt", f"{A}\ntheorem t\n{B}", "before its first `theorem NAME`"),
    ],
)
def test_a_bad_file_of_plans(tmp_path, name, text, complaint):
    with pytest.raises(InputError, match=complaint):
        plans_in(tmp_path, name, text)
