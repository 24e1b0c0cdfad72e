"""How a record's statement and proof are laid out has no bearing on the verdict."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.holes import audit_proof

from tacwright.core.joining import join, posed
from tacwright.datasets.declarations import declarations
from tacwright.datasets.records import judge, parse_record

FAULTS = Path(__file__).parents[1] / "cases" / "faults"
CASES = [json.loads(line) for line in (FAULTS / "joining.jsonl").read_bytes().splitlines()]
SWAP = "theorem t (p q : Prop) : p ∧ q → q ∧ p"
STATEMENTS = {SWAP: None, "theorem t (p q : Prop) :\n    p ∧ q → Nat.nowhere": "broken_statement"}
PROOFS = {
    "exact And.symm": "proved",
    "intro h\nexact h.symm": "proved",
    "intro h\nconstructor\n· exact h.2\n· exact\n    h.1": "proved",
    "exact\n  And.symm": "proved",
    'have : "a\nb".length = 3 := by decide\nexact And.symm': "proved",
    "intro h\nexact h": "rejected",
    "exact (And.symm": "rejected",
    ") exact And.symm": "rejected",
    "It follows by symmetry.": "rejected",
    "run_tac pure ()": "rejected",
    "exact And.symm /- open": "rejected",
    "exact And.symm\ntheorem u : True := trivial": "rejected",
    "": "rejected",
}
BLANKS = st.lists(
    st.sampled_from([" ", "\n", "\n  ", " -- by := sorry\n", " /- a\n/- b -/ -/ "]), max_size=3
).map("".join)


async def verdict_on(pool, lean, **fields):
    async def audit(record):
        return await audit_proof(pool, lean, record.trusted, record.untrusted)

    return await judge(parse_record(fields, 1, ""), audit)


@st.composite
def statements(draw, text):
    tokens = draw(
        st.sampled_from([[], [":="], [":=", "by"], [":=", "by", "sorry"], [":=", "sorry"]])
    )
    ending = "".join(f"{draw(BLANKS)} {token}" for token in tokens)
    margin = draw(st.sampled_from(["", "", "\n", "  "]))
    return margin + text + ending + draw(BLANKS) + draw(st.sampled_from(["", " -- last"]))


@st.composite
def proofs(draw, text):
    margin = " " * draw(st.sampled_from([0, 2, 4]))
    remark = draw(st.sampled_from(["", " ", " -- by sorry", "\n"]))
    text = margin + re.sub(r'\n(?!b")', f"{remark}\n{margin}", text)
    opening = draw(st.sampled_from(["", "\n", "\n\n", "-- why\n", "  /- why -/\n", None]))
    return (text.lstrip() if opening is None else opening + text) + draw(BLANKS)


@st.composite
def records(draw):
    statement, proof = draw(st.sampled_from([SWAP, *STATEMENTS])), draw(st.sampled_from([*PROOFS]))
    line_end = draw(st.sampled_from(["\n", "\r\n"]))
    laid = {"formal_statement": draw(statements(statement)), "proof": draw(proofs(proof))}
    fields = {name: text.replace("\n", line_end) for name, text in laid.items()}
    return fields, STATEMENTS[statement] or PROOFS[proof]


async def test_blanks_comments_and_line_ends_leave_the_verdict_as_it_is(pool, lean):
    drawn = []
    settings(max_examples=250)(given(records())(lambda record: drawn.append(record)))()
    assert {outcome for _, outcome in drawn} == {"proved", "rejected", "broken_statement"}
    for fields, outcome in drawn:
        verdict = await verdict_on(pool, lean, **fields)
        assert verdict.outcome == outcome, (fields, verdict)


@given(statements(SWAP))
def test_verify_problems_and_the_server_agree_on_where_a_statement_ends(statement):
    (declared,) = declarations(statement)
    assert declared.statement == f"{SWAP} := by"
    assert [found.statement for found in declarations(posed(statement))] == [declared.statement]
    assert [d.statement for d in declarations(join(statement, "x").statement)] == [
        declared.statement
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
async def test_the_joins_that_went_wrong(pool, lean, case):
    assert (await verdict_on(pool, lean, **case)).outcome == case["outcome"]


@pytest.mark.parametrize(
    ("proof", "error"),
    [
        ("", r"1:\d+: (unsolved goals|unexpected end)"),
        ("by exact And.symm", r"2:2: unexpected token 'by'"),
        ("\n  intro h\nexact h.symm", r"3:0: .*unexpected identifier"),
        ("\nexact id", r"2:\d+: Type mismatch"),
    ],
    ids=["empty", "doubled by", "one tactic in column 0", "all in column 0"],
)
async def test_a_proof_that_lean_does_not_attach_gets_leans_error(pool, lean, proof, error):
    verdict = await verdict_on(pool, lean, formal_statement=f"{SWAP} := by", proof=proof)
    assert verdict.outcome == "rejected" and re.match(error, verdict.detail), verdict


@pytest.mark.parametrize(
    ("statement", "proof", "outcome"),
    [
        (SWAP, ":= And.symm", "proved"),
        (SWAP, "And.symm", "proved"),
        (SWAP, "  | ⟨a, b⟩ => ⟨b, a⟩", "proved"),
        (f"{SWAP} := sorry", "by\nintro h\nexact h.symm", "proved"),
        (f"{SWAP} := by sorry", "by intro h\n   exact h.symm", "proved"),
        (f"{SWAP} := by\n  intro h\n", "  exact h.symm", "proved"),
        (f"{SWAP} := by\n  intro h\n  sorry -- go on", "exact h.symm", "proved"),
        (f"{SWAP} := by\n  intro h\n", "Prose.", "rejected"),
        (f"{SWAP} := And.symm\n", "theorem u : True := trivial", "rejected"),
        ("theorem t : False", "∨ True := .inr trivial", "rejected"),
        ("/- theorem t : False := by", "-/ theorem u : True := trivial", "broken_statement"),
        ("theorem t : (1 = 1 := by", "rfl) := rfl", "broken_statement"),
    ],
)
async def test_a_proof_may_bring_its_own_opening_but_no_statement(
    pool, lean, statement, proof, outcome
):
    verdict = await verdict_on(pool, lean, formal_statement=statement, proof=proof)
    assert verdict.outcome == outcome, verdict


@pytest.mark.parametrize(
    "ending",
    [
        " := by\n  sorry\n\nend A\n",
        " := by\n\nend A -- done\n#print axioms A.t",
        " := by exact sorry",
        " := by (sorry)",
        " := fun h => ⟨sorry, sorry⟩\nend A",
        " := by\n  intro h\n  constructor\n  · sorry\n  · exact h.1",
        " := by\n  intro h\n  exact sorry\nend A",
    ],
)
async def test_what_problems_poses_takes_a_whole_proof(pool, lean, ending):
    statement = f"namespace A\n{SWAP}{ending}"
    assert [found.statement for found in declarations(statement)] == [f"{SWAP} := by"]
    assert posed(statement) == f"namespace A\n{SWAP} := by"
    for proof in ("intro h\nexact h.symm", "intro h\nexact h", "", ") exact And.symm"):
        verdict = await verdict_on(pool, lean, formal_statement=statement, proof=proof)
        assert verdict.outcome == ("proved" if "h.symm" in proof else "rejected"), verdict


@pytest.mark.parametrize("proof", ["h.symm", "exact h.symm"])
async def test_a_proof_may_take_the_place_of_a_last_exact_sorry(pool, lean, proof):
    statement = f"{SWAP} := by\n  intro h\n  exact sorry"
    assert (await verdict_on(pool, lean, formal_statement=statement, proof=proof)).valid


def test_a_later_command_is_not_dropped_with_an_earlier_sorry():
    statement = "theorem easy : True := by exact sorry\nproblem hard : False := by"
    assert join(statement, "trivial").statement == statement
