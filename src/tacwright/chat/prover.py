"""The loop of `--model`: our own prover, then a chat model's drafts with ours in their gaps."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import partial

from tacwright.chat.asking import Asker, HoleBudgetSpent, idea_in
from tacwright.chat.lemmas import ProvedLemmas, lemma_names
from tacwright.chat.prompts import LastAttempt, messages
from tacwright.core.drafts import OpenGap, Review
from tacwright.core.errors import BudgetSpent, ModelFailure, PromptTooLong
from tacwright.core.models import Completion
from tacwright.core.outcomes import FAILURES, UNSETTLED, Outcome, Verdict
from tacwright.core.plans import Planning
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.states import Proof, Session, TacticBudget
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.core.wording import counted
from tacwright.models.context import ContextBuilder, ContextEntry, Section
from tacwright.models.feedback import summary
from tacwright.models.replies import restated_proof
from tacwright.planning.chain import within
from tacwright.planning.findings import proved_lemmas, setbacks
from tacwright.planning.subgoal import untagged
from tacwright.repair.drafts import DraftMender, DraftReviewer
from tacwright.repair.gap_prover import WHOLE_PROOF, GapTarget, refutation
from tacwright.search.attempt import Attempt, OutOfTime, Pass, Prover, Sample, Timer
from tacwright.search.tactic_prover import in_session

_OWN_SHARE = 0.25
"""Of the time: the most that our own prover takes before the model is asked."""
_MENDING_SHARE = 0.5
"""Of the time that is left, for one draft."""
_SUBGOAL_TURNS = 2
_MOST_SUBGOALS = 4
_GAPS_LOOKED_UP = 3
_LEAST_SHARE = 1 / 8
"""Of `--context-tokens`, for a model whose context is small."""


@dataclass(frozen=True, slots=True)
class ChatProver:
    own: Prover
    own_seconds: float
    """The most that it may take."""
    reviewer: DraftReviewer
    asker: Asker
    context: ContextBuilder
    turns: int
    depth: int
    outlasts_budget: bool
    """Whether it goes on without the model once the run's budget is spent. A benchmark may not."""

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        seconds = min(self.own_seconds, turn.seconds * (1 if turn.brief else _OWN_SHARE))
        first = await self.own.attempt(target, replace(turn, seconds=seconds), usage)
        if turn.brief or first.verdict.outcome not in UNSETTLED or refutation(first.verdict):
            return first
        rest = replace(turn, seconds=turn.seconds - first.seconds)
        attempt = await in_session(target, usage, partial(self._talk, target, rest, usage, first))
        return replace(attempt, seconds=attempt.seconds + first.seconds)

    async def _talk(
        self, target: Target, turn: Pass, usage: Usage, first: Attempt, session: Session
    ) -> Attempt:
        talk = _Talk(self, session, turn, usage)
        goal = await talk.begin(target, first)
        try:
            proof = await talk.prove(goal, self.turns)
            verdict = Verdict(Outcome.EXHAUSTED, "the turns ran out (--turns)")
        except OutOfTime:
            proof, verdict = None, Verdict(Outcome.TIMEOUT, "the time ran out (--timeout)")
        except (HoleBudgetSpent, BudgetSpent, PromptTooLong) as error:
            if isinstance(error, BudgetSpent) and not self.outlasts_budget:
                raise
            proof, verdict = None, Verdict(Outcome.EXHAUSTED, str(error))
        except ModelFailure as error:
            proof, verdict = None, Verdict(Outcome.MODEL_ERROR, str(error))
        audited = [
            s.verdict for s in talk.samples if s.verdict.passed or s.verdict.outcome in FAILURES
        ]
        if not audited:
            count = len(talk.samples)
            tried = f"the model wrote {counted(count, 'proof')}"
            verdict = replace(verdict, detail=f"{verdict.detail}; {tried}")
        return replace(
            first,
            verdict=audited[-1] if audited else verdict,
            proof=Proof(proof) if proof else None,
            strategy="chat",
            samples=tuple(talk.samples),
            seconds=talk.timer.spent,
            planning=None if proof else first.planning,
        )


