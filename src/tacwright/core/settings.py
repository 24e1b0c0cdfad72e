"""What a user can choose."""

import textwrap
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from tacwright.core.defaults import (
    CHECK_SECONDS,
    MODEL_PASS_SECONDS,
    PROVE_SECONDS,
    VERIFY_SECONDS,
)
from tacwright.core.fields import checked_field
from tacwright.core.plugin import PLUGGABLE, Plugin, names_code
from tacwright.core.searching import Chatting, Searching
from tacwright.core.tables import (
    Count,
    Names,
    OneOrMany,
    Seconds,
    Table,
    Whole,
    setting,
)

MODEL_FREE = ("builtin", "portfolio")
"""The policies that need no model."""
LEARNT_FILE = "tacwright.learnt.json"
ISABELLE_FORMATS = ("isabelle", "isabelle-chat")
MODEL_ROLES = ("policy", "critic", "prover", "planner", "model")
"""The settings that name models."""
_LEAN_ONLY = (
    *("lean", "project", "repl", "memory", "ray"),
    *("policy", "planner", "model", "plan", "disprove", "library", "checkout", "recheck"),
)


def _dedented(tactic: str) -> str:
    """As it stands in a TOML string of several lines, a tactic has the file's indentation."""
    if not tactic.strip():
        raise ValueError("it must be a tactic")
    return textwrap.dedent(tactic.replace("\r\n", "\n")).strip()


class Settings(Table):
    timeout: Seconds = setting(VERIFY_SECONDS, "Seconds for each record.", "S")
    jobs: Count | None = setting(
        None, "Lean workers.", shown="what cores and memory allow", free=True
    )
    memory: Annotated[float, Field(gt=0, le=1_000_000)] | None = setting(
        None, "End a worker that holds more.", "GIB", shown="its share, 2 to 8", free=True
    )
    lean: Path | None = setting(None, "A `lean` executable, or a toolchain's folder.", free=True)
    project: Path | None = setting(
        None, "The Lake project.", "DIR", shown="the one that the input is in", free=True
    )
    repl: Path | None = setting(
        None, "Use this leanprover-community/repl binary, not the worker.", free=True
    )
    install: bool = setting(True, "Install Lean if none is found.", free=True)
    interpret: bool = setting(
        False, "Interpret imported tactics, even after `doctor --native`.", free=True
    )
    allow_native: bool = setting(False, "Accept compiled evaluation, such as native_decide.")
    ray: Annotated[str, Field(min_length=1)] | None = setting(
        None, "Work on a Ray cluster: HOST:PORT, auto, or local to start one.", "ADDRESS", free=True
    )
    # These two are free because a run records them with Lean's version, or in its place.
    isabelle: bool = setting(
        False,
        "Check with Isabelle, not Lean. This has not been run against real Isabelle.",
        free=True,
    )
    logic: str = setting("HOL", "The Isabelle session to check in.", free=True)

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


class VerifySettings(Settings):
    recheck: str | None = setting(
        None, "A second checker that must accept each proof, such as leanchecker.", "COMMAND"
    )


