"""The routes that Kimina Lean Server has, by hand and through its own client."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.commands import PATIENCE
from support.service import ENDLESS, FATAL

from tacwright.server.http.imports import ImportRules
from tacwright.server.http.kimina import with_all_of_mathlib

GOOD = "theorem t (n : Nat) : n + 0 = n := by omega"
STATUSES = {
    "proof": (GOOD, "valid"),
    "no theorem": ("#check Nat", "valid"),
    "nothing": ("", "valid"),
    "ordinary header": (
        "import Std.Data.HashMap\nset_option maxHeartbeats 400000\nopen Nat\n"
        'def two := 2\ninfixl:65 " +++ " => Nat.add\nmacro "crush" : tactic => `(tactic| decide)\n'
        "theorem t : two +++ 1 = 3 := by crush",
        "valid",
    ),
    "sorry given up": ("theorem t : 1 < 2 := by first | (sorry; done; fail) | decide", "valid"),
    "wrong": ("theorem t : 2 < 1 := by omega", "lean_error"),
    "unfinished": ("theorem t : 1 < 2 := (", "lean_error"),
    "sorry": ("theorem t : 2 < 1 := by sorry", "sorry"),
    "silent sorry": ("set_option warn.sorry false\ntheorem t : 2 < 1 := sorryAx _ false", "sorry"),
    "sorry in a definition": (
        "def f : Nat := sorry\ndef g := f + 1\nexample : g = g := rfl",
        "sorry",
    ),
    "sorry and then an axiom": ("theorem t : 2 < 1 := sorry\naxiom a : False", "lean_error"),
    "sorry beside native": (
        "theorem t : 2 < 1 ∧ 1 < 2 := ⟨sorry, by native_decide⟩",
        "lean_error",
    ),
    "axiom": ("axiom a : False\ntheorem t : 2 < 1 := a.elim", "lean_error"),
    "native": ("theorem t : 1 < 2 := by native_decide", "lean_error"),
    "kernel off": (
        "set_option debug.skipKernelTC true\ntheorem t : 2 < 1 := by decide +kernel",
        "lean_error",
    ),
    "swallowed error": ("#guard_msgs (drop all) in\ntheorem t : 3 = 4 := by rfl", "lean_error"),
    "swallowed statement": ("#guard_msgs (drop all) in theorem t : No.Such := 0", "lean_error"),
    "mutual example": (
        "set_option warn.sorry false\nmutual\nexample : False := sorryAx _ false\nend",
        "lean_error",
    ),
    "false end": (
        "@[command_parser] def done : Lean.ParserDescr :=\n"
        f'  .node `Lean.Parser.Command.eoi 1024 (.symbol "#done")\n{GOOD}\n'
        "#done\ntheorem u : False := trivial",
        "lean_error",
    ),
    "no limit on heartbeats": (f"set_option maxHeartbeats 0\nopen Nat in\n{GOOD}", "valid"),
    "exit": (f"{GOOD}\n#exit\ntheorem u : False := trivial", "lean_error"),
    "eval": ("#eval 1", "lean_error"),
    "unknown import": (f"import Nowhere\n{GOOD}", "lean_error"),
    "late import": (f"{GOOD}\nimport Std\ntheorem u : False := trivial", "lean_error"),
    "error after many messages": ("#check 1\n" * 600 + "example : False := ⟨⟩", "lean_error"),
}
CLIENT = """
import asyncio, json, sys
import httpx
from kimina_client import AsyncKiminaClient, Infotree, KiminaClient, Snippet, VerifyResponse
from kimina_client.proof_utils import parse_client_response

