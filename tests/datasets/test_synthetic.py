"""Generated problems, judged by stock Lean."""

import json
import re

import pytest
from support.commands import tacwright
from support.stock import stock_complaints

from tacwright.core.errors import InputError
from tacwright.core.generation import Generation
from tacwright.datasets.problems import read_problems
from tacwright.datasets.synthetic.problems import generate, write_problems

DOMAINS = ("rewriting", "branching")


def statements(seed=0, **settings):
    return [problem.statement for problem in generate([Generation(**settings)], seed, "t")]


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": 3, "min_depth": 1},
        {"padding": 0.3},
        {"domain": "branching", "padding": 0.3, "min_depth": 1},
        {"domain": "branching", "family": 2, "rules": 5},
    ],
)
def test_the_given_proofs_hold_without_axioms_of_their_own(context, tmp_path, settings):
    problems = generate([Generation(count=25, **settings)], 1, "t")
    write_problems(problems, tmp_path / "A.lean")
    text = (tmp_path / "A.lean").read_text("utf-8")
    assert "axiom" not in text and ("have" in text) == ("padding" in settings)
    assert stock_complaints(context, f"set_option linter.all false\n{text}") == []


@pytest.mark.parametrize("domain", DOMAINS)
def test_no_single_tactic_closes_one_even_when_given_the_rules(context, domain):
    problems = generate([Generation(domain=domain, count=3)], 0, "t")
    rules = ", ".join(re.findall(r"^theorem (\w+)", problems[0].header, re.MULTILINE))
    tactics = ["rfl", "trivial", "decide", "omega", "grind"]
    tactics += [f"{name} [{rules}]" for name in ("simp only", "grind")]
    failing = "".join(f"  fail_if_success ({one}; done)\n" for one in tactics)
    proofs = (f"{p.statement}\n{failing}  " + p.proof.replace("\n", "\n  ") for p in problems)
    text = problems[0].header + "\n\n".join(proofs)
    assert stock_complaints(context, text) == []


@pytest.mark.parametrize("domain", DOMAINS)
def test_the_seed_decides_and_padding_changes_no_statement(domain):
    first = statements(domain=domain)
    assert first == statements(domain=domain, padding=0.5) != statements(1, domain=domain)
    assert len({statement.partition(" : ")[2] for statement in first}) == 100


def test_depth_is_the_length_of_a_rewriting_proof_and_branching_proofs_branch():
    problems = generate([Generation(min_depth=3, max_depth=5)], 0, "t")
    assert {(p.depth, p.proof.count("rw")) for p in problems} == {(3, 3), (4, 4), (5, 5)}
    assert any("· apply" in p.proof for p in generate([Generation(domain="branching")], 0, "t"))


def test_too_many_of_a_small_depth_are_refused():
    with pytest.raises(InputError, match="only 12 more problems of depth 1 to 1, and 13 are"):
        statements(domain="branching", count=13, min_depth=1, max_depth=1)


def test_the_command_writes_a_dataset_and_overwrites_nothing(tmp_path):
    line = ("generate", "--count", 3, "--out", "new/p.jsonl", "--json")
    assert json.loads(tacwright(*line, cwd=tmp_path).stdout)["problems"] == 3
    read = list(read_problems(tmp_path / "new/p.jsonl"))
    assert [problem.id[:10] for problem in read] == ["rewriting_"] * 3
    again = tacwright(*line, cwd=tmp_path)
    assert again.returncode == 2 and "exists already" in again.stderr
    refused = tacwright("generate", "--min-depth", 20, "--out", "q.jsonl", cwd=tmp_path)
    assert "--min-depth must not be above --max-depth" in refused.stderr
