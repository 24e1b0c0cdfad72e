"""The lemmas that have been proved in any attempt at a goal, for all later ones to cite."""

from dataclasses import dataclass, field, replace

from tacwright.core.script import outermost_tactics
from tacwright.core.states import Session
from tacwright.core.text import mask
from tacwright.models.context import ContextEntry, Section
from tacwright.planning.parse import read_steps
from tacwright.planning.steps import Claim, fresh_name, renamed, with_hint, words
from tacwright.repair.gap_prover import WHOLE_PROOF

_MOST_LEMMAS = 24


@dataclass(slots=True)
class ProvedLemmas:
    """Each holds at one session's root, given those before it that its proof may use."""

    claims: list[Claim] = field(default_factory=list)

    @property
    def text(self) -> str:
        """What `offer` takes back."""
        return "\n".join(map(with_hint, self.claims))

    def entries(self) -> list[ContextEntry]:
        return [ContextEntry(Section.PROVED, claim.text, 20) for claim in self.claims]

    async def offer(self, session: Session, script: str) -> None:
        """Takes those of the `have`s at the start of a script that stand without its gaps."""
        names: dict[str, str] = {}
        for claim in _leading(script):
            known = next((one for one in self.claims if one.gist == claim.gist), None)
            if not known and not _has_gap(claim.hint) and len(self.claims) < _MOST_LEMMAS:
                name = fresh_name(claim.name, {one.name for one in self.claims})
                known = replace(claim, name=name, hint=renamed(claim.hint, names))
                if not await self._add(session, known):
                    continue
            if known:
                names[claim.name] = known.name

    async def _add(self, session: Session, claim: Claim) -> bool:
        script = "\n".join(map(with_hint, [*self.claims, claim]))
        step = await session.run(session.root, script, WHOLE_PROOF)
        if is_proved := not step.failure and [s.goal_count for s in step.states] == [1]:
            self.claims.append(claim)
        return is_proved

    def supplied(self, script: str) -> str:
        """With the lemmas that it cites or restates, and with all if a gap might want them.

        A proof by `grind` or `simp_all` may use a lemma without naming it, so each lemma comes with
        all that precede it.
        """
        stated, tactics = _leading(script), outermost_tactics(script)
        proved = {claim.gist: claim for claim in self.claims}
        names = {one.name: proved[one.gist].name for one in stated if one.gist in proved}
        kept = [
            t for n, t in enumerate(tactics) if n >= len(stated) or stated[n].gist not in proved
        ]
        rest = renamed("\n".join(kept), names) if names else script
        own = {one.name for one in stated} - set(names)
        cited = (words(mask(rest).code) - own) | set(names.values())
        wanted = [n for n, one in enumerate(self.claims) if one.name in cited or _has_gap(rest)]
        return "\n".join([*map(with_hint, self.claims[: max(wanted, default=-1) + 1]), rest])

    def without(self, goal: str) -> "ProvedLemmas":
        """Those that a printed goal does not have among its hypotheses."""
        present = {line.partition(" :")[0] for line in goal.split("\n")}
        return ProvedLemmas([claim for claim in self.claims if claim.name not in present])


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
