"""Measures how often a damaged proof is recovered with no second request. Stock Lean scores it.

    recovery.py make SET FILE... [--count N] [--per-file N]
    recovery.py run SET --run DIR

`make` takes authors' proofs that the built-in prover does not find alone, and damages each in one
way. `run` serves them to `--prover` as a model's replies. Both resume, and pass other flags, such
as `--timeout`, on to Tacwright. For files that import a Lake project, run this under `lake env`.
"""

import argparse
import json
import re
import textwrap
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random

from damage import DAMAGES
from holes import THEOREM, LeanStopped, StockLean, hole, paragraph_of, proofs_in, stands_alone
from relay import relay
from strength import Row, Run

from tacwright.cli.output import tell
from tacwright.lean.toolchain import find_toolchain

_LINES = range(5, 31)
_SECONDS = 90
_TRIES = 2
"""Of each kind of damage, since some do no harm."""


def with_copies(source: str, copies: dict[int, dict[int, str]]) -> str:
    """Before the theorem at each position, a hole for each number, with that proof."""
    theorems = {theorem.start(): theorem for theorem in THEOREM.finditer(source)}
    source = source[: paragraph_of(source, theorems[max(copies)])]
    for position, proofs in sorted(copies.items(), reverse=True):
        start = paragraph_of(source, theorems[position])
        holes = (
            hole(number, theorems[position]["signature"], "\n" + textwrap.indent(proof, "  "))
            for number, proof in proofs.items()
        )
        source = source[:start] + "".join(f"{text}\n" for text in holes) + source[start:]
    return source


def damaged(lean: StockLean, source: str, count: int) -> dict[int, dict[str, str]]:
    """For some theorems whose proofs work in a copy: the author's, and each damage that fails."""
    proofs = {}
    for theorem in filter(partial(stands_alone, source), THEOREM.finditer(source)):
        body = re.match(r"((?:\n +\S.*)+)\n\n(?! )", source[theorem.end() :])
        if body and body[1].count("\n") in _LINES and "--" not in body[1]:
            proofs[theorem.start()] = textwrap.dedent(body[1]).strip()
    chosen = Random(0).sample(sorted(proofs), min(count, len(proofs)))
    versions = [(at, "author", proofs[at]) for at in chosen] + [
        (at, kind, text)
        for at in chosen
        for kind, damage in DAMAGES.items()
        for seed in range(_TRIES)
        if (text := damage(proofs[at], Random(f"{at}:{seed}")))
    ]
    copies: dict[int, dict[int, str]] = {at: {} for at in chosen}
    for number, (at, kind, text) in enumerate(versions):
        copies[at] |= {number: text} if kind != "Lean 3" else {}
    try:
        proved = lean.score(with_copies(source, copies), {}, _SECONDS).proved if chosen else []
    except LeanStopped:  # Some wrong closers never end.
        return {}
    found: dict[int, dict[str, str]] = {}
    for number, (at, kind, text) in enumerate(versions):
        if (f"hole_{number}" in proved) == (kind == "author"):
            found.setdefault(at, {}).setdefault(kind, text)
    return {at: kinds for at, kinds in found.items() if "author" in kinds}


def make(lean: StockLean, run: Run, options: argparse.Namespace, flags: list[str]) -> Row:
    kinds = Counter(dict.fromkeys(DAMAGES, 0))

    def cases_in(file: Path, name: str) -> Row:
        source, cases = file.read_text("utf-8"), {}
        if not (found := damaged(lean, source, options.per_file)):
            return {"text": "", "cases": {}, "screened": 0}
        (copy := run.folder / name).write_text(
            with_copies(source, {at: {at: "sorry"} for at in found}), "utf-8"
        )
        counts = kinds.copy()
        for line in run.tacwright("prove", copy, "--json", *flags).splitlines():
            row = json.loads(line)
            at = int(row["declaration"].partition("hole_")[2] or 0)
            if at in found and row["outcome"] in ("timeout", "exhausted"):
                kind = min((kind for kind in DAMAGES if kind in found[at]), key=counts.__getitem__)
                counts[kind] += 1
                cases[at] = {"kind": kind, "reply": found[at][kind], "author": found[at]["author"]}
        text = with_copies(source, {at: {at: "sorry"} for at in cases}) if cases else ""
        named = {f"hole_{at}": case for at, case in cases.items()}
        return {"text": text, "cases": named, "screened": len(found)}

    for file in options.files:
        if kinds.total() < options.count:
            name = f"{file.resolve().parent.name}{file.name}"
            cases = run.once(name, partial(cases_in, file, name))["cases"]
            kinds.update(case["kind"] for case in cases.values())
            tell(f"{name}: {len(cases)} proofs")
    return dict(kinds)


def recover(lean: StockLean, run: Run, files: dict[str, Row], flags: list[str]) -> Row:
    def measure(name: str) -> Row:
        asked = Counter[str]()

        def answer(messages: list[dict[str, str]]) -> str:
            hole = re.findall(r"theorem (hole_\d+)", messages[-1]["content"])[-1]
            asked[hole] += 1
            proof = files[name]["cases"][hole]["reply"]
            value = proof if proof.startswith("begin") else f"by\n{textwrap.indent(proof, '  ')}"
            return f"```lean4\ntheorem {hole} : _ := {value}\n```"

        (file := run.folder / name).write_text(files[name]["text"], "utf-8")
        with relay("damaged", answer) as model:
            own = "--prover", model, "--format", "chat", "--concurrency", 1
            printed = run.tacwright("prove", file, "--write", "--json", *own, *flags)
        score = lean.score(files[name]["text"], proofs_in(file.read_text("utf-8")))
        proved = [hole for hole in score.proved if asked[hole] == 1]
        return {"proved": proved, "holes": [json.loads(line) for line in printed.splitlines()]}

    cases, proved, claimed = Counter[str](), Counter[str](), 0
    for name in (name for name, file in files.items() if file["cases"]):
        result, own = run.once(name, partial(measure, name)), files[name]["cases"]
        cases.update(case["kind"] for case in own.values())
        proved.update(own[hole]["kind"] for hole in result["proved"])
        claimed += sum(row["outcome"] == "proved" for row in result["holes"])
        tell(f"{name}: {len(result['proved'])} of {len(own)}")
    by_kind = {kind: f"{proved[kind]} of {count}" for kind, count in cases.items()}
    return {"cases": cases.total(), "claimed": claimed, "proved": proved.total(), **by_kind}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("action", choices=("make", "run"))
    parser.add_argument("set", type=Path)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--run", type=Path, default=Path("runs/recovery"))
    parser.add_argument("--count", type=int, default=100, help="no file is begun after so many")
    parser.add_argument("--per-file", type=int, default=12, help="the most theorems to try")
    options, flags = parser.parse_known_args()
    lean, flags = (
        StockLean(find_toolchain(None, None, install=True, notify=tell)),
        [*flags, "--jobs", "1"],
    )
    if options.action == "make":
        settings = {"flags": flags, "per_file": options.per_file}
        print(json.dumps(make(lean, Run(options.set, settings), options, flags)))
    elif files := Run(options.set, {}).stored["results"]:
        run = Run(options.run, {"flags": flags, "set": str(options.set.resolve())})
        print(json.dumps(recover(lean, run, files, flags)))
    else:
        raise SystemExit(f"{options.set}: it is not a set of proofs; `make` writes one")


if __name__ == "__main__":
    main()
