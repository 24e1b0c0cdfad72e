"""Proofs as Lean files and as Parquet."""

import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tacwright.core.errors import InputError
from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.evaluation.union import shortest_proofs
from tacwright.runs.reader import Run
from tacwright.runs.schema import storable

_MARK = ".tacwright-export"
_NAMELESS = re.compile(
    r"(/-.*?-/|--[^\n]*)|\b(?:example|instance(?:\s*\(priority\s*:=[^)]*\))?)\b", re.DOTALL
)
_ROWS_AT_ONCE = 500
_NAME_BYTES = 180


def claim(problem: Problem, outcome: Outcome) -> tuple[str, str]:
    """The header and the statement that a settling attempt's proof follows.

    A disproof is of the whole type, so the statement stands first, unproved, for it to name.
    """
    if outcome is not Outcome.DISPROVED:
        return problem.header, problem.hole.before if problem.hole else problem.statement
    statement, name = problem.statement, problem.name
    if not name:
        name = "statement"
        if word := next((m for m in _NAMELESS.finditer(statement) if not m[1]), None):
            statement = f"{statement[: word.start()]}theorem {name}{statement[word.end() :]}"
    opposite = f"{name[:-1]}_false»" if name.endswith("»") else f"{name}_false"
    return (
        f"{problem.header}{statement}\n  sorry\n\n",
        f"theorem {opposite} : ¬ type_of% @{name} := by",
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole."""
    if path.is_dir():
        raise InputError(f"{path}: cannot be written: it is a folder")
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def export_lean(runs: Sequence[Run], folder: Path) -> int:
    """One file for each settled problem, with its shortest proof. Returns how many."""
    for run in runs:
        if run.definition.lean.startswith("Isabelle"):
            raise InputError(f"{run.folder}: its proofs are Isabelle's; use --export-parquet")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Files are named as a dataset's own are, and must not take their place.
        if any(folder.glob("*.lean")) and not (folder / _MARK).exists():
            raise InputError(f"{folder}: it has Lean files that no export wrote; name a new folder")
        (folder / _MARK).touch()
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None
    taken: set[str] = set()
    for run, number, outcome, proof in shortest_proofs(runs):
        problem = run.entry(number).problem
        with replacing(folder / f"{_file_name(problem.id, taken)}.lean") as draft:
            rest = problem.hole.after if problem.hole else "\n"
            draft.write_bytes(f"{''.join(claim(problem, outcome))}{proof}{rest}".encode())
    return len(taken)


def _file_name(identifier: str, taken: set[str]) -> str:
    """Safe in any folder, and distinct where letter case is not."""
    safe = re.sub(r"[^\w.'-]+", "_", identifier).lstrip(".-") or "problem"
    stem = safe.encode()[:_NAME_BYTES].decode(errors="ignore")
    names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def export_sorrydb(runs: Sequence[Run], path: Path) -> int:
    """SorryDB's list of results: each `sorry` that was posed, with its shortest proof or null.

    Returns how many have a proof.
    """
    results: dict[str, dict[str, Any]] = {}
    for run in runs:
        for standing in run.standings():
            hole = run.entry(standing.number).problem.hole
            if hole and hole.record:
                last = standing.best
                feedback = f"{last.outcome}: {last.detail}" if last else "it was not attempted"
                unproved = {"proof": None, "proof_verified": False, "feedback": feedback}
                results[hole.record] = {"sorry": json.loads(hole.record), **unproved}
    if not results:
        raise InputError("--export-sorrydb: no problem of these runs is from a SorryDB list")
    for run, number, _, proof in shortest_proofs(runs):
        if (hole := run.entry(number).problem.hole) and hole.record:
            results[hole.record] |= {"proof": proof, "proof_verified": True, "feedback": None}
    with replacing(path) as draft:
        draft.write_text(json.dumps(list(results.values()), indent=2) + "\n")
    return sum(result["proof_verified"] for result in results.values())


def export_parquet(runs: Sequence[Run], path: Path) -> int:
    """One row for each distinct proof in each run. Returns how many."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    texts = ("run", "id", "split", "outcome", "header", "formal_statement", "proof", "strategy")
    columns: dict[str, pa.DataType] = {
        **dict.fromkeys(texts, pa.string()),
        **dict.fromkeys(("pass_number", "length"), pa.int64()),
        "seconds": pa.float64(),
        "axioms": pa.list_(pa.string()),
    }
    schema = pa.schema(columns)
    rows, count = (row for run in runs for row in _rows(run)), 0
    with replacing(path) as draft, pq.ParquetWriter(draft, schema, compression="zstd") as writer:
        while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            writer.write_table(pa.Table.from_pylist(batch, schema))
            count += len(batch)
    return count


def _rows(run: Run) -> Iterator[dict[str, Any]]:
    for standing in run.standings():
        distinct = {r.proof: r for r in reversed(standing.results) if r.proof is not None}
        if not distinct:
            continue
        problem = run.entry(standing.number).problem
        for result in sorted(distinct.values(), key=lambda result: result.pass_number):
            header, statement = claim(problem, result.outcome)
            yield {
                "run": storable(str(run.folder)),
                "id": problem.id,
                "split": problem.split,
                "outcome": result.outcome.value,
                "header": header,
                "formal_statement": statement,
                "proof": result.proof,
                "strategy": result.strategy,
                "pass_number": result.pass_number,
                "length": result.length,
                "seconds": result.seconds,
                "axioms": result.axioms,
            }
