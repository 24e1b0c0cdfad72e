"""A plan in a few lines, for the live displays."""

from tacwright.core.plans import Planning, Status

_WIDTH = 72


def plan_lines(planning: Planning, most: int = 8) -> list[str]:
    """A heading, and the subgoals around the first that is still to be settled."""
    accepted = planning.accepted
    lines = []
    if accepted:
        subgoals = accepted[-1].subgoals
        done = [subgoal.status in (Status.PROVEN, Status.UNUSED) for subgoal in subgoals]
        start = max(0, min([*done, False].index(False) - 1, len(done) - most))
        lines.append(f"plan {len(accepted)}: {sum(done)} of {len(done)} steps done")
        for subgoal in subgoals[start : start + most]:
            text = " ".join(subgoal.statement.split())
            shown = text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…"
            lines.append(f"{subgoal.status:<8} {shown}")
    if planning.asking:
        lines.append(f"asking the planner (request {planning.requests + 1})")
    if planning.drafting:
        lines.append(f"asking the model (request {planning.drafting})")
    return lines
