"""Measures what `tacwright learn` has gained on its test files, and each part's share in that.

    learning.py RUN [--project DIR] [--jobs N] [--theorems N] [--only ARM]...

RUN is the folder of a run of `learn` that has ended. Its two tests are first taken to the end of
the test set, which is filled up from unused files if it is too small. Then the theorems are
searched again with one part turned off. Results are kept in RUN/arms, and the command resumes.
"""

import argparse
import asyncio
import json
import math
import shutil
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

from tacwright.builtin.weights import read_weights
from tacwright.cli.output import tell
from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import AssessmentSettings, Settings
from tacwright.datasets.tables import read_rows
from tacwright.evaluation.estimates import paired_gain
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.summary import summarize
from tacwright.executors.choose import open_executor
from tacwright.executors.runtime import LeanRuntime
from tacwright.extraction.sources import source_files
from tacwright.learning.files import FileLister, Wish
from tacwright.learning.iteration.recipe import IterateRecipe
from tacwright.learning.project.examples import Ranked
from tacwright.learning.project.ranking import fit_ranking
from tacwright.learning.searches import Searcher, judged
from tacwright.learning.sets import Statements, open_set, problems_of
from tacwright.runs.reader import read_run
from tacwright.runs.records import Standing

Standings = dict[str, Standing]

ARMS: dict[str, dict[str, Any]] = {
    "index": {"borrow": False},
    "ranking": {"without": ("ranking",)},
    "critic": {"without": ("critic",)},
    "conjectures": {},
    "imports": {"without": ("imported-proofs",)},
    "wide-retrieval": {"without": ("wide-retrieval",)},
}
"""Only the critic's arm has the theorems that no search proved, since it saves time on those."""
NO_LIMIT = 1e9
_SPARE = 10


def without_conjectures(checkpoint: Path, recipe: IterateRecipe, out: Path) -> Path | None:
    """The same round's ranking, fitted without the examples of conjectures, if it had any."""
    examples = list(read_rows(checkpoint.parent / "policy.parquet", Ranked))
    others = [one for one in examples if not one.theorem.startswith("conjecture_")]
    if len(others) == len(examples):
        return None
    whole = read_weights(checkpoint / "weights.json")
    ranking = fit_ranking(others, read_weights(None), recipe.train)
    critic = {"critic": whole.critic, "patience": whole.patience}
    out.write_text(ranking.model_copy(update=critic).text(), "utf-8")
    return out


async def more_theorems(
    folder: Path, recipe: IterateRecipe, count: int, runtime: LeanRuntime
) -> list[Problem]:
    """From the files of the run's sources that it never came to, in a seeded order."""
    known, used = Statements(), set[Path | None]()
    for name in ("", "sets/validation", "sets/test"):
        with read_run(folder / name) as run:
            for problem in problems_of(run):
                known.add(problem)
                used.add(problem.source and problem.source.resolve())
    files = [
        f for f in source_files(recipe.pool.sources, runtime.locator) if f.resolve() not in used
    ]
    Random(recipe.seed).shuffle(files)
    wish = Wish(count + _SPARE, recipe.test and recipe.test.per_file)
    lister = FileLister(runtime, {"test": wish}, recipe.seed, tell)
    listed = (await lister.problems({"test": files}, math.inf))["test"]
    return [problem for problem in listed if problem not in known][:count]


async def measure(folder: Path, shared: Settings, least: int, wanted: Iterable[str]) -> None:
    with read_run(folder) as run, open_set(folder, "test") as test:
        summary, problems = summarize(run), list(problems_of(test))
    if not summary["complete"]:
        raise SystemExit(f"{folder}: the run has not ended")
    recipe = IterateRecipe.model_validate(
        {key: value for key, value in summary["settings"].items() if key != "command"}
    )
    last, arms = summary["rounds"][-1], folder / "arms"
    checkpoint = folder / last["best_checkpoint"]
    learnt = {"weights": checkpoint / "weights.json"}

    async with open_executor(shared, problems[0].source, tell, keep_warm=True) as executor:
        searcher = Searcher(executor, lambda: nullcontext(Watcher()), tell)

        async def search(name: str, some: list[Problem], **more: Any) -> Standings:
            values = shared.model_dump() | recipe.evaluate.flags() | more
            await searcher.search(arms / name, some, AssessmentSettings(**values), NO_LIMIT)
            return judged(arms / name)

        for name, number in (("before", 0), ("after", last["round"])):
            with read_run(tested := folder / f"rounds/{number:03d}/test") as run:
                is_whole = run.size == len(problems)
            if is_whole and not (arms / name).exists():
                shutil.copytree(tested, arms / name)
        before, after = await search("before", problems), await search("after", problems, **learnt)
        if (lacking := least - len(problems)) > 0:
            more = await more_theorems(folder, recipe, lacking, executor.runtime)
            before |= await search("more-before", more)
            after |= await search("more-after", more, **learnt)
            problems += more
        show("learnt", after, before)
        proved = {one.id for one in (*before.values(), *after.values()) if is_proved(one)}
        for name in wanted:
            own = learnt | ARMS[name]
            if name == "conjectures":
                own["weights"] = without_conjectures(checkpoint, recipe, arms / "plain.json")
            if own["weights"]:
                some = [one for one in problems if one.id in proved or name == "critic"]
                show(f"without {name}", await search(name, some, **own), after, len(problems))
            else:
                print(json.dumps({"arm": f"without {name}", "note": "none was learnt from"}))


def is_proved(standing: Standing) -> bool:
    return standing.outcome is Outcome.PROVED


def show(arm: str, new: Standings, old: Standings, total: int = 0) -> None:
    """The gain is a share of `total` theorems, of which those that `new` lacks stay unproved."""
    sides = {"before": [old[name] for name in new if name in old]}
    sides["after"] = [new[one.id] for one in sides["before"]]
    pairs = [(is_proved(a), is_proved(b)) for a, b in zip(*sides.values(), strict=True)]
    won, lost = pairs.count((False, True)), pairs.count((True, False))
    figures: dict[str, object] = {"arm": arm, "problems": len(pairs), "won": won, "lost": lost}
    for when, side in sides.items():
        figures[when] = sum(map(is_proved, side))
        figures[f"seconds_{when}"] = round(sum(r.seconds for one in side for r in one.judged))
    gain = asdict(paired_gain(won, lost, total or len(pairs)))
    print(json.dumps({**figures, "gain": gain}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("--project", type=Path)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--theorems", type=int, default=200, help="the least to test on")
    parser.add_argument("--only", action="append", choices=ARMS, help="in place of all arms")
    options = parser.parse_args()
    shared = Settings(project=options.project, jobs=options.jobs)
    asyncio.run(measure(options.run.absolute(), shared, options.theorems, options.only or ARMS))


if __name__ == "__main__":
    main()
