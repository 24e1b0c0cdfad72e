"""Counterexamples and lemmas, as `prove`, `eval` and `conjecture` show them."""

import re
import shutil
from pathlib import Path

from support.commands import json_lines, tacwright, write_records
from support.stock import stock_complaints, stock_messages

from tacwright.fill.theorems import standalone_signature

DEMO = Path(__file__).parents[2] / "examples/Lemmas.lean"
LISTS = """\
def glue : List α → List α → List α
  | [], ys => ys
  | x :: xs, ys => x :: glue xs ys

def turn : List α → List α
  | [] => []
  | x :: xs => glue (turn xs) [x]

def size : List α → Nat
  | [] => 0
  | _ :: xs => size xs + 1
"""


def test_the_demo_finds_two_lemmas_and_a_counterexample(context, tmp_path):
    file = Path(shutil.copy(DEMO, tmp_path))
    done = tacwright("prove", file, "--write", "--json", "--timeout", 900, "--jobs", 1)
    bound, false, loop = json_lines(done.stdout)
    assert done.returncode == 1
    assert (false["outcome"], false["counterexample"]) == ("disproved", {"xs": "[0, 0]"})
    assert false["detail"] == "it fails for xs = [0, 0]"
    for hole in (bound, loop):
        assert (hole["outcome"], hole["counterexample"], hole["lemmas"]) == ("proved", None, [])
        assert re.match(r"have \w+_\w+ ", hole["proof"])
    # The false statement's `sorry` is all that Lean has to say, so no linter complains either.
    assert [m["kind"] for m in stock_messages(context, file.read_text())] == ["hasSorry"]


def test_with_the_flag_a_shared_lemma_becomes_one_theorem(context, tmp_path):
    theorems = (
        "\nnamespace Turn\n-- Turning loses nothing.\n/-- Its size stays. -/\n"
        "theorem same {α : Type} (xs : List α) : size (turn xs) = size xs := by\n  sorry\n\n"
        "theorem twice {α : Type} (xs : List α) : size (glue xs xs) = 2 * size xs := sorry\n"
        "end Turn\n"
    )
    file = tmp_path / "A.lean"
    file.write_bytes((LISTS + theorems).replace("\n", "\r\n").encode())
    done = tacwright("prove", file, "--write", "--json", "--lemmas", "--timeout", 900, "--jobs", 1)
    first, second = json_lines(done.stdout)
    assert done.returncode == 0 and (first["line"], second["line"]) == (17, 19)
    assert first["lemmas"] and "have" not in first["proof"] + second["proof"]
    assert b"\n" not in file.read_bytes().replace(b"\r\n", b"")
    text = file.read_text()
    added = [*first["lemmas"], *second["lemmas"]]
    assert text.count("theorem ") == 2 + len(added)
    assert len({lemma.split(" ", 2)[2].partition(":=")[0] for lemma in added}) == len(added)
    assert f"{first['lemmas'][-1]}\n\n-- Turning loses nothing.\n/-- Its size" in text
    assert stock_complaints(context, text) == []


def test_a_lemma_is_cited_from_another_namespace_by_its_full_name(context, tmp_path):
    text = "def down : Nat → Nat → Nat\n  | 0, acc => acc\n  | n + 1, acc => down n (acc + 2)\n"
    for start, space in enumerate("AB"):
        claim = f"theorem t (n : Nat) : down n {start} = 2 * n + {start} := by\n  sorry"
        text += f"namespace {space}\n{claim}\nend {space}\n"
    (file := tmp_path / "A.lean").write_text(text)
    # Given time, the search finds a nested induction that needs no lemma.
    flags = ("--without", "induction", "--without", "compound", "--timeout", 900, "--jobs", 1)
    done = tacwright("prove", file, "--write", "--json", "--lemmas", *flags)
    first, second = json_lines(done.stdout)
    assert (len(first["lemmas"]), second["lemmas"]) == (1, [])
    assert f"A.{first['lemmas'][0].split()[1]}" in second["proof"]
    assert stock_complaints(context, file.read_text()) == []


