"""Theories as problems and as initial data, and Isabelle in models' replies."""

import pytest
from support.commands import write_records

from tacwright.core.errors import InputError
from tacwright.core.models import Completion, Rejection
from tacwright.core.problem import Problem
from tacwright.datasets.theories import read_isabelle_problems
from tacwright.extraction.reader import open_extraction
from tacwright.extraction.theories import extract_theories
from tacwright.models.formats import PROOF_FORMATS
from tacwright.models.isabelle import conjecture_prompt, conjecture_target, read_conjecture

BASE = """(* lemma hidden: "P" by simp *)
theory Base imports Main begin
text ‹A lemma "with ‹nested› quotes›
lemma one [simp]: "A" by (induct x) (auto simp: three)
declare one [simp del]
lemma two:
  assumes "A" shows "B" (* qed *)
proof (cases x)
  case Nil have "A" using one . thus ?thesis ..
next
  obtain y where "y" by blast
  show ?thesis by (simp add: Base.one)
qed auto
lemma gap: "C" proof - show ?thesis sorry qed
lemma three: "D"
  apply (rule two) subgoal by (metis gap) done
lemma "E" by
  simp+
  definition x where "x = 1"
end
"""
LATER = 'theory Later imports Base begin\ntheorem four: "F" using two Other.one by auto\nend\n'


@pytest.fixture
def theories(tmp_path):
    folder = tmp_path / "thys"
    folder.mkdir()
    (folder / "Base.thy").write_text(BASE)
    (folder / "Later.thy").write_text(LATER)
    return folder


def test_initial_data(theories, tmp_path):
    assert extract_theories([theories, theories / "Base.thy"], tmp_path / "out") == 5
    extraction = open_extraction(tmp_path / "out")
    rows = list(extraction.theorems())
    assert [(t.name, t.index, t.line, t.lemmas, t.replays) for t in rows] == [
        ("Base.one", 0, 4, (), True),
        ("Base.two", 1, 6, ("Base.one",), True),
        ("Base.three", 2, 15, ("Base.two",), False),
        ("Base.5", 3, 17, (), True),
        ("Later.four", 0, 2, ("Base.two",), True),
    ]
    assert [t.statement for t in rows[:2]] == [
        'lemma one [simp]: "A"',
        'lemma two:\n  assumes "A" shows "B"',
    ]
    assert [t.proof for t in rows[:4]] == [
        "by (induct x) (auto simp: three)",
        BASE[BASE.index("proof (cases") : BASE.index("\nlemma gap")],
        "apply (rule two) subgoal by (metis gap) done",
        "by\nsimp+",
    ]
    assert rows[0].context == "theory Base imports Main begin\n"
    assert list(extraction.steps()) == []
    with pytest.raises(InputError, match=r"not a \.thy file"):
        extract_theories([tmp_path / "out"], tmp_path / "other")


def test_a_theory_poses_its_open_theorems_or_else_all(theories):
    (theories / "Latin.thy").write_bytes(b"\xff")
    gap, four, latin = read_isabelle_problems(theories)
    assert (gap.id, gap.statement, gap.source) == (
        "Base.gap",
        'lemma gap: "C"',
        theories / "Base.thy",
    )
    assert gap.header == BASE[: BASE.index("lemma gap")]
    assert (four.id, four.header) == ("Later.four", "theory Later imports Base begin\n")
    assert "not UTF-8" in latin.cause


def test_records(tmp_path):
    head = "theory T imports Main begin\n"
    records = [
        {"id": "a", "header": head.strip(), "statement": 'lemma x: "P" sorry', "split": "Test"},
        {"id": "a", "formal_statement": f'{head}definition "c = 1"\ntheorem "Q"\n  sorry\nend'},
        {"formal_statement": 'lemma y: "R"'},
        {"statement": "no such thing"},
    ]
    *problems, bad = read_isabelle_problems(write_records(tmp_path / "d.jsonl", records))
    assert problems == [
        Problem("a", head, 'lemma x: "P"', "x", "test"),
        Problem("a#2", f'{head}definition "c = 1"\n', 'theorem "Q"'),
        Problem("y", "theory Scratch imports Complex_Main begin\n", 'lemma y: "R"', "y"),
    ]
    assert (bad.place[-9:], bad.cause) == ("d.jsonl:4", "its statement has no `theorem` or `lemma`")


PROBLEM = Problem("p", "theory T imports Main begin\n", 'lemma p: "P"', "p")
PROOF = 'proof -\n  show "end" by simp\nqed'


def said(text, truncated=False):
    return Completion(text, None, 1, truncated)


def test_proof_formats():
    raw, chat = PROOF_FORMATS["isabelle"], PROOF_FORMATS["isabelle-chat"]
    assert raw.prompt(PROBLEM).endswith('```isabelle\ntheory T imports Main begin\nlemma p: "P"\n')
    assert raw.read(PROBLEM, said(f'{PROOF}\n\nlemma next: "Q" sorry\nend')) == PROOF
    reply = f'```\nby auto\n```\n```isabelle\nlemma p: "Q"\n{PROOF}\nlemma z: "R" ..\nend\n```'
    assert chat.read(PROBLEM, said(reply)) == PROOF
    assert chat.read(PROBLEM, said("Try:\n```isabelle\n  by auto\n```")) == "by auto"
    turns = chat.prompt(PROBLEM, [Rejection("by auto", "Failed")])
    assert "Failed" in turns[-1].content
    assert not any("lean" in turn.content.lower() for turn in turns)


def test_conjecture_format():
    assert conjecture_prompt("", 'lemma l: "L"', PROBLEM.statement, "by simp").endswith(
        '```isabelle\n<lemma>\nlemma l: "L"\n<easy theorem>\nlemma p: "P"\nby simp\n<hard theorem>'
    )
    assert read_conjecture(said(conjecture_target('theorem c: "C"'))) == 'theorem c: "C"'
    assert read_conjecture(said('\nlemma "C" by simp\nlemma "D"')) == 'lemma "C"'
    assert read_conjecture(said('\nlemma "C" if', truncated=True)) == ""
    assert read_conjecture(said("nothing")) == ""
