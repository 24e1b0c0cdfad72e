"""Measures what `tacwright learn` has gained on its test files, and each part's share in that.

    learning.py RUN [--project DIR] [--jobs N] [--only ARM]...

RUN is the folder of a run of `learn` that has ended. Its two tests are first taken to the end of
the test set, if the clock cut them short. Then the theorems that either proved are searched again
with one part turned off. Results are kept in RUN/arms as they come, and the same command resumes.
"""

import argparse
import asyncio
import json
import shutil
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tacwright.builtin.weights import read_weights
from tacwright.cli.output import tell
from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import AssessmentSettings, Settings
from tacwright.datasets.tables import read_rows
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.summary import summarize
from tacwright.executors.choose import open_executor
from tacwright.learning.iteration.recipe import IterateRecipe
from tacwright.learning.project.examples import Ranked
from tacwright.learning.project.ranking import fit_ranking
from tacwright.learning.searches import Searcher, gain, judged, paired
from tacwright.learning.sets import open_set, problems_of
from tacwright.runs.reader import read_run

ARMS: dict[str, dict[str, Any]] = {
    "index": {"borrow": False},
    "imports": {"without": ("imported-proofs",)},
    "wide-retrieval": {"without": ("wide-retrieval",)},
    "ranking": {"without": ("ranking",)},
    "critic": {"without": ("critic",)},
    "conjectures": {},
}
NO_LIMIT = 1e9


def without_conjectures(checkpoint: Path, recipe: IterateRecipe, out: Path) -> Path:
    """The same round's ranking, fitted again on all of its examples but those of conjectures."""
    examples = read_rows(checkpoint.parent / "policy.parquet", Ranked)
    others = [one for one in examples if not one.theorem.startswith("conjecture_")]
    whole = read_weights(checkpoint / "weights.json")
    ranking = fit_ranking(others, read_weights(None), recipe.train)
    critic = {"critic": whole.critic, "patience": whole.patience}
    out.write_text(ranking.model_copy(update=critic).text(), "utf-8")
    return out


async def measure(folder: Path, shared: Settings, wanted: Iterable[str]) -> None:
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

        async def search(name: str, some: list[Problem], **more: Any) -> None:
            values = shared.model_dump() | recipe.evaluate.flags() | more
            await searcher.search(arms / name, some, AssessmentSettings(**values), NO_LIMIT)

        if not (arms / "before").exists():
            shutil.copytree(folder / "rounds/000/test", arms / "before")
        await search("before", problems)
        tested = folder / f"rounds/{last['round']:03d}/test"
        with read_run(tested) as run:
            is_whole = run.size == len(problems)
        if is_whole and not (arms / "after").exists():
            shutil.copytree(tested, arms / "after")
        await search("after", problems, **learnt)
        show("learnt", arms / "after", arms / "before")
        standings = [*judged(arms / "before").values(), *judged(arms / "after").values()]
        proved = {one.id for one in standings if one.outcome is Outcome.PROVED}
        for name in wanted:
            own = learnt | ARMS[name]
            if name == "conjectures":
                own["weights"] = without_conjectures(checkpoint, recipe, arms / "plain.json")
            await search(name, [problem for problem in problems if problem.id in proved], **own)
            show(f"without {name}", arms / name, arms / "after")


def show(name: str, folder: Path, over: Path) -> None:
    print(json.dumps({"arm": name, **paired(folder, over), "gain": gain(folder, over)}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("--project", type=Path)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--only", action="append", choices=ARMS, help="in place of all arms")
    options = parser.parse_args()
    shared = Settings(project=options.project, jobs=options.jobs)
    asyncio.run(measure(options.run.absolute(), shared, options.only or ARMS))


if __name__ == "__main__":
    main()