def test_a_later_theorem_serves_as_a_guess_but_is_proved_in_place(context, tmp_path):
    file = tmp_path / "A.lean"
    file.write_text(
        LISTS + "theorem same (xs : List Nat) : size (turn xs) = size xs := sorry\n"
        "theorem sizes (xs ys : List Nat) : size (glue xs ys) = size xs + size ys := by\n"
        "  induction xs <;> grind [size, glue]\n"
    )
    off = ("generalise", "stuck-lemmas", "accumulators", "exploration", "case-search")
    flags = [flag for name in off for flag in ("--without", name)]
    done = tacwright("prove", file, "--write", "--json", "--timeout", 900, *flags)
    (hole,) = json_lines(done.stdout)
    assert "have sizes (xs ys : List Nat) : size (glue xs ys) =" in hole["proof"]
    assert stock_complaints(context, file.read_text()) == []


def test_exploration_alone_supplies_a_law(context, tmp_path):
    file = tmp_path / "A.lean"
    file.write_text(LISTS + "theorem same (xs : List Nat) : size (turn xs) = size xs := sorry\n")
    off = ("generalise", "stuck-lemmas", "accumulators", "invariants", "case-search")
    flags = [flag for name in off for flag in ("--without", name)]
    done = tacwright("prove", file, "--write", "--json", "--timeout", 900, *flags)
    (hole,) = json_lines(done.stdout)
    assert "have size_glue " in hole["proof"]
    assert stock_complaints(context, file.read_text()) == []


def test_eval_reports_counterexamples_unless_the_tester_is_off(context, tmp_path):
    record = {"name": "minus", "formal_statement": "theorem t (a b : Nat) : a - b + b = a := by"}
    data = write_records(tmp_path / "p.jsonl", [record])
    flags = ("--json", "--expansions", 1, "--timeout", 900)
    (summary,) = json_lines(tacwright("eval", data, "--run", tmp_path / "a", *flags).stdout)
    assert summary["counterexamples"] == [{"id": "minus", "counterexample": {"a": "0", "b": "1"}}]
    assert "minus is false for a = 0, b = 1" in tacwright("report", tmp_path / "a").stdout
    done = tacwright("eval", data, "--run", tmp_path / "b", *flags, "--without", "tester")
    (summary,) = json_lines(done.stdout)
    assert (summary["disproved"], summary["counterexamples"]) == (0, [])


def test_a_proof_with_lemmas_is_credited_to_their_mechanisms(context, tmp_path):
    header = "def down : Nat → Nat → Nat\n  | 0, acc => acc\n  | n + 1, acc => down n (acc + 2)\n"
    statement = "theorem t (n : Nat) : down n 0 = 2 * n := by"
    data = write_records(tmp_path / "p.jsonl", [{"header": header, "formal_statement": statement}])
    done = tacwright("eval", data, "--run", tmp_path / "a", "--json", "--timeout", 900)
    (summary,) = json_lines(done.stdout)
    shares = {rule["name"]: rule["share"] for rule in summary["rules"] if rule["proofs"]}
    assert shares.pop("planner") == 1
    assert shares.keys() & {"accumulators", "invariants", "generalise", "stuck-lemmas"}


def test_conjecture_prints_laws_that_can_be_pasted(context, tmp_path):
    file = tmp_path / "A.lean"
    file.write_text(LISTS)
    done = tacwright("conjecture", file, "--timeout", 900)
    assert done.returncode == 0 and "laws proved" in done.stderr
    assert "{α : Type _} (xs ys : List α) : size (glue xs ys) = size xs + size ys" in done.stdout
    assert stock_complaints(context, f"{file.read_text()}\n{done.stdout}") == []


def test_conjecture_says_when_it_has_nothing_or_lacks_a_model(context, tmp_path):
    file = tmp_path / "A.lean"
    file.write_text("theorem t : True := trivial\n")
    done = tacwright("conjecture", file)
    assert (done.returncode, done.stdout) == (1, "") and "0 laws" in done.stderr
    done = tacwright("conjecture", file, "--samples", 2)
    assert done.returncode == 2 and "--samples" in done.stderr and "--model" in done.stderr


def test_a_lemma_takes_its_types_and_instances_along_but_no_other_variable():
    goal = "α : Type u_1\nβ : Type\ninst✝¹ : BEq α\ninst✝ : Ord β\nxs : List α\nn : Nat\n⊢ p"
    moved = standalone_signature("(xs : List α) : f xs = xs", goal)
    assert moved == "{α : Type _} [BEq α] (xs : List α) : f xs = xs"
    assert standalone_signature("(ys : List α) : ys.length < n", goal) is None
