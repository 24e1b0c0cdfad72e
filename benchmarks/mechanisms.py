"""Reruns the experiment on one of the papers' mechanisms, and draws its figure.

    mechanisms.py NAME [--out DIR] [--seeds N...] [--scale X] [--set KEY=VALUE]...

The problems are synthetic. Each seed has its own problems and its own first model. The same
command resumes, and seeds may run side by side, on a core each. docs/experiments.md describes the
designs, and has the results.
"""

import argparse
import asyncio
import json
from pathlib import Path

from experiments.designs import EXPERIMENTS
from experiments.results import compared, draw, read_seed, write_seed
from experiments.trial import Trial

from tacwright.core.errors import TacwrightError


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=EXPERIMENTS)
    parser.add_argument("--out", type=Path, default=Path("runs/experiments"))
    parser.add_argument("--seeds", type=int, nargs="+", help="by default, those of the docs")
    parser.add_argument("--scale", type=float, default=1.0, help="of problems and training steps")
    parser.add_argument("--set", action="append", default=[], help="a change to the recipe")
    options = parser.parse_args()
    experiment, folder = EXPERIMENTS[options.name], options.out.absolute() / options.name
    terms, seeds = {"scale": options.scale, "set": options.set}, {}
    for seed in options.seeds or experiment.seeds:
        trial = Trial(options.name, folder / f"seed-{seed}", seed, options.scale, options.set)
        if not read_seed(trial.folder, terms):
            try:
                write_seed(trial.folder, terms, asyncio.run(experiment.run(trial)))
            except TacwrightError as error:
                raise SystemExit(f"error: {error}") from None
        seeds[seed] = read_seed(trial.folder, terms)
    figures = compared(seeds, experiment.comparisons)
    draw(experiment.title, seeds, figures, folder / "figure.svg")
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
