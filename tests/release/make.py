"""Makes a release's fixtures from the inputs in FOLDER. Once it is out, they are never made afresh.

    PYTHONPATH=RELEASE/src:tests python tests/release/make.py FOLDER

The release's own commands write everything. After that, the working folder is cut from the paths
that they stored, and what tells of this machine or is not needed to resume is left out.
"""

import asyncio
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from support import release
from support.commands import running, tacwright, wait_until
from support.projects import own_cache

LEFT_OUT = ("logs", "parts", "*.lock", "*.log", "*.html")


def attempts(folder):
    with suppress(sqlite3.Error):
        address = f"{(folder / 'run.sqlite').as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute("SELECT count(*) FROM attempts").fetchone()[0]
    return 0


def kill_midway(command, work, condition):
    with running(*command, cwd=work) as process:
        wait_until(lambda: condition() or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()


def make(work):
    """Returns what each command printed."""
    printed = {"extract": tacwright(*release.EXTRACT, cwd=work).stdout}
    (work / "hints.txt").write_text(
        (work / "plan.txt").read_text().strip()
        + " := by\n  intro xs\n  induction xs <;> simp_all [sumFrom, Nat.add_assoc]\n"
    )
    tacwright("prove", "Planned.lean", "--plan", "hints.txt", cwd=work)
    (work / "hints.txt").unlink()
    kill_midway(release.EVAL, work, lambda: attempts(work / "eval") >= 3)
    kill_midway(release.ITERATE, work, lambda: attempts(work / "iterate/rounds/002/search"))
    kill_midway(release.SELFPLAY, work, lambda: attempts(work / "selfplay/rounds/001/search"))
    shutil.copytree(work / "iterate/rounds/000/policy", work / "policy")
    printed["train"] = tacwright(*release.CRITIC, cwd=work).stdout
    shutil.rmtree(work / "policy")
    return printed


def make_relative(work):
    def cut(text):
        return text.replace(f"{work}/", "")

    for file in list(work.rglob("*.sqlite")):
        with closing(sqlite3.connect(file, isolation_level=None)) as database:
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'facts'").fetchone():
                database.execute("UPDATE facts SET value = replace(value, ?, '')", (f"{work}/",))
                details = "json_remove(replace(details, ?, ''), '$.platform')"
                database.execute(f"UPDATE sittings SET details = {details}", (f"{work}/",))
            database.execute("VACUUM")
    for file in work.rglob("*.json"):
        file.write_text(cut(file.read_text()))
    for file in work.glob("data/theorems/*.parquet"):
        table = pq.read_table(file)
        rows = [{**row, "file": cut(row["file"])} for row in table.to_pylist()]
        pq.write_table(pa.Table.from_pylist(rows, table.schema), file)


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(shutil.copytree(folder, Path(scratch, "work")))
        (work / "cache").mkdir()
        os.environ |= own_cache(work / "cache")
        links = list((work / "cache").iterdir())
        printed = make(work)
        make_relative(work)
        left_out = shutil.ignore_patterns(*LEFT_OUT, *(link.name for link in links))
        shutil.copytree(work, folder, ignore=left_out, dirs_exist_ok=True)
        commands = {
            **release.READ_ONLY,
            **{each[0]: each for each in (release.PLANNED, release.EVAL)},
            **{each[0]: each for each in (release.ITERATE, release.SELFPLAY)},
            "report": ("report", "eval", "--json", "--no-html"),
        }
        results = release.in_one_process(*commands.values(), cwd=work)
        printed |= {name: output for name, (_, output) in zip(commands, results, strict=True)}
        assert all(printed.values()), printed
        surface = {
            "commands": release.command_facts(),
            "python": release.python_facts(),
            "routes": release.route_facts(),
            "tools": asyncio.run(release.tool_facts(work)),
            **{f"{name} --json": release.fields(output) for name, output in printed.items()},
        }
    text = json.dumps({name: sorted(facts) for name, facts in surface.items()}, indent=0)
    (folder / "surface.json").write_text(text + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
