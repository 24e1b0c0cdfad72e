"""Asks a chat model for a plan until Lean accepts one, or the budget for asking is spent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.core.errors import ModelFailure, PromptTooLong
from tacwright.core.models import Completion, LanguageModel, Message, Sampling
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Plan, Status, Subgoal
from tacwright.core.states import Session, State
from tacwright.planning.attempt_state import AttemptState
from tacwright.planning.chain import Chain, Invalid, Link
from tacwright.planning.parse import read_steps
from tacwright.planning.prompts import PromptContext, correction, opening
from tacwright.planning.steps import Claim, PlanStep, as_text, continuation
from tacwright.planning.subgoal import untagged
from tacwright.search.attempt import OutOfTime

MOST_STEPS = 64
_TRIES = 4
"""For one plan: a request, and three corrections."""
_REPLY_TOKENS, _SHORT_REPLY_TOKENS, _LEAST_REPLY_TOKENS = 16_384, 1_024, 128
_REPLY_SHARE = 0.7
"""Of the time that is left: the most that one reply may take."""
_CHARACTERS_PER_TOKEN = 4
"""For a server that does not count."""


@dataclass(frozen=True, slots=True)
class Planner:
    model: LanguageModel
    name: str
    replans: int
    requests: int
    tokens: int
    """Those of prompts and replies together. Like the other limits, it is for one pass."""


async def validate(
    progress: AttemptState,
    session: Session,
    kept: Chain,
    steps: Sequence[PlanStep],
    *,
    saved: bool = False,
) -> Chain:
    """`kept` with whatever is new in `steps`. Raises `Invalid`.

    Steps that were `saved` may be those of several plans, and so more than one plan may have.
    """
    goal = untagged((await session.goals(kept.main.goal))[0])
    new = continuation(kept.steps, steps, goal)
    if len(new) > MOST_STEPS and not saved:
        raise Invalid(f"it has {len(new)} steps, and {MOST_STEPS} is the most that a plan may have")
    chain = await kept.extended(session, new, progress.timer(session, progress.left))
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

    def __init__(self, planner: Planner, progress: AttemptState, name: str) -> None:
        self._planner, self._progress, self._name = planner, progress, name
        self._false: dict[tuple[str, ...], str] = {}
        self._stuck: set[State] = set()
        self._remarks: list[str] = []
        self._short = False
        self.ending = ""
        """Why it gave no plan when it was last asked. It is not asked again."""

    @property
    def is_open(self) -> bool:
        return not (self.ending or self.limit())

    def tell_invalid(self, steps: Sequence[PlanStep], error: Invalid) -> None:
        self._remarks.append(f"This plan was suggested:\n{as_text(steps)}\nLean said:\n{error}")

    def tell_trouble(self, chain: Chain, link: Link) -> None:
        if link.step is None:
            self._remarks.append(
                "Every step of an earlier plan was proved, but the prover could not get the goal "
                "from them. Add steps that lead nearer to the goal."
            )
        elif link.status is Status.FALSE:
            self._false[chain.meaning(link)] = link.detail
            self._remarks.append(
                f"The step `{link.step.text}` of an earlier plan is false: {link.detail}. "
                "Correct it, or take another way."
            )
        else:
            self._stuck.add(link.goal)
            doubt = f" It is probably false: {link.detail}." if link.detail else ""
            self._remarks.append(
                f"The prover got stuck on the step `{link.step.text}` of an earlier plan.{doubt} "
                "Check that it is true. Then put smaller steps before it, or replace it."
            )

    async def ask(self, kept: Chain, advice: Sequence[str] = ()) -> bool:
        """Whether there is now a new plan in hand, which begins with `kept`."""
        progress = self._progress
        async with progress.session() as session:
            context = PromptContext(
                await progress.target.problem(session),
                await session.glossary(kept.main.goal),
                kept.steps,
                untagged((await session.goals(kept.main.goal))[0]),
                [*dict.fromkeys(self._remarks), *advice],
            )
        corrections: tuple[Message, ...] = ()
        why = ""
        for _ in range(_TRIES):
            messages = opening(context, short=self._short) + corrections
            if limit := self.limit(messages):
                why = f"{limit}; before that, {why}" if why else limit
                break
            try:
                reply, plan = await self._request(messages)
            except OutOfTime:
                why = "its reply took too much of the time (--timeout)"
                break
            except PromptTooLong as error:
                why = str(error)
                if self._short:
                    break
                self._short = True
                continue
            except ModelFailure as error:
                why = str(error)
                progress.failure = Verdict(Outcome.MODEL_ERROR, f"the planner failed: {error}")
                break
            steps = read_steps(reply.text, truncated=reply.truncated)
            try:
                progress.record(plan, await self._accept(kept, reply, steps))
                return True
            except Invalid as error:
                progress.record(rejected(plan, steps, error))
                corrections += correction(steps, str(error))
                why = f"its plan was rejected: {error}"
        self.ending = why
        return False

    async def _accept(self, kept: Chain, reply: Completion, steps: list[PlanStep]) -> Chain:
        if not steps and reply.truncated:
            raise Invalid("the reply reached its limit of tokens before it gave a plan")
        if not reply.text.strip():
            raise Invalid("the reply was empty")
        async with self._progress.session() as session:
            chain = await validate(self._progress, session, kept, steps)
        for link in chain.open[:-1]:
            text = chain.statement(link)
            if reason := self._false.get(chain.meaning(link)):
                raise Invalid(f"`{text}` is false: {reason}")
            if link.goal in self._stuck and not (isinstance(link.step, Claim) and link.step.hint):
                raise Invalid(
                    f"`{text}` is where the prover got stuck, and nothing new precedes it"
                )
        return chain

    def limit(self, messages: Sequence[Message] = ()) -> str:
        """Which budget, if any, forbids another request."""
        if not self._progress.may_go_on:
            return "the time ran out (--timeout)"
        if len(self._progress.planning.accepted) > self._planner.replans:
            return "the replans ran out (--replans)"
        if self._progress.planning.requests >= self._planner.requests:
            return "the requests ran out (--plan-requests)"
        if self._room(messages) < _LEAST_REPLY_TOKENS:
            return "the tokens ran out (--plan-tokens)"
        return ""

    def _room(self, messages: Sequence[Message]) -> int:
        return self._planner.tokens - self._progress.planning.tokens - _estimate(messages)

    async def _request(self, messages: tuple[Message, ...]) -> tuple[Completion, Plan]:
        """A request that fails is recorded here, and one that is answered by the caller."""
        progress, usage = self._progress, self._progress.usage
        random = progress.turn.random(f"{self._name}:{progress.planning.requests}")
        most = _SHORT_REPLY_TOKENS if self._short else _REPLY_TOKENS
        sampling = Sampling(
            max_tokens=min(most, self._room(messages)), seed=random.getrandbits(31), logprobs=False
        )
        prompt_before, reply_before = usage.prompt_tokens, usage.completion_tokens
        timer = progress.timer(None, progress.left * _REPLY_SHARE)
        progress.turn.watch(replace(progress.planning, asking=True))
        try:
            replies = await timer.wait(self._planner.model.generate(messages, sampling, usage))
        except (OutOfTime, ModelFailure) as error:
            progress.record(Plan("planner", rejection=str(error) or "the reply took too long"))
            raise
        finally:
            progress.spent += timer.spent
        reply = replies[0] if replies else Completion("", None, 0)
        return reply, Plan(
            "planner",
            prompt_tokens=usage.prompt_tokens - prompt_before or _estimate(messages),
            completion_tokens=usage.completion_tokens - reply_before
            or len(reply.text) // _CHARACTERS_PER_TOKEN,
        )


def _estimate(messages: Sequence[Message]) -> int:
    return sum(len(message.content) for message in messages) // _CHARACTERS_PER_TOKEN