class ProverSettings(Chatting, Searching, Settings):
    """How proofs are looked for."""

    timeout: Seconds = setting(PROVE_SECONDS, "Seconds for each pass.", "S")
    seed: int = setting(0, "Varies sampling and the order of tactics.")
    borrow: bool = setting(True, "Let builtin try the tactics of earlier proofs.")
    learnt: bool = setting(True, "Let builtin use what `tacwright learn` has fitted.", free=True)
    weights: Path | None = setting(
        None, "The file of what it has fitted.", "FILE", shown=f"the nearest {LEARNT_FILE}"
    )
    without: Names = setting((), "Turn off a rule or a pack of builtin. Repeatable.", "NAME")
    tactic: Annotated[tuple[Annotated[str, AfterValidator(_dedented)], ...], OneOrMany] = setting(
        (), "A tactic for builtin to try on every goal. Repeatable.", "TEXT"
    )
    hint: Names = setting((), "A lemma or definition for builtin to try. Repeatable.", "NAME")

    policy: Names = setting(
        (),
        "Proposes tactics: builtin, portfolio, a hub id, a folder, MODEL@URL or "
        "python:module:name. Repeat it to mix policies.",
        "MODEL",
        shown="builtin",
    )
    critic: str | None = setting(
        None, "Scores states, under --strategy critic, hybrid or mcts.", "MODEL"
    )
    order: str | None = setting(None, "Your own priority of states, for best-first.", "python:M:N")
    prover: str | None = setting(None, "Writes whole proofs.", "MODEL")
    format: str | None = setting(
        None, "The prompt format, if a model's name does not tell; or A,B."
    )
    field: Annotated[tuple[Annotated[str, AfterValidator(checked_field)], ...], OneOrMany] = (
        setting(
            (),
            "Add a field to requests, or with no VALUE drop it. Repeatable.",
            "[MODEL:]NAME=VALUE",
        )
    )
    repairs: Whole = setting(0, "Times that a chat prover may mend a proof.")

    planner: str | None = setting(
        None, "A chat model that splits hard goals into subgoals.", "MODEL"
    )
    plan: Path | None = setting(None, "Plans as `have` lines, or in BFS-Prover-V2's JSON.", "FILE")
    provers: Count = setting(1, "Provers that search each subgoal at once.")
    spread: bool = setting(False, "Let the provers first take one subgoal each.")
    replans: Whole = setting(3, "New plans that a pass may ask for.")
    plan_requests: Count = setting(12, "Requests to the planner, for each pass.")
    plan_tokens: Count = setting(200_000, "The planner's tokens, for each pass.")

    concurrency: Count | None = setting(
        None, "Attempts in flight.", shown="enough to keep Lean busy", free=True
    )
    requests: Count = setting(64, "Requests in flight, for each server.", free=True)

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

    @model_validator(mode="before")
    @classmethod
    def _no_code_from_files(cls, values: Any) -> Any:
        """A file can come with a project that the user has only cloned."""
        for role in PLUGGABLE if isinstance(values, dict) else ():
            named = values.get(role)
            for name in named if isinstance(named, list | tuple) else [named]:
                if names_code(name) and not isinstance(name, Plugin):
                    raise ValueError(
                        f"`{role}` is {name}, and only a flag or an argument may name Python code"
                    )
        return values

    @field_validator(*PLUGGABLE, mode="wrap")
    @classmethod
    def _keep_plugins(
        cls, value: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """Validation would turn each into a plain string."""
        if isinstance(value, Plugin):
            return (value,) if info.field_name == "policy" else value
        checked = check(value)
        if isinstance(value, list | tuple):
            pairs = zip(value, checked, strict=True)
            return tuple(old if isinstance(old, Plugin) else new for old, new in pairs)
        return checked

    @model_validator(mode="after")
    def _roles_fit(self) -> Self:
        if self.order and not isinstance(self.order, Plugin):
            raise ValueError("--order takes Python code, as python:module:name")
        if self.order and (self.strategy not in ("best-first", "hybrid") or not self.policies):
            raise ValueError("--order is for a policy's search, under best-first or hybrid")
        if not self.has_frontier and not self.policies:
            raise ValueError("--strategy guides a search; with --prover, name a --policy too")
        if self.needs_critic and not self.critic:
            raise ValueError(f"--strategy {self.strategy} needs --critic")
        if self.critic and self.strategy == "best-first":
            raise ValueError("--critic has no use without --strategy critic or hybrid, or mcts")
        if self.critic and not self.policies:
            raise ValueError("--critic guides a search; with --prover, name a --policy too")
        if self.tactic and "builtin" not in self.policies:
            raise ValueError("--tactic adds to the built-in policy, so it needs --policy builtin")
        if self.repairs and not self.prover:
            raise ValueError("--repairs needs --prover")
        for flag, name in (("--planner", self.planner), ("--model", self.model)):
            if name in MODEL_FREE:
                raise ValueError(f"{flag} needs a chat model, which {name} is not")
        if self.model and self.prover:
            raise ValueError("--model and --prover both write whole proofs; give one of them")
        if self.starts_afresh and not self.uses_models:
            raise ValueError("--transcript and --replay need a model")
        if self.model and "timeout" not in self.model_fields_set:
            object.__setattr__(self, "timeout", MODEL_PASS_SECONDS)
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
    def learnt_weights(self) -> Path | None:
        """None if the built-in policy has the shipped ones, or has no part."""
        return self.weights if self.learnt and "builtin" in self.policies else None

    @property
    def plans(self) -> bool:
        return bool(self.planner or self.plan)

    @property
    def discovers(self) -> bool:
        """Whether this is the default prover, whose search takes turns with lemma discovery.

        A search that is limited by expansions, or ordered in another way, runs by itself.
        """
        plain = self.strategy == "best-first" and not (self.order or self.expansions or self.prover)
        return plain and self.policies == ("builtin",)

    @property
    def uses_models(self) -> bool:
        return bool(self.planner or self.model) or self.searches_with_models

    @property
    def searches_with_models(self) -> bool:
        named = [*self.policy, self.critic, self.prover]
        return any(name and name not in MODEL_FREE for name in named)


class ProveSettings(ProverSettings):
    write: bool = setting(False, "Edit the files in place.")
    timeout: Seconds = setting(
        PROVE_SECONDS,
        "Seconds for each hole.",
        "S",
        shown=f"{PROVE_SECONDS:g}; with --model, {MODEL_PASS_SECONDS:g}",
    )
    assume_sorried: bool = setting(False, "Let proofs use lemmas that have a sorry.")
    lemmas: bool = setting(False, "Put the lemmas that are found before their declarations.")
    declaration: Names = setting((), "Work only on this declaration. Repeatable.", "NAME")
    repair: bool = setting(False, "Also mend the proofs that no longer compile.")
    write_sketch: bool = setting(False, "As --write, and put partial proofs in the open holes.")
    remember: bool = setting(True, "Use and keep what runs have found for the same holes.")
    retry: bool = setting(False, "Search again where the same search has failed before.")
    passes: Count = setting(1, "Searches for each hole, sharing its time.", "K", free=True)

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

    @property
    def search_seconds(self) -> float:
        """For a hole, less what is meant for `--model`."""
        return min(self.timeout, self.search_timeout) if self.model else self.timeout

    @property
    def writes(self) -> bool:
        return self.write or self.write_sketch


class DatasetSettings(Settings):
    split: str | None = setting(None, "Only the problems of this split.", "S")
    header: str | None = setting(
        None, "Lean text, or a file of it, for problems with no header.", "H"
    )
    checkout: Path | None = setting(
        None, "The repository that LeanDojo's or SorryDB's records point into.", "DIR", free=True
    )


class CheckSettings(DatasetSettings):
    timeout: Seconds = setting(CHECK_SECONDS, "Seconds to look for each contradiction.", "S")


class EvalSettings(ProverSettings, DatasetSettings):
    library: Names = setting((), "Re-prove these modules' theorems.", "MODULE...")
    limit: Count | None = setting(None, "Only the first N problems.")
    passes: Count = setting(1, "Attempts at each problem. More extend a run.", "K", free=True)
    timeout: Seconds = setting(
        PROVE_SECONDS,
        "Seconds for each pass.",
        "S",
        shown=f"{PROVE_SECONDS:g}; with models, {MODEL_PASS_SECONDS:g}",
    )
    stop_early: bool = setting(False, "Leave a problem at its first proof; no pass@k.")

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
        return self.plans or bool(self.model)


class AssessmentSettings(EvalSettings):
    """For held-out problems, when the built-in policy learns: the prover as its users run it."""


class RecipeSettings(EvalSettings):
    """Those of one search in a learning run."""


class StudiedSettings(RecipeSettings):
    """For a search that the built-in policy learns from: its trace keeps each tactic's features."""


class TallySettings(RecipeSettings):
    """For pass rates: every whole proof is checked, and each proof's lemmas are read."""

    proof_timeout: Seconds
