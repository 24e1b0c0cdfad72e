"""The Python interface, and the examples of docs/python.md and docs/extending.md."""

import asyncio
import re
import shutil
from pathlib import Path

import pytest
from support.stock import stock_complaints

import tacwright

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/python.md").read_text("utf-8")
EXTENDING = (ROOT / "docs/extending.md").read_text("utf-8")
EXAMPLE = re.compile(r"^```python\n(.*?)^```\s+```text\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXAMPLES = EXAMPLE.findall(MANUAL)
GOOD = {"formal_statement": "example : 1 = 1 :=", "proof": "rfl"}


@pytest.fixture
def checkout(context, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(("code", "printed"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_the_manual_shows(checkout, capsys, code, printed):
    # The manual's time limits are for an idle machine.
    exec(re.sub(r"timeout=\d+", "timeout=900", code), {})
    assert capsys.readouterr().out == printed
    assert (checkout / "examples/Sorting.lean").read_bytes() == (
        ROOT / "examples/Sorting.lean"
    ).read_bytes()


def test_the_examples_of_your_own_code_follow_on_from_one_another(checkout, capsys):
    examples, names = EXAMPLE.findall(EXTENDING), {}
    assert len(examples) == EXTENDING.count("```python")
    for code, printed in examples:
        exec(code, names)
        assert capsys.readouterr().out == printed, code


def test_the_manual_runs_every_example_and_names_all_that_is_public():
    assert len(EXAMPLES) == MANUAL.count("```python")
    for name in tacwright.__all__:
        assert getattr(tacwright, name)
        assert re.search(rf"`{name}[`(]", MANUAL + EXTENDING), name
    assert not hasattr(tacwright, "Pool")


def test_write_puts_the_edited_text_on_disk(context, tmp_path):
    file = tmp_path / "A.lean"
    file.write_text("example (n : Nat) : n < n + 1 := sorry\n")
    missing, result = tacwright.prove(tmp_path / "No.lean", str(file), write=True, timeout=900)
    assert "No such file" in missing.error
    assert (result.written, result.error, result.edited) == (True, None, file.read_text())
    assert stock_complaints(context, result.edited) == []


async def test_the_blocking_functions_work_inside_a_running_loop_as_in_a_notebook(context):
    assert asyncio.get_running_loop()
    good, malformed = tacwright.verify(iter([GOOD, {"id": "x"}]), jobs=1)
    assert (good.id, good.valid, good.input_error) == (1, True, None)
    assert (malformed.id, malformed.valid) == ("x", False)
    assert malformed.input_error.startswith("record 2: ")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tacwright.prove("A.lean", time_out=5), "time_out: there is no such setting"),
        (lambda: tacwright.prove("A.lean", jobs=0), "jobs: .* not 0"),
        (lambda: tacwright.verify([GOOD], write=True), "write: there is no such setting"),
        (lambda: tacwright.verify("nowhere.jsonl"), "nowhere.jsonl: cannot be read"),
        (lambda: tacwright.verify([GOOD], lean="nowhere/lean"), "nowhere/lean"),
    ],
)
def test_bad_options_and_set_up_raise(call, words):
    with pytest.raises(tacwright.TacwrightError, match=words):
        call()
