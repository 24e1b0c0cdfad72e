"""The mechanisms of BFS-Prover and BFS-Prover-V2, each against a round that does without it."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

from experiments.results import Arm, Arms
from experiments.trial import Trial, proved_in, series, stage_folder
from tacwright.datasets.synthetic.problems import generate
from tacwright.evaluation.summary import Summary
from tacwright.learning.iteration.rules import has_plateaued
from tacwright.learning.loop import Loop
from tacwright.runs.reader import read_run


async def perplexity_filter(trial: Trial) -> Arms:
    await trial.trunk()
    changes = {"filter": (), "no filter": ("filter=",), "random": ("filter.random=true",)}
    tails = {"low tail only": ("filter.high=0",), "high tail only": ("filter.low=0",)}
    return await _arms(trial, changes | tails)


async def reset(trial: Trial) -> Arms:
    table = trial.recipe().reset

    def is_plateau(loop: Loop, round: int) -> bool:
        rates = [models.rate or 0.0 for models in loop.checkpoints.rounds]
        return has_plateaued(rates, table.patience, table.gain) or round == loop.recipe.rounds

    await trial.trunk(fork=is_plateau)
    whole = "reset.filter={low=0, high=0}"
    longer = "reset=", "train.proofs=all", f"train.steps={trial.written().reset.train.steps}"
    controls = {"going on": ("reset=",), "longer training": longer}
    return await _arms(trial, {"reset": (), "uncurated reset": (whole,)} | controls)


async def dpo(trial: Trial) -> Arms:
    await trial.trunk(fork=lambda loop, round: round == loop.recipe.rounds)
    return await _arms(
        trial, {"DPO": (), "DPO at beta 1": ("dpo.train.beta=1",), "plain": ("dpo=",)}
    )


async def _arms(trial: Trial, changes: dict[str, tuple[str, ...]]) -> Arms:
    arms = {}
    for name, own in changes.items():
        summary = await trial.arm(name.replace(" ", "-"), *own)
        arms[name] = _arm(summary)
    first = stage_folder(summary, "test", 0)
    arms, met = {"start": Arm(proved_in(first), _tactics(first))} | arms, _met_as_subgoals(trial)
    return {
        name: replace(arm, proved={key: yes for key, yes in arm.proved.items() if key not in met})
        for name, arm in arms.items()
    }


def _met_as_subgoals(trial: Trial) -> set[str]:
    """The problems that lie inside the given proof of another, and so may have been learnt."""
    recipe, inner = trial.recipe(), set[str]()
    start, pool = (generate(getattr(recipe, n).generate, trial.seed, n) for n in ("start", "pool"))
    todo = [child for problem in (*start, *pool) for child in problem.derivation.children]
    while todo:
        inner.add((derivation := todo.pop()).goal)
        todo += derivation.children
    return {problem.name for problem in pool if problem.derivation.goal in inner}


def _arm(summary: Summary) -> Arm:
    test = stage_folder(summary, "test")
    curves = {
        "validation / round": series(summary, "validation"),
        "tactics in a proof / round": series(summary, "stages", "validation", "proof_length"),
        "training entropy / round": series(summary, "stages", "policy", "entropy"),
    }
    figures = _tactics(test) | {
        "resets": sum(round["kind"] == "reset" for round in summary["rounds"]),
        "seconds": summary["seconds"]["wall"],
    }
    return Arm(proved_in(test), figures, {label: some for label, some in curves.items() if some})


def _tactics(folder: Path) -> dict[str, float]:
    """Of a search. Its surprisal is the mean of -log p for a token, over distinct tactics."""
    with read_run(folder) as run:
        standings = list(run.standings())
        traces = (run.trace(s.number, r.pass_number) for s in standings for r in s.results)
        edges = [edge for trace in traces for node in trace.nodes for edge in node.edges]
    proofs = [(s.best.proof, s.best.length) for s in standings if s.best and s.best.proof]
    figures = {}
    if edges:
        figures["failing_tactics"] = fmean(edge.failure is not None for edge in edges)
        figures["useless_tactics"] = fmean(edge.tactic.startswith("have") for edge in edges)
        figures["surprisal"] = -fmean(edge.logp for edge in edges)
    if proofs:
        figures["proof_length"] = fmean(length or 0 for _, length in proofs)
        figures["useless_in_a_proof"] = fmean(proof.count("have") for proof, _ in proofs)
    return figures
