"""`--isabelle` from end to end, against the stand-in server and a scripted model."""

import json

import psutil
import pyarrow.parquet as pq
import pytest
from support.commands import has_ended, json_lines, running, tacwright, wait_until, write_records
from support.servers import ScriptedServer

from tacwright import api
from tacwright.core.errors import InputError
from tacwright.core.settings import EvalSettings, ProveSettings, Settings

UNTRIED = "has not been run against real Isabelle"


@pytest.fixture(autouse=True)
def no_lean(monkeypatch):
    def refuse(*_):
        raise AssertionError("Lean was looked for")

    monkeypatch.setattr("tacwright.lean.locate.Locator.context", refuse)


def test_verify(stand_in, tmp_path):
    statement = 'lemma t: "P"'
    records = [
        {"id": "right", "formal_statement": f"{statement} sorry", "proof": "by simp"},
        {"id": 7, "formal_statement": statement, "proof": "by metis"},
        {"formal_statement": statement},
        {"formal_statement": f"{statement} using that", "proof": ".."},
        {"header": "theory T imports Missing begin", "statement": statement, "proof": ".."},
    ]
    done = tacwright("verify", write_records(tmp_path / "r.jsonl", records), "--isabelle", "--json")
    assert [(line["id"], line["valid"], line["outcome"]) for line in json_lines(done.stdout)] == [
        ("right", True, "proved"),
        (7, False, "rejected"),
        (3, False, "skipped"),
        (4, False, "skipped"),
        (5, False, "broken_statement"),
    ]
    assert done.returncode == 2
    assert UNTRIED in done.stderr
    assert "r.jsonl:3: it has no `proof`" in done.stderr


def test_the_server_does_not_outlive_a_killed_command(stand_in, tmp_path):
    records = write_records(tmp_path / "r.jsonl", [{"statement": "lemma P", "proof": "by loops"}])
    with running("verify", records, "--isabelle", "--timeout", 900) as command:
        wait_until(lambda: any("loops" in text for text in stand_in.theories()))
        server = psutil.Process(stand_in.requests("session_start")[0]["pid"])
        command.kill()
    wait_until(lambda: has_ended(server), 60)


def test_verify_a_theory_or_mappings(stand_in, tmp_path):
    theory = tmp_path / "T.thy"
    theory.write_text('theory T imports Main begin\nlemma a: "P" ..\nlemma b: "Q" sorry\nend\n')
    results = api.verify(theory, isabelle=True)
    assert [(r.id, r.outcome) for r in results] == [("T.a", "proved"), ("T.b", "rejected")]
    results = api.verify([{"formal_statement": "lemma P", "proof": ".."}, 3], isabelle=True)
    assert [r.outcome for r in results] == ["proved", "skipped"]


def test_eval(stand_in, tmp_path):
    names = ("easy", "hard", "ill_typed")
    dataset = tmp_path / "d.jsonl"
    write_records(dataset, [{"statement": f'lemma {name}: "{name}"'} for name in names])
    run = tmp_path / "run"

    def script(request):
        return ["sorry", "sledgehammer\nend"] if "easy" in request.prompt else "by wrong_method"

    with ScriptedServer(script) as model:
        options = {"isabelle": True, "prover": model.spec(), "samples": 2}
        summary = api.evaluate(dataset, run=run, **options)
        assert (summary["problems"], summary["proved"], summary["complete"]) == (3, 1, True)
        assert summary["lean"] == "Isabelle2025-2 (HOL)"
        assert len(model.requests) == 2
        assert model.requests[0].body["temperature"] == 0.7
        done = tacwright(
            *("eval", dataset, "--run", run, "--isabelle", "--prover", model.spec()),
            *("--samples", 2, "--passes", 2, "--json"),
        )
        assert (done.returncode, json.loads(done.stdout)["proved"]) == (0, 1), done.stderr
        assert len(model.requests) == 4
    api.report(run, export_parquet=tmp_path / "proofs.parquet")
    [proof] = pq.read_table(tmp_path / "proofs.parquet")["proof"].to_pylist()
    assert proof.strip().startswith("by (((auto); fail) |")
    assert any(proof.strip() in text for text in stand_in.theories())
    with pytest.raises(InputError, match="Isabelle's"):
        api.report(run, export_lean=tmp_path / "lean")


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (Settings, {"logic": "ZF"}, "--logic needs --isabelle"),
        (Settings, {"isabelle": True, "repl": "r"}, "--repl is for Lean"),
        (ProveSettings, {"isabelle": True}, "only verify, eval and selfplay"),
        (EvalSettings, {"isabelle": True}, "needs --prover"),
        (EvalSettings, {"isabelle": True, "prover": "m", "policy": "builtin"}, "--policy is for"),
        (EvalSettings, {"isabelle": True, "prover": "m", "format": "stp"}, "goes with --format"),
        (EvalSettings, {"prover": "m", "format": "isabelle"}, "goes with --format"),
    ],
)
def test_settings_that_do_not_fit(kind, values, message):
    with pytest.raises(InputError, match=message):
        kind.checked(**values)
