"""The settings of a search, and those of the loop around a chat model."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from tacwright.core.defaults import HEARTBEATS, PROVE_SECONDS
from tacwright.core.tables import Count, NonNegative, Seconds, Table, Whole, setting

RUN_REQUESTS, RUN_TOKENS = 500, 5_000_000
"""The bounds on a run under `--model`."""


class Searching(Table):
    """What a recipe may choose for each of its searches. None leaves a choice to the prover."""

    passes: Count = setting(1, "Attempts at each problem.", "K", free=True)
    strategy: Literal["best-first", "critic", "hybrid", "mcts"] = setting(
        "best-first", "How to search, unless it is your own python:module:name."
    )
    width: Count | None = setting(None, "Tactics for each state.", "W", shown="the format's")
    expansions: Count | None = setting(None, "States that a pass may expand.", shown="no limit")
    alpha: NonNegative | None = setting(
        None, "Length normalisation.", "A", shown="0.5; with builtin, 0"
    )
    logprob: Literal["mean", "sum"] = setting(
        "mean", "How a tactic's score is made from its tokens'."
    )
    split_goals: bool | None = setting(
        None, "Solve independent goals apart.", shown="with builtin or mcts"
    )
    tactic_timeout: Seconds | None = setting(
        None, "Seconds for one tactic.", "S", shown="12; with builtin, --timeout / 4"
    )
    tactic_heartbeats: Count | None = setting(
        None, "Heartbeats for one tactic.", shown=str(HEARTBEATS)
    )
    samples: Count = setting(1, "Whole proofs for each pass.")
    disprove: bool = setting(False, "If no proof is found, search the negation for as long.")
    temperature: NonNegative | None = setting(None, "Of sampling.", "T", shown="the format's")
    top_p: Annotated[float, Field(gt=0, le=1)] | None = setting(
        None, "The probability to sample from.", "P", shown="the format's"
    )
    beam: bool | None = setting(None, "Beam search in place of sampling.", shown="the format's")
    max_tokens: Count | None = setting(None, "For each completion.", shown="the format's")

    @property
    def needs_critic(self) -> bool:
        return self.strategy in ("critic", "hybrid")

    @property
    def has_frontier(self) -> bool:
        """Whether the search is best-first, under whichever order."""
        return self.strategy == "best-first" or self.needs_critic


class Chatting(Table):
    model: str | None = setting(
        None, "A chat model that writes proofs where the built-in prover fails.", "MODEL"
    )
    turns: Count = setting(6, "Proofs that --model may write for one goal.")
    depth: Whole = setting(2, "Levels of subgoals that --model gets as problems of their own.")
    search_timeout: Seconds = setting(
        PROVE_SECONDS, "Seconds of search before --model, and in each gap of a model's proof.", "S"
    )
    context_tokens: Annotated[int, Field(ge=200)] = setting(
        8_000, "The size of what a chat model is told about the project."
    )
    hole_requests: Count = setting(12, "Requests to --model, for each hole or pass.")
    hole_tokens: Count = setting(300_000, "The tokens of --model, for each hole or pass.")
    run_requests: Count | None = setting(
        None, "Requests to all models.", shown=f"with --model, {RUN_REQUESTS}", free=True
    )
    run_tokens: Count | None = setting(
        None, "The tokens of all models.", shown=f"with --model, {RUN_TOKENS}", free=True
    )
    transcript: Path | None = setting(None, "Save each prompt and reply here.", "DIR", free=True)
    replay: Path | None = setting(
        None, "Take the replies from a transcript, and ask no model.", "DIR", free=True
    )

    @property
    def starts_afresh(self) -> bool:
        """A transcript could not be replayed if its run had drawn on earlier ones."""
        return bool(self.transcript or self.replay)

    @property
    def run_bounds(self) -> tuple[int | None, int | None]:
        """On requests and on tokens."""
        requests, tokens = (RUN_REQUESTS, RUN_TOKENS) if self.model else (None, None)
        return self.run_requests or requests, self.run_tokens or tokens
