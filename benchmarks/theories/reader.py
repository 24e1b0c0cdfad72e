"""Makes problems from the theories, so that each statement sees only its theory's definitions.

    python benchmarks/theories/reader.py open > open.jsonl
    python benchmarks/theories/reader.py open --false > open-false.jsonl

README.md in this folder describes the files.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path

FOLDER = Path(__file__).parent
HALVES = ("open", "sealed")
_SECTIONS = re.compile(r"^/-! ## (?:True|False) statements -/\n", re.MULTILINE)
_THEOREM = re.compile(r"^theorem (\S+)(.*?) := by$", re.MULTILINE | re.DOTALL)
_NEGATION = " : ¬ ∀ "


def problems(half: str, *, false: bool = False) -> Iterator[dict[str, str]]:
    """The true or the false statements of one half, as records that `tacwright eval` reads."""
    for file in sorted((FOLDER / half).glob("*.lean")):
        yield from read(file, false=false)


def read(file: Path, *, false: bool = False) -> Iterator[dict[str, str]]:
    sections = _SECTIONS.split(file.read_text(encoding="utf-8"))
    if len(sections) != 3:
        raise SystemExit(f"{file}: expected a heading for true statements and one for false ones")
    definitions, proved, refuted = sections
    for name, written in _THEOREM.findall(refuted if false else proved):
        signature = re.sub(r"\n\s*", " ", written)
        if false:
            signature = _denied(signature, f"{file}: {name}")
        yield {
            "name": f"{file.stem}.{name}",
            "header": definitions,
            "formal_statement": f"theorem {name}{signature} := by",
        }


def _denied(signature: str, place: str) -> str:
    """Turns ` : ¬ ∀ BINDERS, CLAIM` into ` BINDERS : CLAIM`."""
    quantified, depth = signature.removeprefix(_NEGATION), 0
    for position, character in enumerate(quantified if quantified != signature else ""):
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            return f" {quantified[:position]} :{quantified[position + 1 :]}"
    raise SystemExit(f"{place}: a refutation must be stated as `¬ ∀ BINDERS, CLAIM`")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("half", choices=HALVES)
    parser.add_argument("--false", action="store_true", help="the false statements")
    arguments = parser.parse_args()
    for problem in problems(arguments.half, false=arguments.false):
        print(json.dumps(problem, ensure_ascii=False))


if __name__ == "__main__":
    main()
