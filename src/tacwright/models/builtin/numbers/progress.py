"""Moves that cannot be a wrong turn."""

from tacwright.models.builtin.scene import SLOW, Idea

_KEPT = 0.1


def progress(cost: float, tactic: str, heartbeats: int = SLOW) -> Idea:
    """If it works, its cost is paid back, so that the search goes on from where it leads."""
    return Idea(cost, tactic, heartbeats, detour=_KEPT - cost)
