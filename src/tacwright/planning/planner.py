"""Asks a planner until Lean accepts one of its plans, or the budget for asking is spent."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.core.errors import ModelFailure, PromptTooLong
from tacwright.core.models import LEAST_REPLY_TOKENS
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.planner import NoPlan, Planner, PlanProgress, Setback
from tacwright.core.plans import Plan, Status, Subgoal
from tacwright.core.states import Session, State
from tacwright.core.usage import Usage
from tacwright.planning.attempt_state import AttemptState
from tacwright.planning.chain import Chain, Invalid, Link
from tacwright.planning.parse import read_steps
from tacwright.planning.steps import Claim, PlanStep, as_text, continuation
from tacwright.planning.subgoal import untagged
from tacwright.search.attempt import OutOfTime

MOST_STEPS = 64
OUT_OF_TOKENS = "the tokens ran out (--plan-tokens)"
_TRIES = 4
"""For one plan: a request, and three corrections."""
_REPLY_SHARE = 0.7
"""Of the time that is left: the most that one reply may take."""
_PROVING_SHARE = 0.9
OWN_PROOF_SECONDS = 5.0
"""For running again a proof that the planner has just found, whatever is left of the time."""
_QUOTED_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class PlannerConfig:
    """A planner, and what one pass may ask of it."""

    planner: Planner
    name: str
    """Plans are cached under it."""
    replans: int
    requests: int
    tokens: int
    """Those of prompts and replies together."""
    proves: bool = False
    """Whether it works in Lean and proves its own steps. Its caller has then searched directly
    already, and a plan that it finishes has no needless step."""


async def validate(
    progress: AttemptState,
    session: Session,
    kept: Chain,
    steps: Sequence[PlanStep],
    *,
    saved: bool = False,
    closing: str = "",
) -> Chain:
    """`kept` with whatever is new in `steps`. Raises `Invalid`.

    Steps that were `saved` may be those of several plans, and so more than one plan may have.
    `closing` is a proof of the main goal, to be tried first.
    """
    goal = untagged((await session.goals(kept.main.goal))[0])
    new = continuation(kept.steps, steps, goal)
    if len(new) > MOST_STEPS and not saved:
        raise Invalid(f"it has {len(new)} steps, and {MOST_STEPS} is the most that a plan may have")
    seconds = max(progress.left, OWN_PROOF_SECONDS) if closing else progress.left
    chain = await kept.extended(session, new, progress.timer(session, seconds))
    if closing:
        chain.main.closing = closing
        return chain
    if not any(isinstance(step, Claim) for step in steps):
        raise Invalid("no step of the form `have name : proposition` was found")
    if len(chain.links) == len(kept.links) and (progress.chain or not kept.steps):
        raise Invalid("it has no step but the goal itself and those that are done")
    return chain


def rejected(plan: Plan, steps: Sequence[PlanStep], error: object) -> Plan:
    shown = tuple(Subgoal(step.text) for step in steps[:MOST_STEPS])
    return replace(plan, subgoals=shown, rejection=str(error))


class Conversation:
    """One pass's dealings with the planner."""

    def __init__(self, config: PlannerConfig, progress: AttemptState, name: str) -> None:
        self._config, self._progress, self._name = config, progress, name
        self._false: dict[tuple[str, ...], str] = {}
        self._stuck: set[State] = set()
        self._setbacks: dict[Setback, None] = {}
        self._shorten = False
        self.ending = ""
        """Why it gave no plan when it was last asked. It is not asked again."""

    @property
    def is_open(self) -> bool:
        return not (self.ending or self.limit())

    def tell_invalid(self, steps: Sequence[PlanStep], error: Invalid) -> None:
        self._setbacks[Setback("invalid", as_text(steps), str(error))] = None

    def tell_trouble(self, chain: Chain, link: Link) -> None:
        if link.step is None:
            setback = Setback("unfinished", "", state=link.goal)
        elif link.status is Status.FALSE:
            self._false[chain.meaning(link)] = link.detail
            setback = Setback("false", link.step.text, link.detail, link.goal)
        else:
            self._stuck.add(link.goal)
            setback = Setback("stuck", link.step.text, link.detail, link.goal)
        self._setbacks[setback] = None

    async def ask(
        self, kept: Chain, remaining: Sequence[str] = (), closes: bool | None = None
    ) -> bool:
        """Whether there is now a new plan in hand, which begins with `kept`."""
        progress, usage = self._progress, self._progress.usage
        rejections: list[Setback] = []
        why = limit = ""
        for _ in range(_TRIES):
            if limit := self.limit():
                break
            steps: list[PlanStep] = []
            before = replace(usage)
            try:
                steps, closing = _read(await self._request(kept, remaining, closes, rejections))
                chain = await self._accept(kept, steps, closing)
            except Invalid as error:
                progress.record(rejected(self._costing(before), steps, error))
                rejections.append(Setback("invalid", as_text(steps), str(error)))
                why = f"its plan was rejected: {error}"
            except NoPlan as error:
                limit = str(error) or "it had none to offer"
                break
            except OutOfTime:
                progress.record(Plan("planner", rejection="the reply took too long"))
                why = "its reply took too much of the time (--timeout)"
                break
            except ModelFailure as error:
                why = str(error)
                progress.record(Plan("planner", rejection=why))
                if not isinstance(error, PromptTooLong):
                    progress.failure = Verdict(Outcome.MODEL_ERROR, f"the planner failed: {error}")
                    break
                if self._shorten:
                    break
                self._shorten = True
            else:
                progress.record(self._costing(before), chain)
                return True
        progress.show()
        self.ending = "; before that, ".join(filter(None, [limit, why]))
        return False

    def _costing(self, before: Usage) -> Plan:
        usage = self._progress.usage
        return Plan(
            "planner",
            prompt_tokens=usage.prompt_tokens - before.prompt_tokens,
            completion_tokens=usage.completion_tokens - before.completion_tokens,
        )

    async def _accept(self, kept: Chain, steps: list[PlanStep], closing: str) -> Chain:
        async with self._progress.session() as session:
            chain = await validate(self._progress, session, kept, steps, closing=closing)
        for link in chain.open[:-1]:
            text = chain.statement(link)
            if reason := self._false.get(chain.meaning(link)):
                raise Invalid(f"`{text}` is false: {reason}")
            if link.goal in self._stuck and not (isinstance(link.step, Claim) and link.step.hint):
                raise Invalid(
                    f"`{text}` is where the prover got stuck, and nothing new precedes it"
                )
        return chain

    def limit(self) -> str:
        """Which budget, if any, forbids another request."""
        if not self._progress.may_go_on:
            return "the time ran out (--timeout)"
        if len(self._progress.planning.accepted) > self._config.replans:
            return "the replans ran out (--replans)"
        if self._progress.planning.requests >= self._config.requests:
            return "the requests ran out (--plan-requests)"
        return OUT_OF_TOKENS if self._tokens_left < LEAST_REPLY_TOKENS else ""

    @property
    def _tokens_left(self) -> int:
        return self._config.tokens - self._progress.planning.tokens

    async def _request(
        self, kept: Chain, remaining: Sequence[str], closes: bool | None, rejections: list[Setback]
    ) -> Sequence[str]:
        progress = self._progress
        random = progress.turn.random(f"{self._name}:{progress.planning.requests}")
        # Not `progress.session()`, which would charge for the time that a model's queue takes.
        async with progress.target.open(explain=True) as session:
            share = _PROVING_SHARE if self._config.proves else _REPLY_SHARE
            timer = progress.timer(session, progress.left * share)
            try:
                problem = await progress.target.problem(session)
                standing = PlanProgress(
                    state=kept.main.goal,
                    goal=untagged((await session.goals(kept.main.goal))[0]),
                    proven=tuple(step.text for step in kept.steps),
                    setbacks=tuple(self._setbacks),
                    remaining=tuple(remaining),
                    closes=closes,
                    rejections=tuple(rejections),
                    seconds=timer.left,
                    tokens=self._tokens_left,
                    shorten=self._shorten,
                )
                progress.turn.watch(replace(progress.planning, asking=True))
                work = self._config.planner.plan(session, problem, standing, random, progress.usage)
                # One that works in Lean keeps to its time itself, and must not lose what it found.
                return await (work if self._config.proves else timer.wait(work))
            finally:
                progress.spent += timer.spent


def _read(lines: Sequence[str]) -> tuple[list[PlanStep], str]:
    """The steps, and the tactics for the main goal if the last line gives any."""
    if not lines:
        raise NoPlan
    closing = ""
    if lines[-1].startswith(("by ", "by\n")):
        lines, closing = lines[:-1], textwrap.dedent(lines[-1].replace("by", "  ", 1)).strip()
    steps: list[PlanStep] = []
    for line in lines:
        if not (found := read_steps(line, code=True)):
            raise Invalid(f"`{line[:_QUOTED_CHARACTERS]}` is not `have name : proposition`")
        steps += found
    return steps, closing
