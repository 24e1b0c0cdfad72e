"""Counts what Tacwright and Lean's own tactics prove. Stock Lean scores every proof.

    strength.py make SET [FILE...]          makes a set of holes; by default, the library set
    strength.py holes SET --run DIR         runs Tacwright on that set
    strength.py theories HALF --run DIR     runs it on the `open` or the `sealed` theories
    strength.py baseline SET|HALF --run DIR runs each of Lean's own tactics once

Tacwright has one worker. Flags that are not listed here, such as `--policy`, are passed on to it.
Results are kept in DIR as they come, and the same command resumes. The totals are printed as JSON,
with no statement and no proof. For files that import a Lake project, run this under `lake env`.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from holes import LeanStopped, StockLean, hole, proofs_in, with_holes
from theories.reader import HALVES, problems

from tacwright.cli.output import tell
from tacwright.core.errors import SetupError
from tacwright.lean.toolchain import find_toolchain

LIBRARY = [
    *(f"List/{name}" for name in ("Sublist", "Erase", "Count", "Zip", "Perm", "TakeDrop")),
    *("Nat/Gcd", "Nat/Lemmas", "Int/Gcd", "Option/Lemmas"),
]
BASELINE = ["rfl", "decide", "omega", "simp_all", "grind", "exact?", "try?"]
ORIGINALS, RESULTS = "originals.json", "results.json"
Row = dict[str, Any]


class Run:
    """A folder of results, which belongs to one set and one choice of settings."""

    def __init__(self, folder: Path, settings: Row) -> None:
        self.folder, self.file = folder, folder / RESULTS
        folder.mkdir(parents=True, exist_ok=True)
        self.stored: Row = {"settings": settings, "results": {}}
        if self.file.exists():
            self.stored = json.loads(self.file.read_text("utf-8"))
        earlier = self.stored["settings"]
        if changed := [key for key in settings if earlier.get(key) != settings[key]]:
            raise SystemExit(f"{folder}: it was run with other {changed[0]}; name a new --run")

    def once(self, key: str, measure: Callable[[], Any]) -> Any:
        if key not in self.stored["results"]:
            self.stored["results"][key] = measure()
            self._save()
        return self.stored["results"][key]

    def tacwright(self, *arguments: object) -> str:
        """What it says goes to a log, where a sealed statement can stay unread."""
        log = self.folder / "tacwright.log"
        with log.open("a", encoding="utf-8") as errors:
            done = subprocess.run(
                [sys.executable, "-m", "tacwright", *map(str, arguments)],
                stdout=subprocess.PIPE,
                stderr=errors,
                # Otherwise `prove` would recall the lemmas that an earlier run found.
                env={**os.environ, "TACWRIGHT_SUBGOAL_CACHE": str(self.folder)},
                encoding="utf-8",
            )
        # For `prove`, status 1 only says that some holes stay open.
        if done.returncode not in ((0, 1) if arguments[0] == "prove" else (0,)):
            status = done.returncode
            raise SystemExit(f"tacwright {arguments[0]} ended with status {status}; see {log}")
        return done.stdout

    def _save(self) -> None:
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(self.stored, ensure_ascii=False, indent=1), "utf-8")
        draft.replace(self.file)


def make(lean: StockLean, folder: Path, files: list[Path], per_file: int, seed: int) -> Row:
    library = lean.toolchain.prefix / "src/lean/Init/Data"
    originals: dict[str, str] = {}
    for file in files or [library / f"{name}.lean" for name in LIBRARY]:
        name = f"{file.resolve().parent.name}{file.name}"
        if name in originals:
            raise SystemExit(f"{file}: an earlier file has the same name and folder name")
        holed = with_holes(file.read_text("utf-8"), per_file, seed)
        if not proofs_in(holed):
            tell(f"{file}: left out, since it has no theorem to copy")
        elif errors := lean.score(holed, {}).errors:
            tell(f"{file}: left out, since it does not compile: {errors[0].splitlines()[0]}")
        else:
            originals[name] = holed
    if not originals:
        raise SystemExit(f"{folder}: no file gave a hole")
    folder.mkdir(parents=True, exist_ok=True)
    for name, holed in originals.items():
        (folder / name).write_text(holed, "utf-8")
    (folder / ORIGINALS).write_text(json.dumps(originals), "utf-8")
    return {"files": len(originals), "holes": sum(len(proofs_in(t)) for t in originals.values())}


def read_set(folder: Path) -> dict[str, str]:
    if not (folder / ORIGINALS).is_file():
        raise SystemExit(f"{folder}: it is not a set of holes; `make` writes one")
    return json.loads((folder / ORIGINALS).read_text("utf-8"))


def prove_holes(lean: StockLean, run: Run, originals: dict[str, str], flags: list[str]) -> Row:
    def measure(name: str) -> Row:
        (file := run.folder / name).write_text(originals[name], "utf-8")
        printed = run.tacwright("prove", file, "--write", "--json", *flags)
        rows = [json.loads(line) for line in printed.split("\n") if line]
        rows = [row for row in rows if "hole_" in row["declaration"]]
        if not rows:
            raise SystemExit(f"{file}: tacwright prove reported no hole; see the log beside it")
        score = lean.score(originals[name], proofs_in(file.read_text("utf-8")))
        return {"proved": score.proved, "errors": score.errors, "holes": rows}

    totals = Counter[str]()
    for name, original in originals.items():
        result, count = run.once(name, partial(measure, name)), len(proofs_in(original))
        tell(f"{name}: {len(result['proved'])} of {count}")
        totals.update(
            holes=count,
            claimed=sum(row["outcome"] == "proved" for row in result["holes"]),
            proved=len(result["proved"]),
            errors=len(result["errors"]),
            seconds=round(sum(row["seconds"] for row in result["holes"])),
        )
    return dict(totals)


def as_hole(header: str, statement: str) -> str:
    """A file whose one hole is `statement`, which has the form `theorem NAME … := by`."""
    signature = statement.split(" ", 2)[2].removesuffix(":= by")
    return header + hole(0, f" {signature}")


def settle(lean: StockLean, run: Run, records: list[Row], label: str, flags: list[str]) -> Row:
    """Runs the statements that have one label, `true` or `false`, and checks what it settles."""
    dataset, folder = run.folder / f"{label}.jsonl", run.folder / label
    dataset.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    run.tacwright("eval", dataset, "--run", folder, *flags)
    run.tacwright("report", folder, "--no-html", "--export-parquet", folder / "proofs.parquet")

    def holds(row: Row) -> bool:
        original = as_hole(row["header"], row["formal_statement"])
        score = lean.score(original, {"hole_0": row["proof"]})
        return bool(score.proved) and not score.errors

    wanted = "proved" if label == "true" else "disproved"
    rows = {row["id"]: row for row in pq.read_table(folder / "proofs.parquet").to_pylist()}
    right = [
        name
        for name, row in rows.items()
        if row["outcome"] == wanted and run.once(f"{label} {name}", partial(holds, row))
    ]
    by_theory = Counter({record["name"].partition(".")[0]: 0 for record in records})
    by_theory.update(name.partition(".")[0] for name in right)
    counts = {"statements": len(records), wanted: len(right), "errors": len(rows) - len(right)}
    return {**counts, "by_theory": by_theory}


def settled_by(folder: Path) -> list[str]:
    """The label and name of each statement whose result stock Lean accepted in that run."""
    results = json.loads((folder / RESULTS).read_text("utf-8"))["results"]
    return sorted(key for key, holds in results.items() if holds)


def baseline(lean: StockLean, run: Run, originals: dict[str, str]) -> Row:
    totals = Counter[str]()
    for name, original in originals.items():
        holes, by_any = list(proofs_in(original)), set[str]()
        for tactic in BASELINE:
            closed = run.once(f"{name} {tactic}", partial(lean.closed_by, tactic, original, holes))
            totals[tactic] += len(closed)
            by_any.update(closed)
        totals.update(any=len(by_any), holes=len(holes))
    return dict(totals)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    actions = top.add_subparsers(dest="action", required=True)
    for action in ("make", "holes", "theories", "baseline"):
        one = actions.add_parser(action, allow_abbrev=False)
        one.add_argument("set", choices=HALVES if action == "theories" else None)
        one.add_argument("--lean", type=Path, help="a `lean` executable, or a toolchain's folder")
        if action == "make":
            one.add_argument("files", nargs="*", type=Path)
            one.add_argument("--per-file", type=int, default=12, help="the most holes in a file")
            one.add_argument("--seed", type=int, default=0, help="chooses the theorems")
        else:
            one.add_argument("--run", type=Path, required=True, help="the folder for results")
        if action in ("holes", "theories"):
            one.add_argument("--timeout", type=float, default=20.0, help="seconds for each")
            one.add_argument("--without", action="append", default=[], metavar="NAME")
        if action == "theories":
            one.add_argument("--false-timeout", type=float, default=2.0, help="for a false one")
            one.add_argument("--only", choices=("true", "false"), help="statements of one label")
            one.add_argument("--among", type=Path, metavar="DIR", help="only what that run settled")
    return top


def measure(options: argparse.Namespace, passed_on: list[str]) -> Row:
    lean = StockLean(find_toolchain(options.lean, None, install=True, notify=tell))
    if options.action == "make":
        return make(lean, Path(options.set), options.files, options.per_file, options.seed)
    if options.set in HALVES and options.action != "holes":
        originals = {
            record["name"]: as_hole(record["header"], record["formal_statement"])
            for record in problems(options.set)
        }
    else:
        originals = read_set(Path(options.set))
    digest = hashlib.sha256(json.dumps([options.action, originals]).encode()).hexdigest()
    settings: Row = {"problems": digest, "versions of Lean": lean.toolchain.version}
    if options.action == "baseline":
        return baseline(lean, Run(options.run, settings), originals)
    without = [word for name in options.without for word in ("--without", name)]
    flags = ["--jobs", "1", *without, *passed_on]
    seconds = {"true": options.timeout, "false": getattr(options, "false_timeout", None)}
    among = settled_by(options.among) if getattr(options, "among", None) else None
    run = Run(options.run, {**settings, "flags": flags, "time limits": seconds, "choice": among})
    flags = [*flags, "--lean", str(lean.toolchain.lean), "--timeout"]
    if options.action == "holes":
        return prove_holes(lean, run, originals, [*flags, str(options.timeout)])
    totals = {}
    for label in [options.only] if options.only else seconds:
        records = list(problems(options.set, false=label == "false"))
        if records := [x for x in records if among is None or f"{label} {x['name']}" in among]:
            totals[label] = settle(lean, run, records, label, [*flags, str(seconds[label])])
    return totals


def main() -> None:
    options, passed_on = parser().parse_known_args()
    if passed_on and options.action in ("make", "baseline"):
        parser().error(f"unrecognized arguments: {' '.join(passed_on)}")
    try:
        print(json.dumps(measure(options, passed_on)))
    except (OSError, LeanStopped, SetupError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
