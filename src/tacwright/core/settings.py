"""What a user can choose. The commands' flags and the Python functions' keywords are these."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from tacwright.core.defaults import MODEL_PASS_SECONDS, PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import BadSetting

Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, le=1_000_000_000)]
Share = Annotated[float, Field(ge=0, le=1)]

MODEL_FREE = ("builtin", "portfolio")
"""The policies that need no model."""
ISABELLE_FORMATS = ("isabelle", "isabelle-chat")
MODEL_ROLES = ("policy", "critic", "prover", "planner")
"""The settings that name models."""
_LEAN_ONLY = (
    *("lean", "project", "repl", "memory", "ray"),
    *("policy", "planner", "plan", "disprove", "library", "checkout"),
)


def flag_for(name: str) -> str:
    return "--" + name.replace("_", "-")


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The end of a complaint about a name that is not known."""
    near = difflib.get_close_matches(typed, list(known), 1)
    return f"; did you mean {near[0]}?" if near else ""


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
        if not first["loc"]:
            cause = as_flags = first["msg"].removeprefix("Value error, ")
            for name in cls.model_fields:
                as_flags = as_flags.replace(f"`{name}`", flag_for(name))
            raise BadSetting(cause, as_flags)
        name, cause = str(first["loc"][0]), f"{first['msg']}, not {first['input']!r}"
        if first["type"] == "extra_forbidden":
            cause = f"there is no such setting{suggestion(name, cls.model_fields)}"
        raise BadSetting(f"{name}: {cause}", f"{flag_for(name)}: {cause}")


class Settings(Table):
    timeout: Seconds = VERIFY_SECONDS
    jobs: Count | None = None
    memory: Annotated[float, Field(gt=0, le=1_000_000)] | None = None
    """In GiB, for each worker."""
    lean: Path | None = None
    project: Path | None = None
    repl: Path | None = None
    install: bool = True
    allow_native: bool = False
    ray: Annotated[str, Field(min_length=1)] | None = None
    """The address of a cluster's head node, or "auto", or "local"."""
    isabelle: bool = False
    logic: str = "HOL"
    """The Isabelle session that theories are checked in."""

    @model_validator(mode="after")
    def _one_checker(self) -> Self:
        if self.logic != "HOL" and not self.isabelle:
            raise ValueError("--logic needs --isabelle")
        for name in _LEAN_ONLY if self.isabelle else ():
            if getattr(self, name, None):
                raise ValueError(f"--{name} is for Lean, and cannot go with --isabelle")
        return self

    @property
    def memory_bytes(self) -> int | None:
        return int(self.memory * (1 << 30)) if self.memory else None


class Searching(Table):
    """What a recipe may choose for each of its searches. None leaves a choice to the prover."""

    passes: Count = 1
    strategy: Literal["best-first", "critic", "hybrid"] = "best-first"
    width: Count | None = None
    expansions: Count | None = None
    alpha: Annotated[float, Field(ge=0)] | None = None
    logprob: Literal["mean", "sum"] = "mean"
    """How a tactic's log-probability is made from those of its tokens."""
    split_goals: bool | None = None
    tactic_timeout: Seconds | None = None
    tactic_heartbeats: Count | None = None
    samples: Count = 1
    """Whole proofs for each pass."""
    disprove: bool = False
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    beam: bool | None = None
    max_tokens: Count | None = None


