import json

import pytest
from support.runs import definition, make_run

from tacwright.core.errors import InputError
from tacwright.core.settings import EvalSettings
from tacwright.runs.identity import identity, require_same
from tacwright.runs.reader import read_run
from tacwright.runs.writer import write_run

STORED = {"settings": {"policy": "m@http://one:8000/v1", "width": 2}, "packages": {"mathlib": "1a"}}


def resume(folder, passes=2, settings=None, **fields):
    fields = {**STORED, **fields, "settings": {**STORED["settings"], **(settings or {})}}
    with read_run(folder) as run:
        require_same(run, definition(passes, **fields), EvalSettings)


@pytest.fixture
def folder(tmp_path):
    return make_run(tmp_path, {"a": "tt"}, **STORED)


def test_the_machine_and_the_server_may_change_and_passes_may_grow(folder):
    elsewhere = {"jobs": 7, "memory": 3, "concurrency": 5, "requests": 9, "install": False}
    elsewhere |= {"lean": "/a", "project": "/b", "repl": "/c", "checkout": "/d"}
    elsewhere |= {"policy": "m@https://two/v1", "timeout": 600}
    assert identity(EvalSettings(**elsewhere, width=2)) == identity(
        EvalSettings(**STORED["settings"])
    )
    resume(folder, 3, elsewhere, dataset="moved.jsonl")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"settings": {"width": 4, "seed": 1}}, "--width was 2 and is now 4; --seed was 0 and is"),
        ({"settings": {"policy": "n@http://one:8000/v1"}}, '--policy was ["m"] and is now ["n"]'),
        ({"settings": {"stop_early": True}}, "--stop-early was false and is now true"),
        ({"settings": {"limit": 3}}, "--limit was not set and is now 3"),
        ({"settings": {"timeout": 20}}, "--timeout was 600.0 and is now 20.0"),
        ({"passes": 1}, "--passes was 2 and is now 1"),
        ({"hash": "def"}, "the dataset's hash was"),
        ({"lean": "4.9.0"}, "Lean's version was"),
        ({"packages": {"mathlib": "2b"}}, 'the revision of mathlib was "1a" and is now "2b"'),
    ],
)
def test_each_difference_is_named(folder, change, named):
    with pytest.raises(InputError) as refusal:
        resume(folder, **change)
    assert named in str(refusal.value)


def test_a_setting_newer_than_the_run_was_at_its_default(folder):
    older = definition(2, **STORED)
    del older.settings["repairs"], older.settings["disprove"]
    with write_run(folder) as run:
        run.define(older)
    resume(folder)
    with pytest.raises(InputError, match="--disprove was false"):
        resume(folder, settings={"disprove": True})


def test_no_address_is_kept():
    url = "@https://host/v1"
    chosen = {"policy": [f"p{url}"], "critic": f"c{url}", "prover": f"w{url}", "strategy": "critic"}
    kept = identity(EvalSettings(**chosen))
    assert (kept["policy"], kept["critic"], kept["prover"]) == (["p"], "c", "w")
    assert "host" not in json.dumps(kept)


def test_a_pass_is_longer_with_models():
    assert EvalSettings(policy="portfolio").timeout == 20
    assert EvalSettings(prover="m").timeout == 600
    assert EvalSettings(prover="m", timeout=20).timeout == 20
