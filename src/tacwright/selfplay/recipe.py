"""The recipe of `tacwright selfplay`. Defaults are the paper's. An absent table does not run."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from tacwright.core.tables import Count, NonNegative, Seconds, Share, Table, Whole
from tacwright.learning.recipe import CriticConfig, FinetuneConfig, Name, PoolSearch, Recipe, Start
from tacwright.models.formats import PROOF_FORMATS, TACTIC_FORMATS

RAW_FORMATS = [
    *(name for name, format in PROOF_FORMATS.items() if not format.template.chat),
    *(name for name, format in TACTIC_FORMATS.items() if not format.template.chat),
]


class SelfPlayStart(Start):
    triples: Whole = 1
    """The most for each theorem as the target."""
    lemmas: Literal["file", "any"] = "file"
    """Where a triple's lemma may be declared."""
    trivial: Share = 0.0
    """The share of theorems that also follow the one before them, under the trivial lemma."""


class SelfPlaySearch(PoolSearch):
    retry: Share = 0.0
    """The share of proved statements that a round samples again."""
    proof_timeout: Seconds | None = None
    """None is 200 in Lean and 360 in Isabelle."""


class Focus(Table):
    """Statements that count for more in the matching."""

    ids: Name
    """A regular expression."""
    weight: Count
    after: Whole = 0
    """A round."""

    @field_validator("ids")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern


class GuideConfig(Table):
    """It takes the place of the window, the lemma, elegance and reweighting."""

    easiest: Annotated[float, Field(ge=0, lt=1)] = 0.3
    """Of the conjectures that are proved, the share that is dropped for its high pass rates."""


class Conjecturing(Table):
    trivial: Share = 0.5
    lemma_cap: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The most inputs for one lemma, as a share of the seed proofs."""
    inputs: Count | None = None
    samples: Count = 1
    """For each input."""
    temperature: NonNegative | None = None
    max_tokens: Count | None = None
    timeout: Seconds = 10.0
    """For a statement to elaborate, and for the search for a contradiction."""
    problems: Count | None = None
    """The most that the prover tries. None is as many as there are unproved statements."""
    low: Share = 0.0
    high: Share = 0.25
    """The pass rate is above `low` and at most `high`."""
    elegance: Annotated[float, Field(ge=0, lt=1)] = 0.2
    reweight: bool = True
    cap: Annotated[float, Field(ge=1)] = 3.0
    focus: Focus | None = None
    relabel: bool = False
    """Whether one whose proof lacks the given lemma is learnt under the trivial lemma."""
    guide: GuideConfig | None = None

    @model_validator(mode="after")
    def _window_is_open(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be below `high`")
        return self


class Replay(Table):
    rounds: Count = 3
    below: Share = 0.5
    """A statement's proofs are learnt if its pass rate is below this; at 1, always."""
    length: NonNegative = 0.001
    """For each character."""
    time: NonNegative | None = None
    """For each second of checking. None is 0.01 in Lean and 0 in Isabelle."""


class RetrainConfig(FinetuneConfig):
    start_from: Literal["current", "start", "base"] = "base"
    initial: Share = 1.0


class Retrain(Table):
    every: Count | None = None
    final: bool = True
    high: Share = 0.25
    """The greatest pass rate of a statement whose proofs are learnt."""
    proofs: Count = 16
    """The most for each statement."""
    train: RetrainConfig


class SelfPlayRecipe(Recipe):
    command: ClassVar[str] = "selfplay"

    tokens: Count | None = None
    """The run ends once it has generated about so many, held-out searches apart."""
    start: SelfPlayStart
    search: SelfPlaySearch
    conjecture: Conjecturing | None = None
    replay: Replay = Replay()
    train: FinetuneConfig | None = None
    retrain: Retrain | None = None

    @property
    def role(self) -> Literal["policy", "prover"]:
        return "prover" if self.format in PROOF_FORMATS else "policy"

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        if self.format not in RAW_FORMATS:
            raise ValueError(f"format: {self.format!r} is none of {', '.join(RAW_FORMATS)}")
        for key, search in {**self.searches(), "search": self.search}.items():
            if search and search.needs_critic and not self.critic:
                raise ValueError(f"{key}.strategy: {search.strategy} needs a [critic] table")
            if search and search.samples > 1 and (self.role == "policy" or search.builtin):
                raise ValueError(f"{key}.samples is for whole proofs; a tactic search has passes")
        draws = self.search.samples * self.search.passes
        if self.conjecture and self.conjecture.guide:
            if self.format == "isabelle" or draws < 2:
                raise ValueError("conjecture.guide needs Lean, and 2 or more for samples × passes")
        elif self.conjecture and draws * self.conjecture.high < 1:
            raise ValueError(
                f"search: with {draws} for samples × passes, no pass rate is above 0 and at most "
                f"conjecture.high, {self.conjecture.high:g}"
            )
        return self._critic_fits(self.critic) if self.critic else self

    def _critic_fits(self, critic: CriticConfig) -> Self:
        if self.role != "policy":
            raise ValueError(f"critic: it guides a tactic search, and {self.format} has none")
        if critic.top < 1 or critic.bootstrap:
            raise ValueError("critic: top and bootstrap are for `tacwright iterate`")
        return self
