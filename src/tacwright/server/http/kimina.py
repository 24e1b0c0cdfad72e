"""The routes of Kimina Lean Server (project-numina/kimina-lean-server), with its JSON."""

import re
from typing import Any, Literal, Self

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.tasks import together
from tacwright.lean.snippet import SnippetReport
from tacwright.server.http.imports import ImportRules
from tacwright.server.http.refusals import Json
from tacwright.server.http.service import Costs, Service
from tacwright.server.http.wire import Judgement, usable

Infotree = Literal["full", "tactics", "original", "substantive"]

_SORRY_WARNINGS = {"declaration uses `sorry`": "declaration uses 'sorry'"}
"""Kimina's client looks for the wording that Lean used to have."""
_NO_INFOTREE = (
    "infotrees are not supported by this server; leave `infotree` (`infotree_type`) out, or step "
    "through tactics at /api/states"
)
_IMPORT_LINES = re.compile(r"(?:[ \t\r]*+(?:import [^\n]*+)?\n){0,1000}")
_MATHLIB = re.compile(r"^[ \t]*+import ++Mathlib(?:\.[\w'.]++)?[ \t\r]*+$", re.MULTILINE)


class Snippet(BaseModel):
    id: str
    code: str = Field(examples=["#check Nat"])


class CheckRequest(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    snippets: list[Snippet] = Field(min_length=1)
    timeout: float = Field(30, ge=0, description="Seconds for each snippet.")
    debug: bool = Field(False, description="Add `diagnostics`.")
    reuse: bool = Field(True, description="No snippet sees another, whatever this says.")
    infotree: Infotree | None = Field(None, description="Not supported.", examples=[None])

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        if len({snippet.id for snippet in self.snippets}) < len(self.snippets):
            raise ValueError("two snippets have the same id")
        return self


class Code(BaseModel):
    custom_id: str | int
    proof: str | None = Field(None, description="A whole text.", examples=["#check Nat"])
    code: str | None = Field(None, description="Another name for `proof`.", examples=[None])

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if self.proof is None and self.code is None:
            raise ValueError("it has neither `proof` nor `code`")
        return self


class CodesRequest(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    codes: list[Code]
    timeout: float = Field(300, ge=0, description="Seconds for each text.")
    infotree_type: Infotree | None = Field(None, description="Not supported.", examples=[None])
    disable_cache: bool = Field(False, description="No text sees another, whatever this says.")


class Position(BaseModel):
    line: int
    column: int


class LeanMessage(BaseModel):
    severity: Literal["info", "warning", "error"]
    pos: Position
    end: Position | None = Field(
        default=None, serialization_alias="endPos", validation_alias="endPos"
    )
    data: str


class Sorry(BaseModel):
    pos: Position
    end: Position = Field(serialization_alias="endPos", validation_alias="endPos")
    goal: str


class LeanReply(BaseModel):
    env: int = 0
    messages: list[LeanMessage] | None = None
    sorries: list[Sorry] | None = None
    time: float | None = Field(default=None, description="Only from /verify.")


class Diagnostics(BaseModel):
    repl_uuid: str = Field(description="Names the worker's process.")
    cpu_max: float = Field(description="Its use of a core during the check, in percent.")
    memory_max: float = Field(description="Its private memory after the check, in bytes.")


class _SnippetReply(BaseModel):
    """It has either `error` or `response`."""

    error: str | None = None
    response: LeanReply | None = None
    verdict: Judgement


class CheckResult(_SnippetReply):
    id: str
    time: float
    diagnostics: Diagnostics | None = None


class CodeResult(_SnippetReply):
    custom_id: str


class CheckReply(BaseModel):
    results: list[CheckResult]


class CodesReply(BaseModel):
    results: list[CodeResult]


def with_all_of_mathlib(text: str, imports: ImportRules) -> str:
    """Kimina reads any import from Mathlib as `import Mathlib`. Lines keep their numbers."""
    opening = match[0] if (match := _IMPORT_LINES.match(text)) else ""
    first = _MATHLIB.search(opening)
    if first is None or not imports.admits("Mathlib"):
        return text
    rest = _MATHLIB.sub("", opening[first.end() :])
    return opening[: first.start()] + "import Mathlib" + rest + text[len(opening) :]


def _lean_reply(report: SnippetReport) -> LeanReply:
    messages = [LeanMessage.model_validate(message) for message in report.messages]
    for message in messages:
        if message.severity == "warning":
            message.data = _SORRY_WARNINGS.get(message.data, message.data)
    sorries = [Sorry.model_validate(entry) for entry in report.sorries]
    shows = sorries or any(message.severity == "error" for message in messages)
    # The client takes silence for a valid proof.
    if not (report.verdict.valid or report.is_empty or shows):
        start = Position(line=1, column=0)
        messages.append(LeanMessage(severity="error", pos=start, data=report.verdict.detail))
    return LeanReply(messages=messages or None, sorries=sorries or None)


def _diagnostics(costs: Costs, seconds: float) -> Diagnostics:
    load = min(100.0, 100 * costs.cpu_seconds / max(seconds, 1e-3))
    return Diagnostics(repl_uuid=str(costs.process), cpu_max=load, memory_max=costs.memory)


async def _check(service: Service, snippet: Snippet, request: CheckRequest) -> CheckResult:
    costs = None
    try:
        if request.infotree:
            raise ValueError(_NO_INFOTREE)
        text = with_all_of_mathlib(usable(snippet.code), service.imports)
    except ValueError as error:
        report = SnippetReport(Verdict(Outcome.SKIPPED, str(error)), answered=False)
    else:
        report, costs = await service.check(text, request.timeout, measure=request.debug)
    verdict = report.verdict
    judgement = Judgement.of(verdict, service.lean_version)
    result = CheckResult(id=snippet.id, time=verdict.seconds, verdict=judgement)
    if report.answered:
        result.response = _lean_reply(report)
    elif verdict.outcome is Outcome.TIMEOUT:
        # Clients tell a time-out from other errors by these words.
        seconds = service.seconds(request.timeout)
        result.error = f"Lean REPL command timed out in {float(seconds)} seconds"
    else:
        result.error = verdict.detail
    result.diagnostics = _diagnostics(costs, verdict.seconds) if costs else None
    return result


def _json(reply: BaseModel) -> Response:
    return Json(reply.model_dump(exclude_none=True, by_alias=True))


def kimina_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Kimina"])
    unlisted: dict[str, Any] = {"include_in_schema": False}

    async def check_all(request: CheckRequest) -> list[CheckResult]:
        with service.backlog.admit(len(request.snippets)):
            return await together(_check(service, each, request) for each in request.snippets)

    @router.post("/api/check", response_model=CheckReply)
    @router.post("/api/check/", **unlisted)
    async def check(request: CheckRequest) -> Response:
        """Check whole texts. What fails the audit has an error, or else a `sorry`."""
        return _json(CheckReply(results=await check_all(request)))

    @router.post("/verify", response_model=CodesReply)
    @router.post("/one_pass_verify_batch", **unlisted)
    async def check_codes(request: CodesRequest) -> Response:
        """The older form of /api/check."""
        snippets = [
            Snippet(
                id=str(each.custom_id), code=each.code or "" if each.proof is None else each.proof
            )
            for each in request.codes
        ]
        # This form allows an empty batch, and ids that repeat.
        batch = CheckRequest.model_construct(
            snippets=snippets, timeout=request.timeout, infotree=request.infotree_type
        )
        results = [
            CodeResult(
                custom_id=result.id,
                error=result.error,
                response=result.response
                and result.response.model_copy(update={"time": result.time}),
                verdict=result.verdict,
            )
            for result in await check_all(batch)
        ]
        return _json(CodesReply(results=results))

    return router
