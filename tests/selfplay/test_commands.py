"""`selfplay` from nothing, and `conjecture`."""

import json
from pathlib import Path

from support.commands import json_lines, tacwright, write_records
from support.servers import ScriptedServer

from tacwright.datasets.tables import read_rows
from tacwright.learning.examples import TextExample
from tacwright.learning.sets import open_set, problems_of
from tacwright.models.formats import one_line
from tacwright.runs.reader import read_run

MINIATURE = Path(__file__).parents[1] / "cases" / "recipes" / "stp.toml"
FILE = """\
def double (n : Nat) := n + n

theorem swap (a b : Nat) : double a + b = b + double a :=
  Nat.add_comm _ _
"""
LATE = "theorem late : True := trivial\n"


def test_a_miniature_recipe_plays_two_rounds(tmp_path):
    command = ["selfplay", MINIATURE, "--run", "a", "--jobs", 1, "--json"]
    done = tacwright(*command, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    report, run = json.loads(done.stdout), tmp_path / "a"
    rounds = report["rounds"]
    assert report["complete"] and [each["kind"] for each in rounds] == ["selfplay", "reset"]
    assert report["proved"] == sum(each["proved"] for each in rounds)
    for each in rounds:
        assert min(each[name] for name in ("proved", "examples", "conjectures")) > 0
        funnel, stages = dict(each["funnel"]), each["stages"]
        assert list(funnel.values()) == sorted(funnel.values(), reverse=True)
        assert funnel["sampled"] > funnel["elaborated"] == each["conjectures"]
        assert funnel["proved"] == each["conjectures_proved"] > 0
        assert sum(each["pass_rates"]["conjectures"]) == funnel["proved"]
        assert sum(each["pass_rates"]["statements"]) == each["proved"]
        spent = [stages[name]["tokens"] for name in ("search", "conjecture", "trial")]
        assert each["tokens"] == sum(spent) and min(spent) > 0
        assert 0 < len(each["samples"]) <= 8
    assert rounds[0]["stages"]["selection"]["conjectures"] == dict(rounds[0]["funnel"])["selected"]
    weights = {path.read_bytes() for path in run.glob("rounds/*/policy/model.safetensors")}
    assert len(weights) == 3

    with open_set(run, "test") as test, read_run(run) as pool:
        held_out, pooled = list(problems_of(test)), list(problems_of(pool))
    initial, *later = (
        list(read_rows(path, TextExample)) for path in sorted(run.glob("rounds/*/policy.parquet"))
    )
    assert len(later) == 2 and any(row.prompt.startswith("<lemma>") for row in initial)

    def shown(problems, rows):
        """Those of which some line, a lemma's apart, is the whole statement."""
        lines = {line for row in rows for line in (row.prompt + row.completion).split("\n")}
        texts = {line.removesuffix(" := by") for line in lines}
        return [p.id for p in problems if one_line(p.statement) in texts]

    everything = [*initial, *later[0], *later[1]]
    assert not shown(held_out, everything) and not shown(pooled, initial)
    assert shown(pooled, later[1])
    names = {row.prompt.split()[1] for row in everything if row.prompt.startswith("<lemma>")}
    assert not (names | {row.theorem for row in everything}) & {p.id for p in held_out}

    again = tacwright(*command, cwd=tmp_path)
    assert json.loads(again.stdout)["rounds"] == rounds and "Round" not in again.stderr


def test_conjecture_prints_only_what_it_proved(tmp_path):
    written = iter(
        [
            " a (n : Nat) : double n = 2 * n := by",
            " false (n : Nat) : double n = n := by",
            " vacuous (n : Nat) (h : n < 0) : double n = 1 := by",
            " same (x y : Nat) : double x + y = y + double x := by",
            " unbound : double n = n + n := by",
            " a (m : Nat) : double m = 2 * m := by",
        ]
    )

    def script(request):
        if request.prompt.endswith("<hard theorem>\n theorem"):
            return next(written)
        return ["\n  unfold double\n  omega", "\n  sorry"]

    (tmp_path / "A.lean").write_text(f"{FILE}theorem typo : doubel 1 = 2 := rfl\n{LATE}")
    with ScriptedServer(script, flavour="vllm") as server:
        flags = ["--model", server.spec(), "--format", "stp", "--count", 6, "--samples", 2]
        done = tacwright("conjecture", "A.lean", *flags, "--timeout", 600, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [variant] = json_lines(done.stdout)
    assert (variant["seed"], variant["pass_rate"]) == ("swap", 0.5)
    assert variant["statement"].count("double") == 1 and "= 2 * " in variant["statement"]
    assert "6 sampled, 5 distinct, 4 elaborated, 3 new, 2 proved, 1 not vacuous" in done.stderr
    assert "A.lean: 5:" in done.stderr and "A.lean: late is left out: 5:" in done.stderr
    lemmas = {r.prompt.split("\n")[4] for r in server.requests if "<lemma>" in r.prompt}
    assert lemmas == {"theorem true: True", "theorem Nat.add_comm (n m : Nat) : n + m = m + n"}
    record = {"id": "v", "code": f"{FILE}\n{variant['statement']}{variant['proof']}\n"}
    assert tacwright("verify", write_records(tmp_path / "v.jsonl", [record])).returncode == 0


def test_conjecture_says_what_is_wrong_with_its_input(tmp_path):
    (tmp_path / "A.lean").write_text("def a := 1\n")
    for arguments, cause in [
        (["A.lean", "--model", "m"], "give --format"),
        (["B.lean", "--model", "m", "--format", "stp"], "B.lean"),
        (["A.lean", "--model", "m", "--format", "stp"], "it has no theorem"),
        (["A.lean", "--model", "m", "--format", "stp", "--policy", "python:a:b"], "no theorem"),
    ]:
        done = tacwright("conjecture", *arguments, cwd=tmp_path)
        assert done.returncode == 2 and cause in done.stderr
