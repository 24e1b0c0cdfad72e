"""Keeping count of what an attempt costs."""

import time
from dataclasses import dataclass, field


class Stopwatch:
    """Runs while anyone is inside a `with` on it. Overlapping stays count once."""

    def __init__(self) -> None:
        self._inside = 0
        self._since = self._total = 0.0

    def __enter__(self) -> None:
        if not self._inside:
            self._since = time.monotonic()
        self._inside += 1

    def __exit__(self, *_: object) -> None:
        self._total = self.seconds if self._inside == 1 else self._total
        self._inside -= 1

    def add(self, seconds: float) -> None:
        self._total += seconds

    @property
    def seconds(self) -> float:
        return self._total + (time.monotonic() - self._since if self._inside else 0.0)


@dataclass(frozen=True, slots=True)
class RuleUsage:
    """What one rule of the built-in prover cost an attempt, and what came of it."""

    tries: int = 0
    seconds: float = 0.0
    steps: int = 0
    """In the proofs that were found."""

    def __add__(self, other: "RuleUsage") -> "RuleUsage":
        return RuleUsage(
            self.tries + other.tries, self.seconds + other.seconds, self.steps + other.steps
        )


@dataclass(slots=True)
class Spending:
    """What has been asked of `--model` for one hole, by all the passes at it."""

    requests: int = 0
    tokens: int = 0


@dataclass(slots=True)
class Usage:
    """What was asked of models and of rules. Each request adds to the one that it is given."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    asking: Stopwatch = field(default_factory=Stopwatch)
    """Runs from the start of a request to its end."""
    waiting: Stopwatch = field(default_factory=Stopwatch)
    """Runs while a request waits for its turn or for a retry. No budget is charged for that."""
    rules: dict[str, RuleUsage] = field(default_factory=dict)

    def count(self, rule: str, more: RuleUsage) -> None:
        """A tactic that no rule suggested has the rule "", which is not counted."""
        if rule:
            self.rules[rule] = self.rules.get(rule, RuleUsage()) + more

    @property
    def seconds(self) -> float:
        return max(0.0, self.asking.seconds - self.waiting.seconds)

    def add(self, other: "Usage") -> None:
        """Takes on the costs of work that kept its own count, having run beside other work."""
        self.requests += other.requests
        self.prompt_tokens += other.prompt_tokens
        self.completion_tokens += other.completion_tokens
        self.asking.add(other.seconds)
        for rule, more in other.rules.items():
            self.count(rule, more)
