"""`python:module:name`: who may write it, and runs that are resumed with it."""

import json
import sys

import pytest
from support.commands import tacwright as command
from support.commands import write_records

import tacwright
from tacwright.config import settings_for
from tacwright.core.plugin import PLUGGABLE, Plugin
from tacwright.core.settings import EvalSettings
from tacwright.runs.reader import read_run

MODULE = """
from pathlib import Path

Path("imported").touch()

def policy(goals):
    with open("asked", "a") as log:
        print(goals.rpartition("⊢ ")[2], file=log)
    if "2" in goals and not Path("mended").exists():
        raise ValueError("not yet")
    return [("omega", -0.1)]
"""


@pytest.fixture
def folder(context, tmp_path, monkeypatch):
    (tmp_path / "my_policy.py").write_text(MODULE, "utf-8")
    statements = [f"theorem t{k} (n : Nat) : n < n + {k} := by" for k in (1, 2)]
    write_records(tmp_path / "p.jsonl", [{"formal_statement": each} for each in statements])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("my_policy", None)


def test_a_run_made_with_the_name_resumes_with_the_object_and_redoes_only_its_error(folder):
    # Unlike `python -m`, the installed command does not look in the working folder by itself.
    flags = ["--run", "r", "--policy", "python:my_policy:policy", "--jobs", 1, "--json"]
    done = command("eval", "p.jsonl", *flags, env={"PYTHONSAFEPATH": "1"})
    assert "raised ValueError: not yet" in done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["proved"] == 1
    with read_run(folder / "r") as run:
        (failed,) = [r for s in run.standings() for r in s.results if r.outcome == "model_error"]
    assert 'my_policy.py", line 10, in policy' in failed.detail

    (folder / "mended").touch()
    (folder / "asked").unlink()
    sys.path.append(str(folder))
    policy = __import__("my_policy").policy
    assert tacwright.evaluate("p.jsonl", run="r", policy=policy, jobs=1)["proved"] == 2
    assert (folder / "asked").read_text("utf-8") == "n < n + 2\n"
    with pytest.raises(tacwright.TacwrightError, match=r"--policy was .*my_policy"):
        tacwright.evaluate("p.jsonl", run="r", policy=lambda goals: [], jobs=1)


@pytest.mark.parametrize("role", PLUGGABLE)
@pytest.mark.parametrize("table", ["", "[eval]\n"])
def test_a_settings_file_cannot_name_code(folder, role, table):
    name = '"python:my_policy:policy"'
    value = f'["builtin", {name}]' if table and role == "policy" else name
    (folder / "tacwright.toml").write_text(f"{table}{role} = {value}\n")
    with pytest.raises(tacwright.TacwrightError, match=r"tacwright.toml: .*only a flag or an arg"):
        tacwright.evaluate("p.jsonl", run="r")
    assert not (folder / "imported").exists()


def test_settings_that_are_read_back_from_anywhere_are_not_code():
    settings = settings_for(EvalSettings, "eval", None, {"policy": "python:math:sqrt"})
    assert isinstance(settings.policy[0], Plugin)
    with pytest.raises(tacwright.TacwrightError, match="only a flag or an argument"):
        EvalSettings.checked(**json.loads(settings.model_dump_json()))


def test_a_served_model_may_be_called_python():
    name = "python:7b@http://localhost:8000/v1"
    (kept,) = settings_for(EvalSettings, "eval", None, {"policy": name}).policy
    assert (kept, type(kept)) == (name, str)


def test_lambdas_are_told_apart_by_their_code():
    one, same, other = lambda _: ["rfl"], lambda _: ["rfl"], lambda _: ["simp"]
    assert Plugin.of(one) == Plugin.of(same) != Plugin.of(other)
