"""Measures `prove --repair` on files that no longer compile, and checks it with stock Lean.

    repair.py FILE... --run DIR [--timeout S] [--project DIR]

No file is changed. Each one's result and diff are kept in DIR, and the same command resumes.
A declaration counts as mended if stock Lean finds no error in it, and it has gained no `sorry`.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import tacwright
from tacwright.core.settings import Settings
from tacwright.core.text import mask
from tacwright.evaluation.estimates import wilson
from tacwright.fill.results import FileResult
from tacwright.lean.locate import Context, Locator


def stock_errors(context: Context, text: str) -> int:
    toolchain = context.program.toolchain
    options = (f"-D{name}={value}" for name, value in context.setup.options)
    with tempfile.NamedTemporaryFile("w", suffix=".lean", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        done = subprocess.run(
            [toolchain.lean, "--json", "-DmaxErrors=0", *options, file.name],
            env={**toolchain.environment(), "LEAN_PATH": os.pathsep.join(context.search_path)},
            capture_output=True,
        )
    said = (json.loads(line) for line in done.stdout.splitlines() if line.startswith(b'{"'))
    return sum(message["severity"] == "error" for message in said)


def scored(result: FileResult, context: Context) -> dict[str, object]:
    """Stock Lean may find only the errors that were reported as left."""
    broken = [hole for hole in result.holes if hole.broken]
    before, after = (mask(text).code.count("sorry") for text in (result.original, result.edited))
    is_edited = result.edited != result.original
    surplus = stock_errors(context, result.edited) - len(result.lean_errors) if is_edited else 0
    kept = ("declaration", "line", "outcome", "broken", "replaces", "proof", "seconds", "detail")
    return {
        "error": result.error,
        "wrong": surplus > 0 or after > before,
        "broken": [{name: getattr(hole, name) for name in kept} for hole in broken],
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--run", type=Path, required=True)
    parser.add_argument("--timeout", type=float, default=20)
    parser.add_argument("--project", type=Path)
    options = parser.parse_args()
    options.run.mkdir(parents=True, exist_ok=True)
    os.environ["TACWRIGHT_SUBGOAL_CACHE"] = str(options.run)
    locator, files = Locator(Settings(project=options.project), lambda _: None), []
    for file in options.files:
        kept = options.run / f"{'.'.join(file.with_suffix('').parts[-4:])}.json"
        if not kept.exists():
            flags = {"timeout": options.timeout, "project": options.project, "remember": False}
            (result,) = tacwright.prove(file, repair=True, jobs=1, **flags)
            kept.with_suffix(".diff").write_text(result.diff(), "utf-8")
            kept.write_text(json.dumps(scored(result, locator.context(file))), "utf-8")
        files.append(json.loads(kept.read_text("utf-8")))
    holes = [(hole, file["wrong"]) for file in files for hole in file["broken"]]
    proofs = [(hole, wrong) for hole, wrong in holes if hole["outcome"] != "broken_statement"]
    mended = sum(hole["proof"] is not None and not wrong for hole, wrong in proofs)
    figures = {
        "files": len(files),
        "unreadable": sum(bool(file["error"]) for file in files),
        "wrong": sum(file["wrong"] for file in files),
        "outcomes": Counter(hole["outcome"] for hole, _ in holes),
        "broken_proofs": len(proofs),
        "mended": mended,
        "rate": asdict(wilson(mended, max(len(proofs), 1))),
    }
    print(json.dumps(figures))
    raise SystemExit(bool(figures["wrong"]))


if __name__ == "__main__":
    main()
