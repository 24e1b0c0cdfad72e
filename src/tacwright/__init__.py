"""Proves Lean 4 theorems, with audited proofs, and trains the provers that do it.

The names in `__all__` are the public interface. Everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tacwright.api import (
        evaluate,
        evaluate_async,
        prove,
        prove_async,
        report,
        verify,
        verify_async,
    )
    from tacwright.core.errors import TacwrightError
    from tacwright.core.models import Critic
    from tacwright.core.outcomes import Outcome, Verdict
    from tacwright.core.planner import NoPlan, Planner, PlanProgress, Setback
    from tacwright.core.problem import Problem
    from tacwright.core.states import (
        Candidate,
        Failure,
        Policy,
        Proof,
        Session,
        State,
        Step,
        TacticBudget,
    )
    from tacwright.core.target import Target
    from tacwright.core.usage import Usage
    from tacwright.evaluation.against.run import VerifiedDeclaration
    from tacwright.evaluation.verify import Verified
    from tacwright.fill.results import FileResult, HoleResult
    from tacwright.interactive.client import AsyncLean, Lean
    from tacwright.interactive.sessions import AsyncInteractiveSession, InteractiveSession
    from tacwright.reward import Reward
    from tacwright.search.attempt import Attempt, Pass, Prover
    from tacwright.search.frontier import FrontierEntry, Order
    from tacwright.search.graph import Edge, Node
    from tacwright.search.mcts import Mcts
    from tacwright.search.proof_search import ProofSearch

__all__ = [
    "AsyncInteractiveSession",
    "AsyncLean",
    "Attempt",
    "Candidate",
    "Critic",
    "Edge",
    "Failure",
    "FileResult",
    "FrontierEntry",
    "HoleResult",
    "InteractiveSession",
    "Lean",
    "Mcts",
    "NoPlan",
    "Node",
    "Order",
    "Outcome",
    "Pass",
    "PlanProgress",
    "Planner",
    "Policy",
    "Problem",
    "Proof",
    "ProofSearch",
    "Prover",
    "Reward",
    "Session",
    "Setback",
    "State",
    "Step",
    "TacticBudget",
    "TacwrightError",
    "Target",
    "Usage",
    "Verdict",
    "Verified",
    "VerifiedDeclaration",
    "evaluate",
    "evaluate_async",
    "prove",
    "prove_async",
    "report",
    "verify",
    "verify_async",
]

_HOMES = {
    "core.errors": ("TacwrightError",),
    "core.models": ("Critic",),
    "core.outcomes": ("Outcome", "Verdict"),
    "core.planner": ("NoPlan", "Planner", "PlanProgress", "Setback"),
    "core.problem": ("Problem",),
    "core.states": (
        "Candidate",
        "Failure",
        "Policy",
        "Proof",
        "Session",
        "State",
        "Step",
        "TacticBudget",
    ),
    "core.target": ("Target",),
    "core.usage": ("Usage",),
    "evaluation.against.run": ("VerifiedDeclaration",),
    "evaluation.verify": ("Verified",),
    "fill.results": ("FileResult", "HoleResult"),
    "interactive.client": ("AsyncLean", "Lean"),
    "interactive.sessions": ("AsyncInteractiveSession", "InteractiveSession"),
    "reward": ("Reward",),
    "search.attempt": ("Attempt", "Pass", "Prover"),
    "search.frontier": ("FrontierEntry", "Order"),
    "search.graph": ("Edge", "Node"),
    "search.mcts": ("Mcts",),
    "search.proof_search": ("ProofSearch",),
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'tacwright' has no attribute {name!r}")
    home = next((module for module, names in _HOMES.items() if name in names), "api")
    return getattr(import_module(f"tacwright.{home}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
