"""The recipe of `tacwright iterate`. A stage whose table is absent does not run."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from tacwright.core.tables import Count, NonNegative, Positive, Seconds, Share, Table
from tacwright.learning.recipe import (
    BUILTIN,
    CriticConfig,
    FinetuneConfig,
    PoolSearch,
    Recipe,
    Search,
)
from tacwright.learning.settings import Training
from tacwright.models.formats import TACTIC_FORMATS


class PerplexityFilter(Table):
    """The shares of tactics that are dropped at each end of the order of perplexity."""

    low: Share = 0.1
    high: Share = 0.1
    random: bool = False
    """A control: as many tactics are dropped, but at random."""

    @model_validator(mode="after")
    def _leave_some(self) -> Self:
        if self.low + self.high >= 1:
            raise ValueError("low and high together drop everything")
        return self


class PolicyFinetuneConfig(FinetuneConfig):
    proofs: Literal["new", "all"] = "new"
    """Those of this round, or the shortest one of every problem so far."""


class Dpo(Table):
    below: NonNegative = 0.1
    """It replaces the round's training if the stored steps grew by less than this share."""
    last_round: bool = False
    train: Training


class Reset(Table):
    patience: Count = 3
    gain: Share = 0.005
    haul: Positive | None = None
    """A reset also follows a round in which the stored steps grew by this share."""
    every: Annotated[int, Field(ge=2)] | None = None
    """A reset also comes this many rounds after the last."""
    search: Search | None = None
    filter: PerplexityFilter | None = PerplexityFilter(low=0.2, high=0.2)
    train: FinetuneConfig


class Growth(Table):
    factor: Annotated[float, Field(ge=1)] = 2.0
    expansions: Count
    timeout: Seconds
    """With `expansions`, where the growth ends."""


class Shorten(Table):
    length: Annotated[int, Field(ge=2)] = 3
    """Proofs of at least so many tactics are searched again."""
    problems: Count | None = None


class Conjectures(Table):
    """Statements near the theorems that a round did not prove, for the built-in policy."""

    each: Count = 3
    """For one such theorem."""
    least_tactics: Count = 20
    """One is learnt from if it is proved, but only after so many tactics have been tried."""
    search: Search | None = None


class IterateRecipe(Recipe):
    command: ClassVar[str] = "iterate"

    easy: Search | None = None
    search: PoolSearch
    growth: Growth | None = None
    shorten: Shorten | None = None
    filter: PerplexityFilter | None = None
    train: PolicyFinetuneConfig
    dpo: Dpo | None = None
    reset: Reset | None = None
    conjectures: Conjectures | None = None

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        if self.is_builtin and self.dpo:
            raise ValueError("dpo: it is for language models, and the model is the built-in policy")
        if self.conjectures and not self.is_builtin:
            raise ValueError("conjectures: it is for the built-in policy; a model has `selfplay`")
        if self.format not in (*TACTIC_FORMATS, BUILTIN):
            raise ValueError(f"format: {self.format!r} is none of {', '.join(TACTIC_FORMATS)}")
        for key, search in self.searches().items():
            if search.needs_critic and not self.critic:
                raise ValueError(f"{key}.strategy: {search.strategy} needs a [critic] table")
            if search.strategy == "hybrid" and search.passes < 2:
                raise ValueError(f"{key}.passes: hybrid needs 2 or more, for its two strategies")
            if search.samples > 1:
                raise ValueError(f"{key}.samples is for whole proofs; a tactic search has width")
        if self.reset and not (self.validation or self.reset.every or self.reset.haul):
            raise ValueError("reset: a plateau shows only on a [validation] set")
        for name in ("expansions", "timeout") if self.growth else ():
            if not (first := getattr(self.search, name)):
                raise ValueError(f"growth: search.{name} must say where it starts")
            if getattr(self.growth, name) < first:
                raise ValueError(f"growth.{name} is below search.{name}, which is {first:g}")
        return self._critic_fits(self.critic) if self.critic else self

    def _critic_fits(self, critic: CriticConfig) -> Self:
        if critic.bootstrap and not (self.validation and self.evaluate.strategy == "hybrid"):
            raise ValueError(
                "critic.bootstrap needs a [validation] set, and an [evaluate] table with "
                'strategy = "hybrid"'
            )
        return self
