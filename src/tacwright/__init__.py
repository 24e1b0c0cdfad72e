"""Fills the holes of Lean 4 files with audited proofs, and verifies proofs in bulk.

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
    from tacwright.core.outcomes import Outcome
    from tacwright.evaluation.verify import Verified
    from tacwright.fill.results import FileResult, HoleResult

__all__ = [
    "FileResult",
    "HoleResult",
    "Outcome",
    "TacwrightError",
    "Verified",
    "evaluate",
    "evaluate_async",
    "prove",
    "prove_async",
    "report",
    "verify",
    "verify_async",
]

_HOMES = {
    "FileResult": "fill.results",
    "HoleResult": "fill.results",
    "Outcome": "core.outcomes",
    "TacwrightError": "core.errors",
    "Verified": "evaluation.verify",
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'tacwright' has no attribute {name!r}")
    return getattr(import_module(f"tacwright.{_HOMES.get(name, 'api')}"), name)
