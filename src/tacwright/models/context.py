"""What a chat model is told about a goal, in any role, within a budget of tokens.

The background of a problem is the same in all of its prompts and comes first, so that a provider
can cache it. What is known of one state, and has been tried there, comes after.
"""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from weakref import WeakKeyDictionary

from tacwright.core.goal import Lemma
from tacwright.core.models import token_estimate
from tacwright.core.nearby import NearbyStep
from tacwright.core.states import Session, State

_BACKGROUND_SHARE = 0.7
_LARGEST_SHARE = 0.3
"""Of a budget: what one entry may take of it."""
_LEMMAS, _STATE_LEMMAS, _PROOFS, _NEIGHBOURS = 40, 12, 3, 24
_TACTICS = (
    *("omega", "grind", "fun_induction f", "linarith", "nlinarith", "ring", "ring_nf", "norm_num"),
    *("positivity", "field_simp", "gcongr", "aesop", "tauto", "by_contra h", "push_neg"),
    *("use 0", "set x := 0", "split_ifs", "induction' n", "cases' h", "simp_rw [h]"),
)
"""Those that models take for granted."""


class Section(Enum):
    """In the order in which they are shown."""

    SCOPE = "In force in the file"
    DECLARATION = "The declaration that the goal is in"
    DEFINITIONS = "Definitions"
    LEMMAS = "Lemmas that exist and may help"
    PROOFS = "Proofs of similar statements"
    PROVED = "Proved already. Cite these by name, and do not restate them"
    PROVABLE = "Lemmas that the automatic prover can prove"
    REFUTED = "Shown to be false"
    STUCK = "Where the automatic prover got stuck"


@dataclass(frozen=True, slots=True)
class ContextEntry:
    section: Section
    text: str
    """Lean."""
    relevance: float = field(default=10.0, compare=False)


@dataclass(frozen=True, slots=True)
class PromptBackground:
    text: str
    shown: frozenset[ContextEntry]
    tokens: int
    """The whole budget that it was made for."""


async def _retrieved(session: Session, state: State) -> Sequence[Lemma]:
    return await session.retrieve(state, _LEMMAS)


@dataclass(frozen=True, slots=True)
class ContextBuilder:
    tokens: int = 8_000
    lemmas: Callable[[Session, State], Awaitable[Sequence[Lemma]]] = _retrieved
    """The likeliest first."""
    borrow: bool = True
    """Whether to show the proofs of other theorems."""
    _backgrounds: WeakKeyDictionary[Session, dict[int, PromptBackground]] = field(
        default_factory=WeakKeyDictionary
    )
    """Another session at the same goal may be allowed more lemmas."""

    def share_of(self, tokens: int) -> float:
        """One with which prompts leave most of so many tokens for replies and later prompts."""
        return min(1.0, 2.0 ** math.floor(math.log2(max(tokens, 1) / (3 * self.tokens))))

    async def background(self, session: Session, share: float = 1.0) -> PromptBackground:
        """Of the session's root. A `share` below 1 is for a model whose context is too small."""
        root, tokens = session.root, int(share * self.tokens)
        made = self._backgrounds.setdefault(session, {})
        if tokens not in made:
            scope = await session.library.scope(_TACTICS)
            missing = ", ".join(f"`{tactic.split()[0]}`" for tactic in scope.missing)
            opening = f"This is Lean {scope.version}." if scope.version else ""
            if not any(command.startswith("import") for command in scope.commands):
                opening += " The file has no imports: there is core Lean, and no Mathlib."
            opening += f" These tactics do not exist here: {missing}." * bool(missing)
            entries = [
                ContextEntry(Section.SCOPE, "\n".join(scope.commands), 100),
                ContextEntry(Section.DECLARATION, session.library.declaration() or "", 50),
                *await self._entries(session, root, _LEMMAS),
                *(await _similar_proofs(session) if self.borrow else ()),
            ]
            text, shown = _fitted(entries, int(_BACKGROUND_SHARE * tokens))
            whole = paragraphs(opening.strip(), text)
            made[tokens] = PromptBackground(whole, shown, tokens)
        return made[tokens]

    async def additions(
        self,
        session: Session,
        states: Sequence[State],
        background: PromptBackground,
        findings: Iterable[ContextEntry] = (),
    ) -> str:
        """The findings, and what bears on `states` but is not in the background."""
        entries = [*findings, *[e for s in states for e in await self.about(session, s)]]
        new = [entry for entry in entries if entry not in background.shown]
        return _fitted(new, background.tokens - token_estimate(background.text), "More ")[0]

    async def about(self, session: Session, state: State) -> list[ContextEntry]:
        return await self._entries(session, state, _STATE_LEMMAS)

    async def _entries(self, session: Session, state: State, count: int) -> list[ContextEntry]:
        definitions = await session.glossary(state, libraries=True)
        lemmas = (await self.lemmas(session, state))[:count]
        stated = await session.library.statements([one.full_name or one.name for one in lemmas])
        simp = {lemma.name for lemma in lemmas if lemma.simp}
        lines = [
            f"{'@[simp] ' * (one.name in simp)}theorem {one.statement}"
            for one in stated
            if not one.deprecated
        ]
        return [
            *(
                ContextEntry(Section.DEFINITIONS, text, 9 / (1 + n / 8))
                for n, text in enumerate(definitions)
            ),
            *(ContextEntry(Section.LEMMAS, text, 5 / (1 + n / 8)) for n, text in enumerate(lines)),
        ]


