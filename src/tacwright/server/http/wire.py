"""The requests and replies of our own routes."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tacwright.core.defaults import VERIFY_SECONDS
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import TacticBudget
from tacwright.core.text import UNUSABLE
from tacwright.datasets.fields import OTHER_STATEMENTS, STATEMENTS, usual_spelling

LONGEST_TACTIC = 16_384


def usable(text: str) -> str:
    if UNUSABLE.search(text):
        raise ValueError("it has a NUL or half of a surrogate pair")
    return text


Text = Annotated[str, AfterValidator(usable)]
Timeout = Annotated[float, Field(gt=0, description="Seconds, up to the server's --max-timeout.")]
_STATEMENT = "theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by"


class _RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ProofRecord(BaseModel):
    """As for `tacwright verify`: `formal_statement` and `proof` or `reply`, or else `code`."""

    model_config = ConfigDict(extra="allow")

    id: str | int | None = Field(None, description="By default its place in the batch, from 1.")
    header: str | None = Field(None, description="Imports, options and earlier declarations.")
    formal_statement: str | None = Field(None, examples=[_STATEMENT])
    proof: str | None = Field(None, examples=["exact h.symm"])
    reply: str | None = Field(None, description="A model's whole reply.", examples=[None])
    code: str | None = Field(None, description="A whole text.", examples=[None])

    def as_record(self) -> dict[str, object]:
        """Of unknown fields, only a statement under another name is kept: it binds `code`."""
        own = type(self).model_fields
        return {
            name: value
            for name, value in self.model_dump(exclude_none=True).items()
            if name in own or usual_spelling(name) in (*STATEMENTS, *OTHER_STATEMENTS)
        }


class VerifyRequest(_RequestBody):
    records: list[ProofRecord] = Field(min_length=1)
    timeout: Timeout = VERIFY_SECONDS


class Statement(_RequestBody):
    header: Text = Field("", description="Imports, options and earlier declarations.")
    formal_statement: Text = Field(description="One declaration.", examples=[_STATEMENT])
    timeout: Timeout | None = None


class ProveRequest(Statement):
    seed: Annotated[int, Field(ge=0, lt=1 << 63)] | None = None


class StepRequest(_RequestBody):
    tactic: Text = Field(max_length=LONGEST_TACTIC, examples=["constructor"])
    timeout: Timeout = TacticBudget().seconds


class Judgement(BaseModel):
    """The audit's verdict."""

    valid: bool = Field(description="True for the outcome `proved` alone.")
    outcome: Outcome
    detail: str
    axioms: list[str]
    seconds: float
    lean_version: str

    @classmethod
    def of(cls, verdict: Verdict, lean_version: str, **more: object) -> Self:
        """`lean_version` is the server's, for a verdict that does not name one itself."""
        return cls(
            valid=verdict.valid,
            outcome=verdict.outcome,
            detail=verdict.detail,
            axioms=list(verdict.axioms),
            seconds=round(verdict.seconds, 4),
            lean_version=verdict.lean_version or lean_version,
            **more,
        )


class Verified(Judgement):
    id: str | int


class VerifyReply(BaseModel):
    results: list[Verified]


class ProveReply(Judgement):
    proof: str | None = Field(description="What follows the statement's `:= by`, if it is valid.")
    counterexample: dict[str, str] | None = Field(description="Set if a test disproved it.")


class OpenReply(BaseModel):
    state: str | None = Field(description="Null if the statement cannot be worked on.")
    goals: list[str]
    verdict: Judgement | None = Field(description="Why it cannot.")


class StepReply(BaseModel):
    status: Literal["open", "closed", "error", "refused", "heartbeats", "timeout", "crash"]
    tactic: str = Field(description="The text to keep: for `exact?` and its kind, what they found.")
    message: str
    state: str | None = Field(description="Set if the status is `open`.")
    goals: list[str]
    proof: str | None = Field(description="All tactics so far, if the status is `closed`.")
    verdict: Judgement | None = Field(description="The audit's verdict on `proof`.")
    seconds: float
