"""Draws problems from a domain, and writes them as a dataset or as a Lean file with proofs."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tacwright.core.errors import InputError
from tacwright.core.generation import Generation
from tacwright.datasets.synthetic.branching import Branching
from tacwright.datasets.synthetic.domain import Derivation, Domain
from tacwright.datasets.synthetic.rewriting import Rewriting

_DOMAINS: dict[str, Callable[[Generation], Domain]] = {
    "rewriting": lambda part: Rewriting(part.rules),
    "branching": lambda part: Branching(part.rules, part.letters),
}
_TRIES = 20_000
"""After so many in a row without a new problem, a depth counts as used up."""


@dataclass(frozen=True, slots=True)
class SyntheticProblem:
    name: str
    header: str
    statement: str
    depth: int
    proof: str
    derivation: Derivation


def generate(parts: Sequence[Generation], seed: int, prefix: str) -> list[SyntheticProblem]:
    """Those of all parts, shuffled. A name is `prefix`, the family, the depth and a number."""
    problems: dict[str, SyntheticProblem] = {}
    for place, part in enumerate(parts):
        domain = _DOMAINS[part.domain](part)
        header, wanted = domain.header, len(problems) + part.count
        # Padding has a stream of its own, so that it changes no statement.
        random, pads = (Random(f"{seed}:{prefix}:{place}:{use}") for use in ("draw", "pad"))
        depths = list(range(part.min_depth, part.max_depth + 1))
        while len(problems) < wanted:
            if not depths:
                raise InputError(
                    f"{part.domain} has only {part.count - wanted + len(problems)} more problems "
                    f"of depth {part.min_depth} to {part.max_depth}, and {part.count} are wanted"
                )
            depth = random.choice(depths)
            drawn = (domain.draw(depth, part.family, random) for _ in range(_TRIES))
            if not (found := next((d for d in drawn if d and d.goal not in problems), None)):
                depths.remove(depth)
                continue
            name = f"{prefix}_f{part.family}_d{depth}_{len(problems) + 1}"
            statement = f"theorem {name} {domain.binders}: {found.goal} := by"
            proof = "\n".join(_lines(found, part.padding, pads))
            problems[found.goal] = SyntheticProblem(name, header, statement, depth, proof, found)
    return Random(f"{seed}:{prefix}").sample(list(problems.values()), len(problems))


def _lines(derivation: Derivation, padding: float, random: Random) -> Iterator[str]:
    while random.random() < padding:
        yield f"have n := {random.randrange(100)}"
    yield derivation.tactic
    for child in derivation.children:
        lines = _lines(child, padding, random)
        if len(derivation.children) > 1:
            yield f"· {next(lines)}"
            lines = (f"  {line}" for line in lines)
        yield from lines


def write_problems(problems: Sequence[SyntheticProblem], path: Path) -> None:
    """A `.lean` file has them with their proofs. Any other is a dataset, in JSON Lines."""
    if path.suffix == ".lean":
        if len({problem.header for problem in problems}) > 1:
            raise InputError(f"{path}: one Lean file cannot have two domains or two sets of rules")
        theorems = (p.statement + f"\n{p.proof}".replace("\n", "\n  ") for p in problems)
        text = problems[0].header + "\n\n".join(theorems)
    else:
        fields = ("name", "header", "statement", "depth", "proof")
        records = ({name: getattr(problem, name) for name in fields} for problem in problems)
        text = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n", "utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
