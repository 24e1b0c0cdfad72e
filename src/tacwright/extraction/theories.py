"""Initial data from Isabelle's .thy files. Their text is read, and is not checked."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.datasets.fingerprint import statement_key
from tacwright.datasets.seen import Seen
from tacwright.datasets.tables import write_rows
from tacwright.datasets.theories import theorems_in, theory_files
from tacwright.extraction.reader import FORMAT, MANIFEST, STEPS, THEOREMS, table_path
from tacwright.extraction.records import SPLITS, TRAIN, ExtractedTheorem, TacticStep
from tacwright.isabelle import guard
from tacwright.isabelle.syntax import head_of, tokens


def extract_theories(paths: Sequence[Path], out: Path) -> int:
    """Writes a folder for `open_extraction`, all of it for training. Returns its theorems."""
    files: dict[Path, None] = {}
    for path in paths:
        if not (found := theory_files(path)):
            raise InputError(f"{path}: not a .thy file, nor a folder that has one")
        files |= dict.fromkeys(found)
    (out / MANIFEST).unlink(missing_ok=True)
    count = 0
    for split in SPLITS:
        rows = read_theorems(list(files)) if split == TRAIN else iter(())
        count += write_rows(table_path(out, THEOREMS, split), ExtractedTheorem, rows)
        write_rows(table_path(out, STEPS, split), TacticStep, ())
    manifest = {"format": FORMAT, "isabelle": True, "counts": {THEOREMS: count, STEPS: 0}}
    (out / MANIFEST).write_text(json.dumps(manifest) + "\n")
    return count


def read_theorems(files: Sequence[Path]) -> Iterator[ExtractedTheorem]:
    """Those with a whole proof, in file order.

    A name in a proof means the latest theorem of its file that has it, or else the only one in
    the other files.
    """
    homes: dict[str, list[str]] = {}
    for file in files:
        for problem, one in theorems_in(file):
            if problem.name and not one.is_open:
                homes.setdefault(problem.name, []).append(problem.id)
    with Seen() as seen:
        for file in files:
            earlier: dict[str, str] = {}
            context, whole = "", (pair for pair in theorems_in(file) if not pair[1].is_open)
            for index, (problem, one) in enumerate(whole):
                if not context and (head := head_of(problem.header)):
                    context = problem.header[head.start() : head.end()] + "\n"
                named = (_meant(t[0], file.stem, earlier, homes) for t in tokens(one.proof))
                name = seen.distinct(problem.id)
                yield ExtractedTheorem(
                    name=name,
                    module=file.stem,
                    file=str(file),
                    index=index,
                    line=problem.header.count("\n") + 1,
                    split=TRAIN,
                    statement=one.statement,
                    proof=_aligned(one.proof),
                    goal="",
                    key=statement_key(one.statement, problem.name),
                    replays=_is_allowed(one.proof),
                    context=context,
                    lemmas=tuple(dict.fromkeys(filter(None, named))),
                )
                earlier[problem.name] = name


def _meant(word: str, theory: str, earlier: dict[str, str], homes: dict[str, list[str]]) -> str:
    qualifier, _, base = word.rpartition(".")
    if base in earlier and qualifier in ("", theory):
        return earlier[base]
    others = [name for name in homes.get(base, ()) if name != f"{theory}.{base}"]
    fitting = [name for name in others if name == word or not qualifier]
    return fitting[0] if len(fitting) == 1 else ""


def _aligned(proof: str) -> str:
    first, _, rest = proof.partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".rstrip()


def _is_allowed(proof: str) -> bool:
    try:
        guard.plain_proof(proof)
    except guard.Refused:
        return False
    return True