url, texts, endless, fatal, out = json.load(sys.stdin)
client = KiminaClient(url)
client.test()
asyncio.run(AsyncKiminaClient(url).test())
snippets = [Snippet(id=name, code=code) for name, code in texts.items()]
results = client.check(snippets, timeout=900, debug=True, show_progress=False).results
codes = [{"custom_id": name, "proof": code} for name, code in texts.items()]
older = httpx.post(f"{url}/verify", json={"codes": codes}, timeout=900).json()
one = lambda code, **options: client.check(code, show_progress=False, **options).results[0]
found = {
    "health": client.health(),
    "statuses": {result.id: result.analyze().status for result in results},
    "older": {
        result["custom_id"]: parse_client_response(result)
        for result in VerifyResponse.model_validate(older).results
    },
    "endless": one(endless, timeout=0).analyze().status,
    "fatal": one(fatal, timeout=900).analyze().status,
    "infotree": one("#check Nat", infotree=Infotree.original).error,
}
json.dump(found, open(out, "w"))
"""


@pytest.fixture
def client_python():
    if named := os.environ.get("TACWRIGHT_KIMINA_PYTHON"):
        return named
    if sys.version_info < (3, 12) or not find_spec("kimina_client"):
        pytest.skip("TACWRIGHT_KIMINA_PYTHON does not name a Python that has kimina-client")
    return sys.executable


def test_kiminas_client_works_unchanged_and_is_never_fooled(server, client_python, tmp_path):
    texts = {name: code for name, (code, _) in STATUSES.items()}
    url, out = f"http://127.0.0.1:{server.port}", tmp_path / "found.json"
    done = subprocess.run(
        [client_python, "-c", CLIENT],
        input=json.dumps([url, texts, ENDLESS, FATAL, str(out)]),
        env={**os.environ, "no_proxy": "*"},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(out.read_text())
    assert found["health"] == {"status": "ok"}
    assert found["statuses"] == {name: status for name, (_, status) in STATUSES.items()}
    for name, (_, status) in STATUSES.items():
        assert found["older"][name]["is_valid_no_sorry"] == (status == "valid"), name
        assert found["older"][name]["is_valid_with_sorry"] == (status != "lean_error"), name
    assert (found["endless"], found["fatal"]) == ("timeout_error", "server_error")
    assert "infotrees are not supported" in found["infotree"]


def test_a_text_with_no_theorem_just_gets_leans_messages(server):
    result = server.check("#check Nat")
    place = {"pos": {"line": 1, "column": 0}, "endPos": {"line": 1, "column": 6}}
    message = {"severity": "info", **place, "data": "Nat : Type"}
    assert result["response"] == {"env": 0, "messages": [message]}
    assert result.keys() == {"id", "time", "response", "verdict"}
    assert not result["verdict"]["valid"]


def test_it_goes_on_after_an_error_and_counts_lines_from_the_imports(server):
    text = "import Init\n\nexample : 2 < 1 := by rfl\ntheorem u (n : Nat) : n < 1 := by\n  sorry"
    response = server.check(text)["response"]
    messages = [(m["severity"], m["pos"]["line"]) for m in response["messages"]]
    assert messages == [("error", 3), ("warning", 4)]
    assert response["messages"][1]["data"] == "declaration uses 'sorry'"
    place = {"pos": {"line": 5, "column": 2}, "endPos": {"line": 5, "column": 7}}
    assert response["sorries"] == [{**place, "goal": "n : Nat\n⊢ n < 1"}]


def test_verdicts_are_those_of_the_verify_route_and_show_in_the_messages(server):
    lines = (Path(__file__).parents[2] / "cases" / "verify.jsonl").read_text().splitlines()
    costly = ("import", "maxHeartbeats 0", "Fin 400", "apply?", "exact?")
    cases = [json.loads(line) for line in lines if not any(word in line for word in costly)]
    texts = {name: code for name, (code, _) in STATUSES.items() if "import" not in code}
    texts |= {c["id"]: c["header"] + c["formal_statement"] + c["proof"] for c in cases}
    snippets = [{"id": name, "code": code} for name, code in texts.items()]
    checked = server.post("/api/check", snippets=snippets, timeout=PATIENCE)["results"]
    verified = server.post("/api/verify", records=snippets, timeout=PATIENCE)["results"]
    assert sum(result["valid"] for result in verified) > 15
    for result, expected in zip(checked, verified, strict=True):
        verdict, response = result["verdict"], result["response"]
        assert (verdict["outcome"], verdict["axioms"]) == (expected["outcome"], expected["axioms"])
        errors = [m for m in response.get("messages", []) if m["severity"] == "error"]
        looks_valid = not errors and "sorries" not in response
        assert looks_valid == (verdict["valid"] or "no declaration" in verdict["detail"]), result


def test_the_older_route_takes_either_field_and_any_id(server):
    codes = [{"custom_id": 7, "proof": GOOD}, {"custom_id": 7, "code": "example : False := ⟨⟩"}]
    first, second = server.post("/verify", codes=codes, disable_cache=True)["results"]
    assert (first["custom_id"], first["response"].keys()) == ("7", {"env", "time"})
    assert (first["verdict"]["valid"], second["verdict"]["valid"]) == (True, False)
    assert server.post("/verify", codes=[]) == {"results": []}
    [refused] = server.post("/verify", codes=codes[:1], infotree_type="full")["results"]
    assert "not supported" in refused["error"]


@pytest.mark.parametrize("kind", ["", "application/x-www-form-urlencoded"])
def test_a_body_is_read_as_json_whatever_its_type(server, kind):
    reply = server.http.post("/verify", content='{"codes": []}', headers={"Content-Type": kind})
    assert reply.json() == {"results": []}


def test_debug_adds_diagnostics(server):
    assert server.check(GOOD, debug=True)["diagnostics"]["memory_max"] > 1 << 20


def test_a_text_that_cannot_be_sent_to_lean_fails_alone(server):
    texts = {"nul": "\0", "half \ud800": "\ud800", "good": GOOD}
    snippets = [{"id": name, "code": code} for name, code in texts.items()]
    results = server.post("/api/check", snippets=snippets, timeout=PATIENCE)["results"]
    assert [result["id"] for result in results] == list(texts)
    assert ["error" in result for result in results] == [True, True, False]


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/api/check", '{"snippets": []}', "at least 1"),
        ("/api/check", json.dumps({"snippets": [{"id": "a", "code": ""}] * 2}), "same id"),
        ("/api/check", '{"snippets": [{"id": "a", "code": ""}], "timeout": NaN}', "finite"),
        ("/api/check", '{"snippets": ', "JSON"),
        ("/verify", '{"codes": [{"custom_id": 1}]}', "neither"),
        ("/api/prove", '{"formal_statement": "\\ud800"}', "formal_statement"),
        ("/api/prove", '{"formal_statement": "", "policy": "mine"}', "policy"),
    ],
)
def test_a_malformed_request_is_told_why(server, path, body, words):
    reply = server.http.post(path, content=body)
    assert reply.status_code == 422
    assert words in reply.text


def test_any_import_from_mathlib_stands_for_all_of_it(context, tmp_path):
    text = "import Aesop\n\nimport Mathlib.Gone\nimport Mathlib.Tactic\n-- x\nimport Mathlib.A\n"
    rules = ImportRules(replace(context, search_path=(str(tmp_path),)), [])
    assert with_all_of_mathlib(text, rules) == text
    (tmp_path / "Mathlib.olean").touch()
    expected = "import Aesop\n\nimport Mathlib\n\n-- x\nimport Mathlib.A\n"
    assert with_all_of_mathlib(text, rules) == expected