async def _similar_proofs(session: Session) -> list[ContextEntry]:
    """Those of this file are shown whole. Of an imported one, the index has only a branch."""
    nearest: dict[str, NearbyStep] = {}
    steps = (await session.nearby(session.root, _NEIGHBOURS)).steps
    for step in sorted(steps, key=lambda step: -step.similarity):
        if step.theorem and step.similarity > 0:
            nearest.setdefault(step.theorem, step)
    names, texts = list(nearest)[:_PROOFS], []
    for name, source in zip(names, await session.library.sources(names), strict=True):
        for stated in () if source else await session.library.statements([name]):
            branch = (nearest[name].rest or nearest[name].tactic).replace("\n", "\n  ")
            source = f"theorem {stated.statement} := by\n  -- A part of its proof:\n  {branch}"
        texts.append(source or "")
    return [ContextEntry(Section.PROOFS, text, 4 / (1 + n / 2)) for n, text in enumerate(texts)]


def _fitted(
    entries: Sequence[ContextEntry], tokens: int, more: str = ""
) -> tuple[str, frozenset[ContextEntry]]:
    """The text of the most relevant that fit, and which those are."""
    distinct = [entry for entry in dict.fromkeys(entries) if entry.text]
    kept: dict[ContextEntry, str] = {}
    left = tokens
    for entry in sorted(distinct, key=lambda entry: -entry.relevance):
        text = shortened(entry.text, int(_LARGEST_SHARE * tokens))
        if token_estimate(text) < left:
            kept[entry], left = text, left - token_estimate(text)
    cut = Counter(entry.section for entry in distinct if entry not in kept)
    parts = []
    for section in Section:
        title = section.value
        if more and section in (Section.DEFINITIONS, Section.LEMMAS):
            title = more + title.lower()
        separator = "\n" if section is Section.LEMMAS else "\n\n"
        if texts := [kept[e] for e in distinct if e.section is section and e in kept]:
            parts.append(f"{title}:\n{fenced(separator.join(texts))}")
        if cut[section]:
            parts.append(f"({title}: {cut[section]} less relevant were cut for length.)")
    return paragraphs(*parts), frozenset(kept)


def shortened(text: str, tokens: int) -> str:
    """Without its middle if it is too long, and saying so."""
    if token_estimate(text) <= tokens:
        return text
    half = len(text) * max(tokens, 0) // token_estimate(text) // 2
    return f"{text[:half]}\n/- … cut for length … -/\n{text[len(text) - half :]}"


def fenced(code: str, language: str = "lean") -> str:
    """A docstring may have a fence of its own."""
    fence = "````" if "```" in code else "```"
    return f"{fence}{language}\n{code}\n{fence}"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
