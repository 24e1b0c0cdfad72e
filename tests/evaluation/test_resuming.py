"""A run resumes only while the project's modules that its problems import are as they were."""

import shutil

import pytest
from support.commands import write_records
from support.projects import WITH_PATH_DEPENDENCY, lake_build, write_files

import tacwright as api
from tacwright.core.errors import InputError
from tacwright.runs.reader import read_run
from tacwright.runs.writer import write_run

FILES = {
    **WITH_PATH_DEPENDENCY,
    "app/App.lean": "import Defs\n",
    "app/App/Other.lean": "def other := 1\n",
}
RECORD = {"header": "import App", "formal_statement": "theorem c : cap = 3 := by"}


def test_a_changed_import_stops_a_resume_and_nothing_else_does(context, tmp_path):
    run, home = tmp_path / "run", write_files(tmp_path / "first", FILES)
    write_records(home / "app/set.jsonl", [RECORD])

    def evaluate(passes):
        options = {"passes": passes, "jobs": 1, "timeout": 900, "expansions": 1}
        api.evaluate(home / "app/set.jsonl", run=run, **options)

    lake_build(context, home / "app", "App", "App.Other")
    evaluate(1)
    with read_run(run) as stored:
        assert stored.imports.keys() == {"App", "Defs"}
    # Another checkout, with its own build and an edit that no problem imports.
    home = shutil.copytree(home, tmp_path / "second", ignore=shutil.ignore_patterns(".lake"))
    write_files(home, {"app/App/Other.lean": "def other := 2\n"})
    with pytest.raises(InputError, match="import App, Defs, whose build is gone"):
        evaluate(2)
    lake_build(context, home / "app", "App", "App.Other")
    evaluate(2)
    lake_build(context, write_files(home, {"lib/Defs.lean": "def cap := 4\n"}) / "app", "Defs")
    with pytest.raises(InputError, match="import Defs, whose build has changed"):
        evaluate(3)
    with write_run(run) as stored:
        assert stored.definition.passes == 2
        stored.database.execute("DELETE FROM facts WHERE name = 'imports'")
    evaluate(2)
    with read_run(run) as stored:
        assert stored.imports.keys() == {"App", "Defs"}
