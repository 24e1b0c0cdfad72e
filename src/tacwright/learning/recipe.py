"""The tables that the recipes of `iterate` and `selfplay` share. docs/recipes.md lists the keys."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import Field, StringConstraints, field_validator, model_validator

from tacwright.core.defaults import MODEL_PASS_SECONDS
from tacwright.core.errors import InputError
from tacwright.core.generation import Generation
from tacwright.core.searching import Searching
from tacwright.core.tables import Count, Positive, Seconds, Share, Table, Whole
from tacwright.learning.examples import Comparison
from tacwright.learning.settings import Scratch, Training
from tacwright.learning.training.job import trainable_formats
from tacwright.models.spec import parse_model

T = TypeVar("T", bound=Table)

BUILTIN = "builtin"
"""As a recipe's format and its start, the built-in policy with the shipped weights."""

Name = Annotated[str, StringConstraints(min_length=1)]
Command = Annotated[list[Name], Field(min_length=1)]


class Problems(Table):
    """A held-out set that names no source is taken from the pool's."""

    dataset: Path | None = None
    library: list[Name] = Field(default_factory=list)
    sources: list[Name] = Field(default_factory=list)
    """Of the pool: folders, files and modules, of which the held-out sets take whole files."""
    generate: list[Generation] = Field(default_factory=list)
    per_file: Count | None = None
    """With `sources`, the most that it takes from one file."""
    split: Name | None = None
    header: str | None = None
    checkout: Path | None = None
    take: Count | None = None
    """That many, drawn at random."""

    @property
    def has_source(self) -> bool:
        return bool(self.dataset or self.library or self.sources or self.generate)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.dataset and self.library:
            raise ValueError("name either a dataset or a library, not both")
        if self.generate and (self.dataset or self.library or self.sources):
            raise ValueError("generate takes the place of a dataset, a library or sources")
        if self.sources and (self.dataset or self.library):
            raise ValueError("sources cannot go with a dataset or a library")
        if not self.dataset and (self.split or self.header or self.checkout):
            raise ValueError("split, header and checkout are for a dataset")
        if not (self.has_source or self.take):
            raise ValueError("name a dataset or a library, or how many to take from the pool")
        return self


class Search(Searching):
    """Each key but the first is the flag of `tacwright eval` that has its name."""

    builtin: bool = False
    """Whether the built-in policy searches, and not the model."""
    timeout: Seconds = MODEL_PASS_SECONDS
    without: list[Name] = Field(default_factory=list)

    def flags(self) -> dict[str, Any]:
        return self.model_dump(include=set(Search.model_fields) - {"builtin"})


class PoolSearch(Search):
    """A search of the pool."""

    problems: Count | None = None
    """The most that it takes on. Those that have been tried least go first."""


class FinetuneConfig(Training):
    """A training after the start."""

    start_from: Literal["current", "start", "base"] = "current"
    initial: Share = 0.0
    """How much of the initial data is learnt again with it."""


class Start(Table):
    model: Name | None = None
    scratch: Scratch | None = None
    extract: list[Name] = Field(default_factory=list)
    """Modules and paths, whose proofs are the initial data."""
    data: list[Path] = Field(default_factory=list)
    """Folders that `extract` made, whose training splits are initial data too."""
    generate: list[Generation] = Field(default_factory=list)
    """Synthetic theorems, whose proofs are initial data too."""
    theorems: Count | None = None
    """The most that the initial data takes from those."""
    search: PoolSearch | None = None
    """Its proofs of pool problems join the initial data."""
    train: Training | None = None

    @model_validator(mode="after")
    def _can_begin(self) -> Self:
        if (self.model is None) == (self.scratch is None):
            raise ValueError("name either a model or a [start.scratch] table")
        if self.scratch and not self.train:
            raise ValueError("a model from scratch needs [start.train]")
        has_data = self.extract or self.data or self.generate or self.search
        if self.train and self.model != BUILTIN and not has_data:
            raise ValueError("[start.train] has nothing to learn: give extract, data or a search")
        if self.scratch and self.search and not self.search.builtin:
            raise ValueError("search: there is no model yet, so set builtin = true")
        return self


