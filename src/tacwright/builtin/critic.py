"""InternLM2.5-StepProver's critic with no language model: trees over features of all open goals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from tacwright.builtin.trees import Features, Forest
from tacwright.builtin.weights import GiveUpRule
from tacwright.core.printed import parse_goal
from tacwright.core.states import Session, State
from tacwright.core.usage import Usage
from tacwright.search.frontier import FrontierEntry, Order

_TOKEN = re.compile(r"[^\W\d][\w'?!✝]*|\d+|[^\w\s().,]")
_RELATION = re.compile(r" (?:=|↔|≤|<|⊆|∣) ")
_STEERING = 0.4
"""What a unit of the critic's value is worth, as a log-probability."""
_LARGEST_PUSH = 1.5


def critic_features(goals: Sequence[str]) -> Features:
    """Sums over the goals, and the largest values among them, since the hardest goal decides."""
    features: dict[str, float] = {"goals": len(goals)}
    for own in map(_goal_features, goals):
        for name, value in own.items():
            if name.startswith("token "):
                features[name] = 1
            else:
                features[name] = features.get(name, 0) + value
                features[f"most {name}"] = max(features.get(f"most {name}", 0), value)
    return features


@lru_cache(maxsize=2048)
def _goal_features(printed: str) -> Features:
    goal = parse_goal(printed)
    names = {name for group, _ in goal.hypotheses for name in group.split()}
    target = _TOKEN.findall(goal.target)
    known = [set(_TOKEN.findall(kind)) for _, kind in goal.hypotheses]
    constants = set(target) - names
    left, right, *_ = (*(Counter(_TOKEN.findall(s)) for s in _RELATION.split(goal.target, 1)), None)
    return {
        "length": len(target),
        "constants": len(constants),
        "variables": len(names.intersection(target)),
        "hypotheses": len(goal.hypotheses),
        "hypotheses' length": sum(map(len, known)),
        "unknowns": goal.target.count("?m") + goal.target.count(" ?"),
        "unexplained": len(constants.difference(*known)),
        "distance to a hypothesis": min((len(set(target) ^ one) for one in known), default=0),
        "difference of sides": ((left - right) + (right - left)).total() if left and right else 0,
        **{f"token {token}": 1 for token in constants},
    }


@dataclass
class Guided:
    """Moves states up or down in another order, by how much better than the problem they look.

    A state is judged once it has been expanded, which has printed it. Until then it has the value
    of its parent. One serves one search.
    """

    order: Order
    critic: Forest
    patience: GiveUpRule | None
    _first: float | None = None
    _values: dict[State, float] = field(default_factory=dict)

    async def priorities(
        self, session: Session, entries: Sequence[FrontierEntry], usage: Usage
    ) -> list[float]:
        for entry in entries:
            if entry.expanded and entry.state not in self._values:
                (value,) = self.critic.scores([critic_features(await entry.goals(session))])
                self._values[entry.state] = value
                self._first = value if self._first is None else self._first
        plain = await self.order.priorities(session, entries, usage)
        return [own + self._push(one.state) for one, own in zip(entries, plain, strict=True)]

    def gives_up(self, share: float) -> bool:
        if self.patience is None or self._first is None:
            return False
        return share >= self.patience.share and self._first < self.patience.value

    def _push(self, state: State) -> float:
        value = self._values.get(state, self._values.get(state.parent or state))
        if value is None or self._first is None:
            return 0.0
        return min(max(_STEERING * (value - self._first), -_LARGEST_PUSH), _LARGEST_PUSH)
