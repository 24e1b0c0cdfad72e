"""Each benchmark runs, at a tiny size. What it counts is checked, and never what it times."""

import json
import re
from pathlib import Path

import pytest
from support.benchmarks import BENCHMARKS, benchmark, printed_by

pytestmark = pytest.mark.usefixtures("context")
THEOREM = "theorem t (a b : Nat) : a + b = b + a := by\n  omega\n"


def test_every_benchmark_has_a_test():
    tests = "".join(file.read_text("utf-8") for file in Path(__file__).parents[1].rglob("*.py"))
    for script in BENCHMARKS.glob("*.py"):
        if "__main__" in script.read_text("utf-8"):
            calls = rf'(benchmark|printed_by)\(\s*"{script.stem}"|["/]{script.name}"'
            assert re.search(calls, tests), script.name


def test_bulk():
    (figures,) = benchmark("bulk", "declaration", 5)
    assert figures["proved"] == 5


def test_cluster():
    assert benchmark("cluster", "ceiling", "--attempts", 40, "--jobs", 1)


def test_extraction():
    figures, _ = benchmark("extraction", "Init.Data.List.Nat.Erase")
    assert 0 < figures["theorems"] <= figures["steps"]


def test_matching():
    assert printed_by("matching", 50, 4).startswith("50 × 50 in 4 dimensions")


def test_overhead():
    (figures,) = benchmark("overhead", "--only", "verify", "--limit", 1, "--copies", 1)
    assert 0 < figures["verify"]["python_share"] < 1


def test_overlap():
    flags = "--problems", 3, "--delay", 0, "--expansions", 2, "--jobs", 1
    (figures,) = benchmark("overlap", *flags)
    assert (sum(figures["outcomes"].values()), figures["requests"] > 0) == (3, True)


def test_planning(tmp_path):
    flags = "--count", 1, "--seconds", 0.2, "--log", tmp_path / "log"
    figures = json.loads(printed_by("planning", *flags))
    assert (figures["theorems"], len(figures["arms"])) == (1, 3)


def test_prompts(tmp_path):
    text = "opaque f : Nat\ntheorem hole_0 : f + 0 * f = f ∧ ∃ n, f < n := by\n"
    text += "  sorry\n-- end of hole_0\n"
    stored = {"settings": {}, "results": {"A.lean": {"text": text, "cases": ["hole_0"]}}}
    (tmp_path / "results.json").write_text(json.dumps(stored))
    (tmp_path / "run").mkdir()
    reply = "```lean\nexact ⟨by omega, f + 1, by omega⟩\n```"
    (tmp_path / "run" / "A.hole_0.1.reply").write_text(reply, "utf-8")
    flags = "--run", tmp_path / "run", "--count", 1, "--policy", "portfolio"
    (figures,) = benchmark("prompts", tmp_path, *flags)
    assert (figures["holes"], figures["proved"]) == (1, 1)


def test_repair(tmp_path):
    (tmp_path / "A.lean").write_text(THEOREM.replace("omega", "exact Nat.add_com a b"))
    (figures,) = benchmark("repair", tmp_path / "A.lean", "--run", tmp_path, "--timeout", 600)
    assert (figures["broken_proofs"], figures["mended"], figures["wrong"]) == (1, 1, 0)


def test_scale():
    assert len(benchmark("scale", "--sizes", 20)) == 1


def test_sharing(tmp_path):
    (tmp_path / "A.lean").write_text(THEOREM.replace("omega", "sorry"))
    holes = [{"outcome": "proved", "seconds": 9, "declaration": "t"}]
    (tmp_path / "results.json").write_text(json.dumps({"results": {"A.lean": {"holes": holes}}}))
    (figures,) = benchmark("sharing", tmp_path, tmp_path, "--timeout", 600)
    assert figures["proved"] == [1, 1]


def test_soak():
    """Its status of 1 can also say that the server was slow."""
    flags = "--checks", 64, "--clients", 2, "--jobs", 1, "--harmful", 0, "--timeout", 600
    figures = json.loads(printed_by("soak", *flags, statuses=(0, 1)))
    assert (figures["serve"]["wrong"], figures["serve"]["lost"]) == ({}, 0)


def test_stability():
    flags = "--tactics", 10, "--limit", 1, "--expansions", 2, "--json"
    (figures,) = benchmark("stability", *flags)
    assert (figures["kills"]["kills"] > 0, figures["kills"]["changed"]) == (True, [])


@pytest.mark.parametrize("beside_repl", [False, True])
def test_throughput(request, tmp_path, beside_repl):
    (tmp_path / "A.lean").write_text(THEOREM)
    repl = ("--repl", request.getfixturevalue("repl")) if beside_repl else ()
    (figures,) = benchmark("throughput", "--problems", tmp_path / "A.lean", "--json", *repl)
    assert all(figures[name]["count"] for name in ("tactics", "proofs", "variants", "search"))
    assert len(figures["ratios"]) == 4 * beside_repl


def test_training():
    assert len(benchmark("training", "--size", 8, "--batch", 4, "--states", 1)) > 1
