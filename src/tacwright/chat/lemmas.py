"""The lemmas that have been proved in any attempt at a goal, for all later ones to cite."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tacwright.core.script import outermost_tactics
from tacwright.core.states import Session
from tacwright.core.text import mask
from tacwright.models.context import ContextEntry, Section
from tacwright.planning.chain import within
from tacwright.planning.parse import read_steps
from tacwright.planning.steps import Claim, fresh_name, renamed, with_hint, words
from tacwright.repair.gap_prover import GENERAL_LEMMA, WHOLE_PROOF
from tacwright.search.attempt import Timer

_MOST_LEMMAS = 24
_BOUND = re.compile(r"\b(?:have|let|suffices) ([\w']+)")


@dataclass(slots=True)
class ProvedLemmas:
    """They hold at one session's root."""

    needs: dict[Claim, tuple[Claim, ...]] = field(default_factory=dict)
    """Each lemma, the oldest first, with the earlier ones that must stand before it."""

    @property
    def text(self) -> str:
        """What `offer` takes back."""
        return "\n".join(map(with_hint, self.needs))

    def entries(self) -> list[ContextEntry]:
        return [ContextEntry(Section.PROVED, claim.text, 20) for claim in self.needs]

    async def offer(self, session: Session, script: str, timer: Timer) -> None:
        """Takes those of the `have`s at the start of a script that stand without its gaps."""
        names, in_goal = dict[str, str](), words((await session.goals(session.root))[0])
        for claim in _leading(script):
            known = next((one for one in self.needs if one.gist == claim.gist), None)
            if not known and not _has_gap(claim.hint) and len(self.needs) < _MOST_LEMMAS:
                name = fresh_name(claim.name, in_goal | {one.name for one in self.needs})
                known = replace(claim, name=name, hint=renamed(claim.hint, names))
                if not await self._add(session, known, timer):
                    continue
            if known:
                names[claim.name] = known.name

    async def _add(self, session: Session, claim: Claim, timer: Timer) -> bool:
        """`grind` and `simp_all` use lemmas without naming them."""
        cited = self._with_needs(one for one in self.needs if one.name in words(claim.hint))
        for before in dict.fromkeys([cited, tuple(self.needs)]) if timer.left > 0 else ():
            script = "\n".join(map(with_hint, [*before, claim]))
            step = await session.run(session.root, script, within(WHOLE_PROOF, timer.left))
            if not step.failure and [state.goal_count for state in step.states] == [1]:
                self.needs[claim] = before
                return True
        return False

    def _with_needs(self, claims: Iterable[Claim]) -> tuple[Claim, ...]:
        wanted = {one for claim in claims for one in (claim, *self.needs[claim])}
        return tuple(claim for claim in self.needs if claim in wanted)

    def supplied(self, script: str) -> str:
        """With the lemmas that it cites or restates, and with the general ones if it has a gap.

        A fact about the goal's own variables comes only if it is asked for, since an induction
        would take it into its hypothesis.
        """
        stated, proved = _leading(script), {claim.gist: claim for claim in self.needs}
        names = {one.name: proved[one.gist].name for one in stated if one.gist in proved}
        if names:
            again = {number for number, one in enumerate(stated) if one.gist in proved}
            kept = (t for number, t in enumerate(outermost_tactics(script)) if number not in again)
            script = renamed("\n".join(kept), names)
        code = mask(script).code
        cited = (words(code) - set(_BOUND.findall(code))) | set(names.values())
        wanted = (
            one
            for one in self.needs
            if one.name in cited or (_has_gap(script) and GENERAL_LEMMA.match(one.text))
        )
        return "\n".join([*map(with_hint, self._with_needs(wanted)), script])

    def without(self, goal: str) -> "ProvedLemmas":
        """Those that a printed goal does not have among its hypotheses."""
        present = {line.partition(" :")[0] for line in goal.split("\n")}
        return ProvedLemmas({k: v for k, v in self.needs.items() if k.name not in present})


def lemma_names(script: str) -> list[str]:
    return [claim.name for claim in _leading(script)]


def _leading(script: str) -> list[Claim]:
    """Each with its proof as its hint."""
    found = []
    for tactic in outermost_tactics(script):
        steps = read_steps(tactic, code=True) if tactic.startswith("have ") else []
        # The `have`s inside an unfinished one are read too, and come before it.
        if not (steps and isinstance(steps[-1], Claim) and steps[-1].name):
            break
        found.append(steps[-1])
    return found


def _has_gap(script: str) -> bool:
    return not script or "sorry" in words(mask(script).code)
