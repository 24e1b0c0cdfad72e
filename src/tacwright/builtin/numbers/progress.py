"""Moves that cannot be a wrong turn."""

from tacwright.builtin.context import SLOW, Suggestion

_KEPT = 0.1


def progress(cost: float, tactic: str, heartbeats: int = SLOW) -> Suggestion:
    """If it works, its cost is paid back, so that the search goes on from where it leads."""
    return Suggestion(cost, tactic, heartbeats, detour=_KEPT - cost)