class CriticConfig(Table):
    model: Name | None = None
    """What it is trained from. None is the policy's start."""
    format: Name = "plain"
    no_goals: Share = 0.1
    """Of the pairs that hold `no goals`, the share that is kept."""
    pairs: Count | None = None
    """The most that it takes from the initial data."""
    top: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Of the open problems, the share that the next round takes, by the value of their roots."""
    bootstrap: Whole = 0
    """The most rounds for which `top`, growth and negations wait for it to overtake best-first."""
    train: FinetuneConfig


class ServerConfig(Table):
    """A model server of the user's, which searches ask in place of loading a checkpoint."""

    url: Name
    restart: Command
    """Returns once the server has been started on `{checkpoint}`."""
    stop: Command | None = None
    """Runs before each training, to free the GPUs."""
    model: Name = "{checkpoint}"
    timeout: Seconds = 900.0

    @field_validator("url")
    @classmethod
    def _is_a_url(cls, url: str) -> str:
        """The recipe is stored, so a secret must not get in."""
        try:
            if parse_model(f"model@{url}", "url").url and "@" not in url:
                return url
        except InputError:
            pass
        raise ValueError(
            "write it as in http://localhost:8000/v1, with no credentials or query; a key goes in "
            "TACWRIGHT_API_KEY"
        )


class Recipe(Table):
    command: ClassVar[str]

    rounds: Count
    minutes: Positive | None = None
    """For the built-in policy: the time for the whole run, which its searches are cut to fit."""
    seed: Whole = 0
    format: Name
    keep: Whole = 2
    """Checkpoints, besides the start, the best and the latest."""
    launcher: list[Name] = Field(default_factory=list)
    ray: Name | None = None
    """As the flag `--ray`, which wins. Searches then use every GPU."""

    pool: Problems
    validation: Problems | None = None
    test: Problems | None = None
    start: Start
    evaluate: Search = Search()
    """The search of held-out problems."""
    tests: dict[Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]+$")], Search] = Field(
        default_factory=dict
    )
    """Further searches of the test set, after the last round."""
    critic: CriticConfig | None = None
    server: ServerConfig | None = None

    @property
    def role(self) -> Literal["policy", "prover"]:
        """Whether the model proposes tactics or writes whole proofs."""
        return "policy"

    @property
    def is_builtin(self) -> bool:
        """Whether the model is the built-in policy, and not a language model."""
        return self.format == BUILTIN

    def models(self) -> dict[str, str]:
        """Those that it names, by key."""
        named = {"start.model": self.start.model, "critic.model": self.critic and self.critic.model}
        return {key: model for key, model in named.items() if model}

    def searches(self) -> dict[str, Search]:
        """All that it has, by key."""
        return dict(_tables(dict(self), Search))

    def trainings(self) -> dict[str, Training]:
        """All that it has, by key."""
        return dict(_tables(dict(self), Training))

    @model_validator(mode="after")
    def _sets_fit(self) -> Self:
        if not self.pool.has_source:
            raise ValueError("pool: name a dataset or a library")
        for name in ("validation", "test"):
            table = getattr(self, name)
            if table and (table.sources or (self.pool.sources and table.has_source)):
                raise ValueError(f"{name}: with sources, it takes whole files of the pool's")
        if self.critic and self.critic.format not in (heads := trainable_formats(Comparison)):
            raise ValueError(f"critic.format: {self.critic.format!r} is none of {', '.join(heads)}")
        if self.tests and not self.test:
            raise ValueError("tests: there is no [test] set")
        return self

    @model_validator(mode="after")
    def _model_fits(self) -> Self:
        if not self.is_builtin:
            if self.minutes:
                raise ValueError(f'minutes: only the format "{BUILTIN}" can keep to a time')
            return self
        if self.start.model != BUILTIN:
            raise ValueError(f'start.model: with the format "{BUILTIN}", it must be "{BUILTIN}"')
        critic = self.critic
        unfit = {
            "server": self.server,
            "launcher": self.launcher,
            "start.extract": self.start.extract,
            "start.data": self.start.data,
            "start.generate": self.start.generate,
            "critic.model": critic and critic.model,
            "critic.top": critic and critic.top < 1,
            "critic.bootstrap": critic and critic.bootstrap,
            **{f"{key}.strategy": s.strategy != "best-first" for key, s in self.searches().items()},
        }
        if key := next(filter(unfit.get, unfit), None):
            raise ValueError(f"{key}: it is for language models, not for the built-in policy")
        return self

    @model_validator(mode="after")
    def _adapters_have_a_base(self) -> Self:
        for key, training in self.trainings().items() if self.start.scratch else ():
            # A critic's base is a model that it names, or the start once that is trained.
            is_first = not isinstance(training, FinetuneConfig) or training.start_from == "base"
            if training.lora and is_first and not key.startswith("critic."):
                raise ValueError(f"{key}.lora: it starts from scratch, with no model to adapt")
        return self


def _tables(values: dict[str, Any], kind: type[T], prefix: str = "") -> Iterator[tuple[str, T]]:
    for name, value in values.items():
        if isinstance(value, kind):
            yield prefix + name, value
        elif isinstance(value, Table | dict):
            yield from _tables(dict(value), kind, f"{prefix}{name}.")
