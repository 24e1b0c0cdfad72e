"""Two runs, problem by problem."""

from dataclasses import asdict
from typing import Any

from tacwright.core.outcomes import Outcome
from tacwright.evaluation.estimates import paired_gain
from tacwright.evaluation.summary import Summary
from tacwright.evaluation.union import problem_key
from tacwright.runs.reader import Run, read_run

_NAMED = 100
"""Of the problems won, and of those lost."""

Verdicts = dict[str, tuple[str, bool]]
"""For each problem that was judged: its id, and whether it was proved."""


def verdicts(run: Run, summary: Summary) -> Verdicts:
    """Of a learning run, those of its latest held-out search, and never the pool's."""
    if "start" not in summary:
        judged = (standing for standing in run.standings() if standing.judged)
        return {problem_key(s): (s.id, s.outcome is Outcome.PROVED) for s in judged}
    if not (held_out := summary["held_out"]):
        return {}
    folder = run.folder / "rounds" / f"{held_out['round']:03d}" / held_out["set"]
    if not folder.is_dir():  # A run can be reported from its `run.sqlite` alone.
        return {}
    with read_run(folder) as search:
        return verdicts(search, {})


def versus(new: Verdicts, old: Verdicts, name: str) -> dict[str, Any] | None:
    """None if they share no problem. `name` is that of the run that `old` comes from."""
    shared = [(*new[key], old[key][1]) for key in new if key in old]
    if not shared:
        return None
    won = [problem for problem, now, before in shared if now > before]
    lost = [problem for problem, now, before in shared if now < before]
    return {
        "run": name,
        "won": len(won),
        "lost": len(lost),
        **asdict(paired_gain(len(won), len(lost), len(shared))),
        "won_ids": won[:_NAMED],
        "lost_ids": lost[:_NAMED],
    }
