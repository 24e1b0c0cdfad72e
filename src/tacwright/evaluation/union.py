"""Several runs as one: a problem is proved if any of them proved it."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict

from tacwright.core.outcomes import Outcome
from tacwright.evaluation.estimates import wilson
from tacwright.evaluation.summary import Summary
from tacwright.runs.reader import Run
from tacwright.runs.records import Standing


def problem_key(standing: Standing) -> str:
    """An id alone may be a line number, or name another wording of the statement."""
    return hashlib.sha256(f"{standing.id}\0{standing.statement}".encode()).hexdigest()[:20]


@contextmanager
def _joined(runs: Sequence[Run]) -> Iterator[sqlite3.Connection]:
    """Each run's best attempt at each problem, in a scratch database that spills to disk."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE best (key, run, number, outcome, length, proof)")
        database.executemany(
            "INSERT INTO best VALUES (?, ?, ?, ?, ?, ?)",
            (
                (problem_key(standing), index, standing.number)
                + ((b.outcome, b.length, b.proof) if (b := standing.best) else (None, None, None))
                for index, run in enumerate(runs)
                for standing in run.standings()
            ),
        )
        yield database


def union(runs: Sequence[Run], summaries: Sequence[Summary]) -> Summary:
    """The papers' accumulative figure. It has no one budget, so it is no pass@k."""
    with _joined(runs) as database:
        problems, shared, proved, disproved, broken = database.execute(
            "SELECT count(*), total(runs = :runs), total(proved), total(disproved AND NOT proved), "
            "total(broken AND NOT tried) FROM ("
            "SELECT count(DISTINCT run) AS runs, max(outcome IS 'proved') AS proved, "
            "max(outcome IS 'disproved') AS disproved, "
            "max(outcome IS 'broken_statement') AS broken, "
            "max(outcome IS NOT NULL AND outcome IS NOT 'broken_statement') AS tried "
            "FROM best GROUP BY key)",
            {"runs": len(runs)},
        ).fetchone()
    return {
        "union": [summary["run"] for summary in summaries],
        "complete": all(summary["complete"] for summary in summaries),
        "problems": problems,
        "problems_in_every_run": int(shared),
        "attempts": sum(summary["attempts"] for summary in summaries),
        "proved": int(proved),
        "disproved": int(disproved),
        "broken_statements": int(broken),
        "infrastructure_failures": sum(s["infrastructure_failures"] for s in summaries),
        "solved": asdict(wilson(proved, problems)),
    }


def shortest_proofs(runs: Sequence[Run]) -> Iterator[tuple[Run, int, Outcome, str]]:
    """For each settled problem: a run, its number there, and its shortest proof or disproof."""
    with _joined(runs) as database:
        rows = database.execute(
            "SELECT run, number, outcome, proof FROM (SELECT *, row_number() OVER ("
            "PARTITION BY key ORDER BY outcome IS NOT 'proved', length, length(proof), run"
            ") AS place FROM best WHERE proof IS NOT NULL) WHERE place = 1 ORDER BY run, number"
        )
        for index, number, outcome, proof in rows:
            yield runs[index], number, Outcome(outcome), proof
