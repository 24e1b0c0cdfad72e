"""Fits the built-in policy's ranking on the rows of `collect.py`, and writes its weights."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, poisson_nll_loss

Loss = Callable[..., torch.Tensor]

BARRED = ("Init.Data.", "HumanEval")
"""Strength is measured on these."""
COST, BASE = "the rule's cost", "the base"
SMALLEST = 0.02
TICK = 0.01
"""Seconds. CPU time is counted in these."""
TIME_SHARE = 0.5
"""A search pays for a tactic's time, but also for its goals, which this does not see."""


@dataclass(frozen=True, slots=True)
class Example:
    group: str
    """Its theorem or its module."""
    features: Mapping[str, float]
    outcome: float


def regression(
    examples: Sequence[Example], loss: Loss, penalty: float, groups: int = 8
) -> dict[str, float]:
    """With an L2 penalty, on the features that occur in that many groups."""
    seen: defaultdict[str, set[str]] = defaultdict(set)
    for example in examples:
        for name, value in example.features.items():
            if value:
                seen[name].add(example.group)
    names = sorted(name for name in seen if len(seen[name]) >= groups)
    column = {name: number for number, name in enumerate(names)}
    cells = [
        (row, column[name], float(value))
        for row, example in enumerate(examples)
        for name, value in example.features.items()
        if value and name in column
    ]
    rows, columns, values = map(torch.tensor, zip(*cells, strict=True))
    outcomes = torch.tensor([float(example.outcome) for example in examples], dtype=torch.double)
    penalties = torch.tensor([penalty * (name not in (COST, BASE, "")) for name in names])
    weights = torch.zeros(len(names), dtype=torch.double, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def objective() -> torch.Tensor:
        optimiser.zero_grad()
        sums = torch.zeros_like(outcomes).index_add(0, rows, weights[columns] * values)
        total = (loss(sums, outcomes, reduction="sum") + (penalties * weights**2).sum()) / 1000
        total.backward()
        return total

    optimiser.step(objective)
    return dict(zip(names, weights.tolist(), strict=True))


def citations(theorems: list[dict[str, Any]]) -> Iterator[Example]:
    for theorem in theorems:
        for features, cited, uses in theorem.get("lemmas", ()):
            yield Example(theorem["source"], features, cited)
            yield from (Example(theorem["source"], features | more, so) for more, so in uses)


def corrections(theorems: list[dict[str, Any]]) -> tuple[dict[str, float], dict[str, float]]:
    """What the features say beyond the rules' own costs, in the unit of those costs."""
    wins, times = [], []
    for theorem in theorems:
        for names, cost, seconds, won in theorem.get("tactics", ()):
            if not names:
                continue
            features = dict.fromkeys([BASE, *names], 1.0)
            wins.append(Example(theorem["id"], features | {COST: cost}, won))
            times.append(Example(theorem["id"], features, seconds / TICK))
    if not wins:
        return {}, {}
    success = regression(wins, binary_cross_entropy_with_logits, penalty=6)
    time = regression(times, poisson_nll_loss, penalty=100)
    print(f"{len(wins)} tactics; a unit of cost changes the log-odds by {success[COST]:.2f}")
    return (
        {name: -weight for name, weight in success.items() if name not in (COST, BASE)},
        {name: TIME_SHARE * weight for name, weight in time.items() if name != BASE},
    )


def read_theorems(folders: Sequence[Path]) -> list[dict[str, Any]]:
    files = sorted(file for folder in folders for file in folder.glob("*.json"))
    if not files:
        raise SystemExit(f"{folders[0]}: no rows of collect.py")
    if barred := [file for file in files if file.name.startswith(BARRED)]:
        raise SystemExit(f"{barred[0]}: strength is measured on this, so it may not be fitted on")
    return [
        {**theorem, "source": file.stem}
        for file in files
        for theorem in json.loads(file.read_text("utf-8"))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, nargs="+", help="folders that collect.py wrote")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    theorems = read_theorems(options.rows)
    cited = list(citations(theorems))
    lemmas = (
        regression(cited, binary_cross_entropy_with_logits, penalty=10, groups=4) if cited else {}
    )
    print(f"{len(theorems)} theorems, {len(cited)} lemmas and uses")
    tables = zip(("lemmas", "success", "time"), (lemmas, *corrections(theorems)), strict=True)
    kept = {
        title: {name: round(weight, 2) for name, weight in table.items() if abs(weight) >= SMALLEST}
        for title, table in tables
    }
    options.out.write_text(json.dumps(kept, ensure_ascii=False, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    main()
