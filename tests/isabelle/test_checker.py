"""The checker's side of the protocol, against the stand-in server."""

import asyncio
import sys

import psutil
import pytest
from support.commands import has_ended, wait_until

from tacwright.core.errors import InputError, SetupError
from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.isabelle.checker import open_checker

HEADER = "(* a title *)\ntheory Mine\n  imports Main\nbegin\n"
PROBLEM = Problem("p", HEADER, 'lemma mine [simp]: "rev (rev xs) = xs"', "mine")


def opened(**settings):
    return open_checker(Settings(isabelle=True, jobs=1, **settings), lambda _: None)


def stating(statement, header=HEADER, source=None):
    return Problem("p", header, statement, source=source)


async def test_only_a_complete_clean_reply_is_a_proof(stand_in):
    expected = {
        "by simp": ("proved", ""),
        "by wrong_method": ("rejected", "line 6: Failed to finish proof:\ngoal"),
        "apply unfinished": ("rejected", "the proof is not finished"),
        "by cheated": ("rejected", "it rests on the oracle Pure.skip_proof"),
        "by eval": ("rejected", "it rests on the oracle Code_Generator.holds_by_evaluation; --a"),
        "by stalls": ("timeout", "a step took more than 10 s"),
        "by says_nothing": ("unaudited", "Isabelle did not report"),
        "by audit_breaks": ("unaudited", "the audit failed"),
        "by other_theory": ("unaudited", "Isabelle answered for another theory"),
        "by leaves_some": ("unaudited", "Isabelle did not finish"),
        "by interrupted": ("crashed", "Isabelle was interrupted"),
        "by other_task": ("crashed", "no usable answer"),
        "by mistypes": ("crashed", "no usable answer"),
        "by garbles": ("crashed", "no usable answer"),
        "by fails_oddly": ("crashed", "Out of memory"),
    }
    async with opened() as checker:
        for proof, (outcome, detail) in expected.items():
            verdict = (await checker.check(PROBLEM, proof)).verdict
            assert (verdict.outcome, verdict.detail[: len(detail)]) == (outcome, detail), proof


async def test_the_theory_that_is_sent(stand_in, tmp_path):
    (tmp_path / "Beside.thy").touch()
    header = 'theory T imports Beside "HOL.Real" begin\ncontext ring begin\n'
    async with opened() as checker:
        checked = await checker.check(stating(PROBLEM.statement, header, tmp_path / "T.thy"), "..")
    assert checked.lemmas == {"List.rev_rev_ident": 'lemma rev_rev_ident: "rev (rev xs) = xs"'}
    assert checked.verdict.lemmas == ("List.rev_rev_ident",)
    request = stand_in.requests("use_theories")[-1]
    [name] = request["theories"]
    assert request["text"].startswith(
        f'theory {name} imports "{tmp_path.resolve()}/Beside" "HOL.Real" begin\n'
        f'context ring begin\nlemma goal_{name}: "rev (rev xs) = xs"\n..\nML '
    )
    assert f"all_oracles @{{thms goal_{name}}}" in request["text"]
    assert request["text"].endswith("\\<close>\nend\nend\n")
    assert request["watchdog_timeout"] == 10
    assert stand_in.requests("purge_theories")[-1]["theories"] == [name]
    assert len(stand_in.requests("shutdown")) == 1
    assert not psutil.pid_exists(request["pid"])


async def test_refused_text_is_never_sent(stand_in):
    async with opened() as checker:
        outcomes = [
            (await checker.check(problem, proof)).verdict.outcome
            for problem, proof in [
                (PROBLEM, "by simp invented_by_an_import"),
                (stating('lemma "rev" oops lemma "True"'), "by simp"),
                (stating('lemma "rev"', HEADER + "axiomatization where f: False\n"), "by simp"),
            ]
        ]
    assert outcomes == ["rejected", "broken_statement", "broken_statement"]
    assert not [text for text in stand_in.theories() if "rev" in text]


async def test_allow_native_accepts_evaluation_alone(stand_in):
    async with opened(allow_native=True) as checker:
        verdict = (await checker.check(PROBLEM, "by eval")).verdict
        assert (verdict.valid, verdict.axioms) == (True, ("Code_Generator.holds_by_evaluation",))
        assert not (await checker.check(PROBLEM, "by cheated")).verdict.valid


async def test_a_time_out_cancels_the_task_and_ends_its_session(stand_in):
    async with opened() as checker:
        verdict = (await checker.check(PROBLEM, "by loops", 2)).verdict
        assert (verdict.outcome, verdict.detail) == ("timeout", "it took more than 2 s")
        assert (await checker.check(PROBLEM, "by simp")).verdict.valid
        await asyncio.to_thread(wait_until, lambda: stand_in.requests("cancel"), 60)
    assert stand_in.requests("cancel")[0]["task"] == "18c8e507-96c8-4bc8-9cb0-db4558bda07f"
    assert [len(stand_in.requests(name)) for name in ("session_start", "session_stop")] == [2, 1]


async def test_a_server_that_died_is_replaced(stand_in):
    async with opened() as checker:
        first = psutil.Process(stand_in.requests("session_start")[0]["pid"])
        assert (await checker.check(PROBLEM, "by dies")).verdict.outcome == "crashed"
        assert (await checker.check(PROBLEM, "by simp")).verdict.valid
        assert has_ended(first)


async def test_conjectures(stand_in):
    async with opened() as checker:
        assert await checker.objection(PROBLEM) is None
        broken = await checker.objection(stating('lemma "ill_typed"'))
        assert (broken.outcome, broken.detail[:7]) == ("broken_statement", "line 5:")
        assert (await checker.objection(stating('lemma "says_nothing"'))).outcome == "unaudited"
        assert await checker.restates(stating('lemma c: "rev (rev xs) = xs"'), PROBLEM) is True
        assert await checker.restates(stating('lemma c: "xs = xs"'), PROBLEM) is False
        assert await checker.restates(stating('lemma c: "says_nothing"'), PROBLEM) is None


async def test_missing_imports_are_tried_once(stand_in):
    async with opened() as checker:
        for _ in range(2):
            with pytest.raises(InputError, match='"Missing" cannot be loaded'):
                await checker.check(stating("lemma P", "theory T imports Missing begin\n"), "..")
    assert sum("Missing" in text for text in stand_in.theories()) == 1


async def refusal(**settings):
    with pytest.raises(SetupError) as error:
        async with opened(**settings):
            pass
    return str(error.value)


async def test_faults_of_set_up(stand_in, monkeypatch, tmp_path):
    assert "Undefined session" in await refusal(logic="Nonsense")
    monkeypatch.setenv("BLIND_AUDIT", "1")
    assert "did not report a `sorry`" in await refusal()
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no `isabelle` is on PATH" in await refusal()
    (tmp_path / "isabelle").write_text("#!/bin/sh\necho no Java >&2\n")
    (tmp_path / "isabelle").chmod(0o755)
    assert "did not start: no Java" in await refusal()
    monkeypatch.setitem(sys.modules, "isabelle_client", None)
    assert "pip install 'tacwright[isabelle]'" in await refusal()
