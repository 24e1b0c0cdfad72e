"""A round of self-play, against the stand-in server and a scripted model that is not trained."""

import json

import pyarrow.parquet as pq
from support.commands import tacwright, write_records
from support.servers import ScriptedServer

from tacwright.core.problem import Problem
from tacwright.runs.reader import read_run
from tacwright.selfplay.isabelle import IsabelleLanguage

LIBRARY = """theory Lib imports Main begin
lemma base: "A" by simp
lemma first: "B" using base by auto
lemma pooled: "seed" using base by blast
lemma second: "C" using base by force
end
"""
RECIPE = """
rounds = 1
format = "isabelle"
pool = {{ dataset = "pool.jsonl" }}
start = {{ model = "some/model", extract = ["Lib.thy"] }}
search = {{ samples = 4 }}
server = {{ url = "{url}", restart = ["true"], model = "m" }}

[conjecture]
trivial = 0.0
lemma_cap = 1.0
samples = 4
problems = 4
elegance = 0.0
reweight = false
"""
CONJECTURES = ['lemma c: "novel"', 'lemma c: "seed"', 'lemma c: "ill_typed"', "no statement"]


def script(request):
    if request.prompt.endswith("<hard theorem>"):
        return CONJECTURES
    return [
        "by wrong_method",
        "sorry",
        "by metis",
        "sorry" if "open" in request.prompt else "by simp",
    ]


def test_a_training_example_has_no_theorem_of_its_header():
    head, language = "theory Lib imports Main begin\n", IsabelleLanguage(None)
    defining = head + 'definition "a = 1"\n'
    for header, kept in [(defining, defining), (defining + 'lemma "a = a" by simp\n', head)]:
        assert language.for_training(Problem("p", header, 'lemma "B"')).header == kept


def test_one_round(stand_in, tmp_path):
    (tmp_path / "Lib.thy").write_text(LIBRARY)
    pool = [{"statement": f'lemma {name}: "{name}"'} for name in ("seed", "open")]
    write_records(tmp_path / "pool.jsonl", pool)
    recipe, run = tmp_path / "recipe.toml", tmp_path / "run"
    with ScriptedServer(script) as model:
        recipe.write_text(RECIPE.format(url=model.url))
        done = tacwright("selfplay", recipe, "--run", run, "--isabelle", "--json")
    assert done.returncode == 0, done.stderr
    last = json.loads(done.stdout)["rounds"][-1]
    assert (last["proved"], last["conjectures"], last["conjectures_proved"]) == (1, 2, 1)
    assert [(s["conjecture"], s["pass_rate"]) for s in last["samples"]] == [(CONJECTURES[0], 0.25)]
    [asked] = [r.prompt for r in model.requests if r.prompt.endswith("<hard theorem>")]
    assert '<lemma>\nlemma rev_rev_ident: "rev (rev xs) = xs"\n<easy theorem>' in asked
    assert sum("\nsolve_direct\n" in text for text in stand_in.theories()) == 2
    [initial] = run.glob("rounds/*0/policy.parquet")
    completions = pq.read_table(initial)["completion"].to_pylist()
    assert "using base by auto\n```" in completions
    assert '\nlemma second: "C"\n</hard theorem>' in completions
    assert not any("blast" in text or "seed" in text for text in completions)

    with read_run(run / "rounds" / "001" / "search") as search:
        assert search.definition.settings["proof_timeout"] == 360

    refused = tacwright("selfplay", recipe, "--run", tmp_path / "other")
    assert (refused.returncode, 'format = "isabelle"' in refused.stderr) == (2, True)
