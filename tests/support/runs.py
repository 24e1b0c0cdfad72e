"""Runs that are written by hand, for testing the store and reports. They claim no real proof."""

from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings
from tacwright.runs.identity import identity
from tacwright.runs.records import Result, RunDefinition
from tacwright.runs.trace import Trace
from tacwright.runs.writer import write_run

LETTERS = {
    "P": Outcome.PROVED,
    "D": Outcome.DISPROVED,
    "t": Outcome.TIMEOUT,
    "b": Outcome.BROKEN_STATEMENT,
    "s": Outcome.SKIPPED,
    "!": Outcome.CRASHED,
    "m": Outcome.MODEL_ERROR,
    "u": Outcome.UNAUDITED,
}


def problem(name, header=""):
    return Problem(name, header, f"theorem {name} : True := by", name)


def definition(passes=1, settings=None, **fields):
    fields = {"dataset": "set.jsonl", "hash": "abc", "lean": "4.33.0", "packages": {}, **fields}
    return RunDefinition(settings=identity(EvalSettings(**settings or {})), passes=passes, **fields)


def result(number, letter, **fields):
    proof = {"proof": "\n  trivial", "length": 1} if letter in "PD" else {}
    return Result(number, LETTERS[letter], **{"seconds": 1.0, **proof, **fields})


def begin(run, problems, defined):
    with run.listing() as add:
        for item in problems:
            add(item, None)
        run.define(defined)
    run.begin_invocation({})


def make_run(folder, table, passes=None, traces=None, **fields):
    """`table` gives each problem, or its name, its results or one of `LETTERS` for each pass.

    A dot is a pass that was not made. `traces` is keyed on the id and the pass.
    """
    problems = [problem(key) if isinstance(key, str) else key for key in table]
    with write_run(folder) as run:
        begin(run, problems, definition(passes or max(map(len, table.values())), **fields))
        with run.transaction():
            for number, (item, row) in enumerate(zip(problems, table.values(), strict=True), 1):
                for place, made in enumerate(row):
                    if made != ".":
                        made = result(place, made) if isinstance(made, str) else made
                        run.record(number, made, (traces or {}).get((item.id, place), Trace()))
    return folder