class ProverSettings(Searching, Settings):
    """How proofs are looked for."""

    timeout: Seconds = PROVE_SECONDS
    seed: int = 0
    borrow: bool = True
    """Whether the built-in policy tries the tactics of the proofs earlier in the file."""
    without: tuple[str, ...] = ()
    """Rules and packs of the built-in prover that are turned off."""
    tactic: tuple[Annotated[str, Field(pattern=r"\S")], ...] = ()
    """The user's own tactics, which the built-in policy tries on every goal."""

    policy: tuple[str, ...] = ()
    critic: str | None = None
    prover: str | None = None
    format: str | None = None
    repairs: Annotated[int, Field(ge=0)] = 0

    planner: str | None = None
    plan: Path | None = None
    provers: Count = 1
    """How many search each subgoal."""
    spread: bool = False
    replans: Annotated[int, Field(ge=0)] = 3
    plan_requests: Count = 12
    plan_tokens: Count = 200_000
    """With the two above, what one pass may ask of the planner."""

    concurrency: Count | None = None
    """Attempts in flight."""
    requests: Count = 64
    """Requests in flight, for each server."""

    @model_validator(mode="before")
    @classmethod
    def _no_secrets(cls, values: Any) -> Any:
        """Settings are stored and quoted, so a secret must not get in."""
        for role in MODEL_ROLES if isinstance(values, dict) else ():
            named = values.get(role)
            for name in named if isinstance(named, list | tuple) else [named]:
                if set("@?#") & set(str(name).partition("://")[2]):
                    raise ValueError(
                        f"--{role}: a URL may hold no credentials or query; set TACWRIGHT_API_KEY"
                    )
        return values

    @field_validator("policy", "without", "tactic", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _roles_fit(self) -> Self:
        if self.strategy != "best-first" and not self.critic:
            raise ValueError(f"--strategy {self.strategy} needs --critic")
        if self.critic and self.strategy == "best-first":
            raise ValueError("--critic has no use without --strategy critic or hybrid")
        if self.critic and not self.policies:
            raise ValueError("--critic guides a search; with --prover, name a --policy too")
        if self.repairs and not self.prover:
            raise ValueError("--repairs needs --prover")
        if self.planner in MODEL_FREE:
            raise ValueError(f"--planner needs a chat model, which {self.planner} is not")
        if self.provers > 1 and not self.plans:
            raise ValueError("--provers needs --planner or --plan; without one, use --passes")
        if self.spread and self.provers == 1:
            raise ValueError("--spread needs --provers 2 or more")
        return self

    @property
    def policies(self) -> tuple[str, ...]:
        """Empty if whole proofs are all that is tried."""
        return self.policy or (() if self.prover else ("builtin",))

    @property
    def plans(self) -> bool:
        return bool(self.planner or self.plan)

    @property
    def uses_models(self) -> bool:
        return bool(self.planner) or self.searches_with_models

    @property
    def searches_with_models(self) -> bool:
        named = [*self.policy, self.critic, self.prover]
        return any(name and name not in MODEL_FREE for name in named)


class ProveSettings(ProverSettings):
    write: bool = False
    assume_sorried: bool = False

    @model_validator(mode="after")
    def _on_this_machine(self) -> Self:
        if self.ray:
            raise ValueError("ray: `prove` works on this machine only")
        return self

    @model_validator(mode="after")
    def _in_lean(self) -> Self:
        if self.isabelle:
            raise ValueError("isabelle: only verify, eval and selfplay can use Isabelle")
        return self

    @property
    def policies(self) -> tuple[str, ...]:
        """A whole proof that fails is always worth finishing by search."""
        return self.policy or ("builtin",)


class EvalSettings(ProverSettings):
    """`timeout` is for each pass."""

    library: tuple[str, ...] = ()
    split: str | None = None
    limit: Count | None = None
    header: str | None = None
    checkout: Path | None = None
    stop_early: bool = False

    @field_validator("library", mode="before")
    @classmethod
    def _one_module_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("library")
    @classmethod
    def _in_any_order(cls, modules: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(modules)))

    @model_validator(mode="after")
    def _fits_the_run(self) -> Self:
        if self.library and (self.split or self.header or self.checkout):
            raise ValueError("--split, --header and --checkout are for a dataset, not --library")
        if self.uses_models and "timeout" not in self.model_fields_set:
            object.__setattr__(self, "timeout", MODEL_PASS_SECONDS)
        if self.isabelle and not self.prover:
            raise ValueError("--isabelle checks whole proofs, so it needs --prover")
        if self.isabelle and self.format is None:
            object.__setattr__(self, "format", ISABELLE_FORMATS[0])
        if self.isabelle != (self.format in ISABELLE_FORMATS):
            raise ValueError(f"--isabelle goes with --format {' or '.join(ISABELLE_FORMATS)}")
        return self

    @property
    def shares_subgoals(self) -> bool:
        return self.plans


class TallySettings(EvalSettings):
    """For pass rates: every whole proof is checked, and each proof's lemmas are read."""

    proof_timeout: Seconds
