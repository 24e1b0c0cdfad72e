"""Only a proof's tactics are taken from a reply, however the model lays it out."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tacwright.core.problem import Problem
from tacwright.models.replies import continued_proof, restated_proof, tactic_in_chat

T = "theorem t (n : Nat) : n + 0 = n"
PROBLEM = Problem("t", "def known : Nat := 1\n", f"{T} := by", "t")


def lean(code):
    return f"```lean4\n{code}\n```"


RESTATED = {
    "plain": (lean(f"{T} := by\n  intro h\n  omega"), "intro h\nomega"),
    "one line": (lean(f"{T} := by omega"), "omega"),
    "by below": (lean(f"{T} :=\n  by\n    simp\n    omega"), "simp\nomega"),
    "first on the line of by": (lean(f"{T} :=\n  by simp\n     omega"), "simp\nomega"),
    "by at the margin": (lean(f"{T} :=\nby\nsimp\nomega"), "simp\nomega"),
    "calc on the line of by": (lean(f"{T} := by calc\n  a = b := h"), "calc\n  a = b := h"),
    "nested by on the line of by": (
        lean(f"{T} := by have h : a := by\n    simp\n  omega"),
        "have h : a := by\n  simp\nomega",
    ),
    "nesting": (lean(f"{T} := by\n    cases n\n    · a\n      b"), "cases n\n· a\n  b"),
    "tabs and CRLF": (f"```lean\r\n{T} := by\r\n\tsimp\r\n\tomega\r\n```", "simp\nomega"),
    "indented fence": (f"1. So:\n   ```lean\n   {T} := by\n     omega\n   ```", "omega"),
    "fence on the last line": (f"```lean4\n{T} := by\n  omega```", "omega"),
    "fence after words": (f"Here it is ```lean4\n{T} := by\n  omega\n```", "omega"),
    "no language": (f"```\n{T} := by\n  omega\n```", "omega"),
    "no fence": (f"Here:\n\n{T} := by\n  omega\n\nThat closes it.", "omega"),
    "sketch first": (lean(f"{T} := by\n  sorry") + "\nNow:\n" + lean(f"{T} := by rfl"), "rfl"),
    "sketch, then tactics": (lean(f"{T} := by\n  sorry") + "\n" + lean("rfl"), "rfl"),
    "a remark after": (lean(f"{T} := by omega") + "\nIt uses\n" + lean("Nat.add_zero"), "omega"),
    "other languages": ("```python\nx\n```\n" + lean(f"{T} := by rfl") + "\n```\nok\n```", "rfl"),
    "reasoning": (f"<think>{lean(f'{T} := by simp')}</think>" + lean("omega"), "omega"),
    "reasoning opened by the template": (f"{lean('simp')}\n</think>\n{lean('rfl')}", "rfl"),
    "header and trailer": (
        lean(f"import Mathlib\nopen Nat\n/-- a := b -/\n@[simp] {T} := by\n  rfl\n\n#print t\nend"),
        "rfl",
    ),
    "altered statement": (lean("theorem t : True := by\n  trivial"), "trivial"),
    "renamed": (lean("example (n : Nat) : n = n := by\n  rfl"), "rfl"),
    "a later theorem": (lean(f"{T} := by\n  rfl\n\n/-- d -/\ntheorem u : a := by simp"), "rfl"),
    ":= in the statement": (
        lean("theorem t (h : f (n := 1) := by simp) : let x := 1; x = 1 := by\n  rfl"),
        "rfl",
    ),
    "brackets in literals": (lean("theorem t : f \"(\" = '(' := by rfl"), "rfl"),
    "commented-out theorem": (lean(f"{T} := by\n  rfl\n/- /- -/\n{T} := x -/"), "rfl"),
    "comments": (lean(f"{T} := by\n-- why\n  simp -- so\n  omega"), "-- why\nsimp -- so\nomega"),
    "open in": (lean(f"{T} := by\n  open Nat in simp\n  rfl"), "open Nat in simp\nrfl"),
    "term": (lean(f"{T} := Nat.add_zero n"), "exact Nat.add_zero n"),
    "long term": (lean(f"{T} :=\n  ⟨a,\n   by simp⟩"), "exact\n  ⟨a,\n   by simp⟩"),
    "arms": (
        lean("theorem t : ∀ n, p n\n  | 0 => rfl\n  | _ + 1 => by simp"),
        "exact fun\n  | 0 => rfl\n  | _ + 1 => by simp",
    ),
    "a match in the statement": (
        lean("theorem t : match n with\n  | 0 => a\n  | _ => b := by\n  simp"),
        "simp",
    ),
    "lemmas": (
        lean(
            "def known : Nat := 1\nlemma a (m : Nat) :\n    m = m := rfl\n"
            "lemma idle : False := sorry\ntheorem b : 1 = 1 := by\n  exact a 1\n"
            f"{T} := by\n  simp [b, known]"
        ),
        "have a (m : Nat) :\n    m = m := by\n  exact rfl\n"
        "have b : 1 = 1 := by\n  exact a 1\nsimp [b, known]",
    ),
    "a lemma with arms": (
        lean(f"lemma a : ∀ m, p m -- all\n  | 0 => rfl\n  | _ + 1 => by simp\n{T} := a n"),
        "have a : ∀ m, p m := by\n  exact fun\n    | 0 => rfl\n    | _ + 1 => by simp\nexact a n",
    ),
    "a lemma in an earlier block": (
        f"{lean('lemma a : p := old')}\n{lean('lemma a : p := new')}\nSo\n{lean(f'{T} := a')}",
        "have a : p := by\n  exact new\nexact a",
    ),
    "a lemma, then tactics": (
        f"{lean('lemma a : p := x')}\nSo\n{lean('simp [a]')}",
        "have a : p := by\n  exact x\nsimp [a]",
    ),
    "drafts and quotations in an earlier block": (
        lean("lemma a : p := sorry\nlemma b : p := ...\nlemma N.c : p := x\nlemma h : p := x")
        + lean(f"{T} := x")
        + lean(f"{T} := by\n  have h := a b N.c t"),
        "have h := a b N.c t",
    ),
    "Lean 4": (f"Here:\n```Lean 4\n{T} := by\n  omega\n```\nDone.", "omega"),
    "tactics alone": (lean("  simp\n  omega"), "simp\nomega"),
    "by alone": (lean("by\n  omega"), "omega"),
    "bare words": ("omega", "omega"),
    "nothing": ("", ""),
    "no proof": (lean(f"{T} := by"), ""),
    "unfinished reasoning": ("<think>Let me see", ""),
}


@pytest.mark.parametrize(("reply", "proof"), RESTATED.values(), ids=RESTATED)
def test_a_chats_reply(reply, proof):
    assert restated_proof(reply, PROBLEM, False) == proof


@pytest.mark.parametrize(
    ("text", "proof"),
    [
        ("\n  simp\n  omega\n", "simp\nomega"),
        (" omega", "omega"),
        ("\n  rfl\n```\nSo it holds.", "rfl"),
        ("\n  rfl\n\n/-- Next. -/\ntheorem u : False := by\n  sorry", "rfl"),
        ("\n  rfl\n#eval 1", "rfl"),
        ("\n  -- a remark\n", ""),
    ],
)
def test_a_continuation(text, proof):
    assert continued_proof(text, False) == proof


def test_a_reply_that_was_cut_short_keeps_its_finished_lines():
    cut = "\n  intro h\n  have k : a := by\n    simp\n  rw [Nat.ad"
    kept = "intro h\nhave k : a := by\n  simp"
    assert continued_proof(cut, True) == kept
    assert restated_proof(f"```lean4\n{T} := by{cut}", PROBLEM, True) == kept
    assert restated_proof(lean(f"{T} := by rfl") + "\nThis works becau", PROBLEM, True) == "rfl"
    assert continued_proof("\n  rfl\n\ntheorem u : 1 =", True) == "rfl"
    assert continued_proof("\n  rfl\n\n\n", True) == "rfl"


@pytest.mark.parametrize(
    "reply",
    [
        "simp [h]",
        "Try `simp [h]`.",
        "<think>`omega`?</think>\n```lean\n  simp [h]\n```\nas `h` holds.",
        "```lean4\nby simp [h]\n```",
        "```lean4\nexample : p := by\n  simp [h]\n```",
        "```lean simp [h]```\nThat does it.",
    ],
)
def test_a_tactic_in_a_chat(reply):
    assert tactic_in_chat(reply) == "simp [h]"


PIECES = ["```lean4\n", "```", "\n", " ", "theorem t", "lemma a", ":=", "by", "/-", "-/", '"', "("]


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*PIECES, "| a =>", "a", "</think>", "let"])), st.booleans())
def test_no_reply_breaks_the_reading(pieces, truncated):
    reply = "".join(pieces)
    for proof in (restated_proof(reply, PROBLEM, truncated), continued_proof(reply, truncated)):
        assert proof == proof.rstrip()
