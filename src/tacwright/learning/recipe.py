"""The tables that the recipes of `iterate` and `selfplay` share. docs/recipes.md lists the keys."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from tacwright.core.defaults import MODEL_PASS_SECONDS
from tacwright.core.settings import Count, Seconds
from tacwright.learning.settings import Scratch, Share, Table, Training

Name = Annotated[str, StringConstraints(min_length=1)]
Command = Annotated[list[Name], Field(min_length=1)]


class Problems(Table):
    """A held-out set that names no source is taken from the pool's."""

    dataset: Path | None = None
    library: list[Name] = Field(default_factory=list)
    split: str | None = None
    header: str | None = None
    checkout: Path | None = None
    take: Count | None = None
    """That many, drawn at random."""

    @property
    def has_source(self) -> bool:
        return bool(self.dataset or self.library)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.dataset and self.library:
            raise ValueError("name either a dataset or a library, not both")
        if not self.dataset and (self.split or self.header or self.checkout):
            raise ValueError("split, header and checkout are for a dataset")
        if not (self.has_source or self.take):
            raise ValueError("name a dataset or a library, or how many to take from the pool")
        return self


class Search(Table):
    """Each key but the first is the flag of `tacwright eval` that has its name."""

    builtin: bool = False
    """Whether the built-in policy searches, and not the model."""
    passes: Count = 1
    timeout: Seconds = MODEL_PASS_SECONDS
    strategy: Literal["best-first", "critic", "hybrid"] = "best-first"
    width: Count | None = None
    expansions: Count | None = None
    alpha: Annotated[float, Field(ge=0)] | None = None
    logprob: Literal["mean", "sum"] = "mean"
    split_goals: bool | None = None
    tactic_timeout: Seconds | None = None
    tactic_heartbeats: Count | None = None
    samples: Count = 1
    disprove: bool = False
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    beam: bool | None = None
    max_tokens: Count | None = None

    def flags(self) -> dict[str, Any]:
        return self.model_dump(include=set(Search.model_fields) - {"builtin"})


class Sweep(Search):
    """A search of the pool."""

    problems: Count | None = None
    """The most that it takes on. Those that have been tried least go first."""


class Lesson(Training):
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
    theorems: Count | None = None
    """The most that the initial data takes from those."""
    search: Sweep | None = None
    """Its proofs of pool problems join the initial data."""
    train: Training | None = None

    @model_validator(mode="after")
    def _can_begin(self) -> Self:
        if (self.model is None) == (self.scratch is None):
            raise ValueError("name either a model or a [start.scratch] table")
        if self.scratch and not self.train:
            raise ValueError("a model from scratch needs [start.train]")
        if self.train and not (self.extract or self.data or self.search):
            raise ValueError("[start.train] has nothing to learn: give extract, data or a search")
        if self.scratch and self.search and not self.search.builtin:
            raise ValueError("search: there is no model yet, so set builtin = true")
        return self


class Server(Table):
    """A model server of the user's, which searches ask in place of loading a checkpoint."""

    url: Name
    restart: Command
    """Returns once the server has been started on `{checkpoint}`."""
    stop: Command | None = None
    """Runs before each training, to free the GPUs."""
    model: Name = "{checkpoint}"
    timeout: Seconds = 900.0


class Recipe(Table):
    command: ClassVar[str]
    FREE: ClassVar[tuple[str, ...]] = ("rounds", "keep", "launcher", "server", "tests")
    """These may change while a run is under way."""

    rounds: Count
    seed: Annotated[int, Field(ge=0)] = 0
    format: Name
    keep: Annotated[int, Field(ge=0)] = 2
    """Checkpoints, besides the start, the best and the latest."""
    launcher: list[Name] = Field(default_factory=list)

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
    server: Server | None = None

    @property
    def role(self) -> Literal["policy", "prover"]:
        """Whether the model proposes tactics or writes whole proofs."""
        return "policy"

    def models(self) -> dict[str, str]:
        """Those that it names, by key."""
        return {"start.model": self.start.model} if self.start.model else {}

    def searches(self) -> dict[str, Search | None]:
        """Those of the tables above, by key."""
        tests = {f"tests.{name}": search for name, search in self.tests.items()}
        return {"start.search": self.start.search, "evaluate": self.evaluate, **tests}

    @model_validator(mode="after")
    def _sets_fit(self) -> Self:
        if not self.pool.has_source:
            raise ValueError("pool: name a dataset or a library")
        if self.tests and not self.test:
            raise ValueError("tests: there is no [test] set")
        return self
