"""A run's figures, gathered in one sweep. docs/evaluation.md defines each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.evaluation.estimates import Score, budgets, pass_at, score, wilson
from tacwright.evaluation.rounds import learning_figures
from tacwright.runs.reader import Run
from tacwright.runs.records import SETTLING, UNWORKABLE, RunDefinition, Standing

Summary = dict[str, Any]

_COSTS = (
    "expansions",
    "seconds",
    "model_seconds",
    "requests",
    "prompt_tokens",
    "completion_tokens",
    "plans",
    "replans",
    "planner_tokens",
)


@dataclass
class Tally:
    """Its size depends on the number of passes, and not on that of problems."""

    definition: RunDefinition
    problems: Counter[Outcome | None] = field(default_factory=Counter)
    attempts: Counter[Outcome] = field(default_factory=Counter)
    failures: int = 0
    left: int = 0
    scores: Counter[Score] = field(default_factory=Counter)
    workable_scores: Counter[Score] = field(default_factory=Counter)
    first_proofs: Counter[int] = field(default_factory=Counter)
    """How many problems were first proved in each pass."""
    costs: dict[str, float] = field(default_factory=lambda: dict.fromkeys(_COSTS, 0))
    settled_seconds: float = 0.0

    def add(self, standing: Standing) -> None:
        outcome, judged = standing.outcome, standing.judged
        self.problems[outcome] += 1
        self.attempts.update(result.outcome for result in standing.results)
        if not (self.definition.stop_early and outcome in SETTLING):
            self.failures += len(standing.results) - len(judged)
            self.left += self.definition.passes - len(judged)
        tally = score(self.definition, judged)
        self.scores[tally] += 1
        self.workable_scores[tally] += outcome not in UNWORKABLE
        if outcome is Outcome.PROVED:
            self.first_proofs[next(r.pass_number for r in judged if r.outcome is outcome)] += 1
        for name in _COSTS:
            self.costs[name] += sum(getattr(result, name) for result in standing.results)
        if outcome in SETTLING:
            self.settled_seconds += sum(result.seconds for result in standing.results)

    def pass_at_k(self, passes: range) -> list[dict[str, Any]]:
        rows = []
        for k in budgets(len(passes)):
            if rate := pass_at(self.definition, self.scores, passes[:k]):
                workable = pass_at(self.definition, self.workable_scores, passes[:k])
                rows.append({"k": k, **asdict(rate), "workable": workable and asdict(workable)})
        return rows

    def cumulative(self) -> list[dict[str, int]]:
        return [
            {"passes": k, "proved": sum(n for first, n in self.first_proofs.items() if first < k)}
            for k in budgets(self.definition.passes)
        ]


def tally_of(run: Run) -> Tally:
    tally = Tally(run.definition)
    for standing in run.standings():
        tally.add(standing)
    return tally


def summarize(run: Run) -> Summary:
    tally, invocations = tally_of(run), run.invocations()
    definition, problems, costs = tally.definition, tally.problems, tally.costs
    passes = range(definition.passes)
    strategies = None
    if definition.hybrid and definition.independent:
        strategies = {
            "best-first": tally.pass_at_k(passes[::2]),
            "critic": tally.pass_at_k(passes[1::2]),
        }
    summary = {
        "run": str(run.folder),
        "complete": not tally.left,
        "problems": problems.total(),
        "passes": definition.passes,
        "attempts": tally.attempts.total(),
        "attempts_left": tally.left,
        "proved": problems[Outcome.PROVED],
        "disproved": problems[Outcome.DISPROVED],
        "counterexamples": list(_counterexamples(run)) if problems[Outcome.DISPROVED] else [],
        "broken_statements": problems[Outcome.BROKEN_STATEMENT],
        "skipped": problems[Outcome.SKIPPED],
        "infrastructure_failures": tally.failures,
        "outcomes": {o.value: tally.attempts[o] for o in Outcome if tally.attempts[o]},
        "solved": asdict(wilson(problems[Outcome.PROVED], problems.total())),
        "cumulative": tally.cumulative(),
        "pass_at_k": tally.pass_at_k(passes) if definition.independent else None,
        "pass_at_k_by_strategy": strategies,
        "seconds": {
            "lean": round(costs["seconds"] - costs["model_seconds"], 3),
            "model": round(costs["model_seconds"], 3),
            "on_settled": round(tally.settled_seconds, 3),
            "lean_cpu": round(sum(invocation.lean_cpu_seconds for invocation in invocations), 3),
            "wall": round(sum(invocation.seconds for invocation in invocations), 3),
        },
        **{name: costs[name] for name in _COSTS if not name.endswith("seconds")},
        "rules": _rules(run, tally.attempts[Outcome.PROVED]),
        "dataset": definition.dataset,
        "dataset_hash": definition.hash,
        "settings": definition.settings,
        "lean": definition.lean,
        "packages": definition.packages,
        "sittings": [
            {"started": invocation.started, **invocation.details} for invocation in invocations
        ],
        "rounds": [],
    }
    return summary | learning_figures(run)


def _counterexamples(run: Run) -> Iterator[dict[str, Any]]:
    for standing in run.standings():
        if (best := standing.best) and best.outcome is Outcome.DISPROVED:
            values = run.trace(standing.number, best.pass_number).counterexample
            if values is not None:
                yield {"id": standing.id, "counterexample": dict(values)}


def _rules(run: Run, all_proofs: int) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "tries": tries,
            "seconds": round(seconds, 3),
            "proofs": proofs,
            "share": proofs / all_proofs if all_proofs else 0.0,
        }
        for name, tries, seconds, proofs in run.rule_totals()
    ]


def failure_counts(summary: Summary) -> str:
    """Such as "2 crashed, 1 model_error"."""
    outcomes = summary["outcomes"]
    return ", ".join(f"{outcomes[o]} {o}" for o in FAILURES if o in outcomes)