@dataclass(slots=True)
class _Goal:
    """The problem, or one of its subgoals, with what the attempts at it have left."""

    target: Target
    session: Session
    lemmas: ProvedLemmas
    depth: int = 0
    findings: list[ContextEntry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    last: LastAttempt | None = None
    open_before: set[str] = field(default_factory=set)
    """The targets of the gaps that earlier drafts have left."""
    taken_up: set[str] = field(default_factory=set)
    """The goals that have been problems of their own."""


class _Talk:
    """One pass's dealings with the model."""

    def __init__(self, prover: ChatProver, session: Session, turn: Pass, usage: Usage) -> None:
        self._prover, self._session, self._turn, self._usage = prover, session, turn, usage
        self.timer = Timer(session, usage, turn.seconds)
        self.samples: list[Sample] = []
        self._gaps = prover.reviewer.start(turn, usage)
        self._store = prover.reviewer.cache.store if prover.reviewer.cache else None
        self._share, self._key = prover.context.share_of(prover.asker.tokens), ""
        self._shown = Planning()

    async def begin(self, target: Target, first: Attempt) -> _Goal:
        session, policy = self._session, self._prover.reviewer.policy
        terms = "\n".join(["lemmas", session.name, *await session.goals(session.root)])
        self._key = hashlib.sha256(terms.encode()).hexdigest()[:32]
        self._shown = first.planning or self._shown
        goal = _Goal(target, session, ProvedLemmas())
        await goal.lemmas.offer(session, proved_lemmas(first), self.timer)
        goal.findings = await setbacks(session, first, policy(self._turn))
        return goal

    async def prove(self, goal: _Goal, turns: int) -> str | None:
        for number in range(turns):
            if self.timer.left <= 0 or self._turn.stop():
                raise OutOfTime
            await self._share_lemmas(goal)
            reply, draft = await self._ask(goal, number)
            if proof := await self._try(goal, reply, draft):
                return proof
            await self._share_lemmas(goal)
        return None

    async def _share_lemmas(self, goal: _Goal) -> None:
        """With the other passes at the problem, and with later runs."""
        if self._store and not goal.depth:
            if (kept := self._store.plan(self._key) or "") != goal.lemmas.text:
                await goal.lemmas.offer(goal.session, kept, self.timer)
            if kept != goal.lemmas.text:
                self._store.keep_plan(self._key, goal.lemmas.text)

    async def _ask(self, goal: _Goal, number: int) -> tuple[Completion, str]:
        """The reply, and the script in it."""
        session, context = goal.session, self._prover.context
        problem, printed, opening = await _stated(goal)
        findings = [*goal.lemmas.entries(), *goal.findings, *await self._about_gaps(goal)]
        place = session.name, parse_goal(printed).target, f"{goal.depth}:{number}"
        seed = self._turn.random(*place).getrandbits(30)
        while True:
            background = await context.background(self._session, self._share)
            states = [session.root] * bool(goal.depth)
            more = await context.additions(session, states, background, findings)
            about = goal.notes[:-1], goal.last, background.tokens // 2
            asked = messages(background.text, problem, printed, more, *about)
            self._turn.watch(replace(self._shown, drafting=self._turn.spending.requests + 1))
            try:
                work = self._prover.asker.ask(asked, seed, self._turn, self._usage)
                reply = await self.timer.wait(work)
            except PromptTooLong:
                if self._share <= _LEAST_SHARE:
                    raise
                self._share /= 2
                continue
            finally:
                self._turn.watch(self._shown)
            known = replace(problem, header=background.text)
            draft = restated_proof(reply.text, known, reply.truncated, unused_lemmas=True)
            return reply, draft and opening + draft.removeprefix(opening)

    async def _about_gaps(self, goal: _Goal) -> list[ContextEntry]:
        """The lemmas that bear on the gaps of the last draft."""
        review, entries = goal.last and goal.last.review, list[ContextEntry]()
        if not review:
            return entries
        drafts = goal.session.drafts(goal.session.root)
        for gap in [g for g in review.gaps if not (g.refutation or g.hole.obstacle)][
            :_GAPS_LOOKED_UP
        ]:
            async with GapTarget(drafts, review.script, gap.hole).open() as inner:
                entries += await self._prover.context.about(inner, inner.root)
        return entries

    async def _try(self, goal: _Goal, reply: Completion, draft: str) -> str | None:
        review, verdict = None, Verdict(Outcome.REJECTED, "Your last reply held no proof.")
        if reply.truncated:
            verdict = Verdict(Outcome.REJECTED, "Your last reply reached its limit. Think less.")
        if draft:
            draft = await self._with_lemmas(goal, draft)
            review = await self._review(goal, draft)
            draft = review.script if review else draft
            verdict = Verdict(Outcome.REJECTED, summary(review) if review else "")
            if review is None or review.is_complete:
                verdict = await goal.target.audit(goal.session, Proof(draft))
        if not goal.depth:
            self.samples.append(Sample(draft, verdict))
        if verdict.passed:
            return draft
        is_explained = review is not None and not review.is_complete
        goal.last = LastAttempt(
            review or (Review(draft) if draft else None), "" if is_explained else verdict.detail
        )
        names = ", ".join(lemma_names(draft))
        idea = idea_in(reply.text) or (f"With {names}" if names else draft.partition("\n")[0])
        goal.notes.append(f"{idea.rstrip('.')}: {' '.join(verdict.detail.split())[:400]}")
        return None

    async def _with_lemmas(self, goal: _Goal, draft: str) -> str:
        """One that is right as it is written stays so."""
        if (supplied := goal.lemmas.supplied(draft)) != draft:
            budget = within(WHOLE_PROOF, _MENDING_SHARE * self.timer.left)
            if (await goal.session.run(goal.session.root, draft, budget)).closes:
                return draft
        return supplied

    async def _review(self, goal: _Goal, draft: str) -> Review | None:
        timer = Timer(goal.session, self._usage, _MENDING_SHARE * self.timer.left)
        mender = DraftMender(self._prover.reviewer, goal.session, timer, self._gaps)
        if (review := await mender.review(draft)) is None or review.is_complete:
            return review
        await self._learn_from(goal, review)
        # From the last on, so that those before it stay where they are.
        for gap in reversed(self._subgoals(goal, review)):
            if not (proofs := await self._take_up(goal, review, gap)):
                break
            review = await mender.with_proof(review, gap.hole, proofs, self.timer)
            await self._learn_from(goal, review)
        goal.open_before |= {_target(gap) for gap in review.gaps}
        return review

    async def _learn_from(self, goal: _Goal, review: Review) -> None:
        if not review.is_complete:
            await goal.lemmas.offer(goal.session, review.script, self.timer)
        for gap in review.gaps:
            if gap.refutation:
                said = f"{_target(gap)} -- {gap.refutation}"
                goal.findings.append(ContextEntry(Section.REFUTED, said, 8))
        is_sound = review.runs and not any(gap.refutation for gap in review.gaps)
        if not goal.depth and is_sound and review.gaps and review.script.strip() != "sorry":
            self._shown = Planning(sketch=review.script)
            self._turn.watch(self._shown)

    def _subgoals(self, goal: _Goal, review: Review) -> list[OpenGap]:
        """The gaps that are to be problems of their own, which is so of all of them or of none.

        The proof must need nothing else, and the model must have left each gap on purpose, or have
        failed at it before. Otherwise it does better to look at the whole proof again.
        """
        is_part = review.script.strip() != "sorry" and goal.depth < self._prover.depth
        are_stuck = all(
            (gap.is_own or _target(gap) in goal.open_before)
            and not (gap.refutation or gap.doubt or gap.hole.obstacle)
            and goal.taken_up.isdisjoint(gap.hole.goals)
            for gap in review.gaps
        )
        is_ready = is_part and review.runs and len(review.gaps) <= _MOST_SUBGOALS
        return list(review.gaps) if is_ready and are_stuck else []

    async def _take_up(self, goal: _Goal, review: Review, gap: OpenGap) -> list[str]:
        """A proof of each of the gap's goals, or none."""
        drafts, proofs = goal.session.drafts(goal.session.root), []
        for site, printed in enumerate(gap.hole.goals):
            goal.taken_up.add(printed)
            target = GapTarget(drafts, review.script, gap.hole, site)
            async with target.open(explain=True) as session:
                inner = _Goal(target, session, goal.lemmas.without(printed), goal.depth + 1)
                try:
                    proof = await self.prove(inner, min(_SUBGOAL_TURNS, self._prover.turns))
                finally:
                    await goal.lemmas.offer(goal.session, inner.lemmas.text, self.timer)
                if not proof:
                    failed = (
                        f"-- You failed at this too, in {len(inner.notes)} tries:\n{_target(gap)}"
                    )
                    goal.findings.append(ContextEntry(Section.STUCK, failed, 8))
                    return []
                proofs.append(await self._gaps.keep(session, proof))
        return proofs


async def _stated(goal: _Goal) -> tuple[Problem, str, str]:
    """The theorem to show, its goal, and a tactic that gives its hypotheses those names."""
    session, opening = goal.session, ""
    problem = await goal.target.problem(session)
    printed = untagged((await session.goals(session.root))[0])
    hypotheses = parse_goal(printed).hypotheses
    if any("✝" in names and not names.startswith("inst") for names, _ in hypotheses):
        naming = f"rename_i {' '.join((await session.describe(session.root)).hidden)}"
        for state in (await session.run(session.root, naming, TacticBudget())).states:
            printed, opening = untagged((await session.goals(state))[0]), naming + "\n"
            problem = replace(problem, statement=parse_goal(printed).as_theorem(problem.name))
    return problem, printed, opening


def _target(gap: OpenGap) -> str:
    return parse_goal(gap.hole.goals[0]).target
