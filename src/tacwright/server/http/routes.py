"""Our own routes."""

from fastapi import APIRouter, Response

from tacwright.core.defaults import VERIFY_SECONDS
from tacwright.core.target import Unworkable
from tacwright.core.tasks import together
from tacwright.datasets.records import parse_record
from tacwright.server.http import wire
from tacwright.server.http.refusals import Json
from tacwright.server.http.service import Service, pose
from tacwright.server.http.states import States


def own_routes(service: Service, states: States) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["Tacwright"])
    settings, backlog = service.settings, service.backlog

    async def verified(number: int, given: wire.ProofRecord, seconds: float) -> wire.Verified:
        record = parse_record(given.as_record(), number, f"record {number}")
        verdict = await service.verify(record, seconds)
        return wire.Verified.of(verdict, service.lean_version, id=record.id)

    @router.post("/verify", response_model=wire.VerifyReply)
    async def verify(request: wire.VerifyRequest) -> Response:
        """Audit proofs of statements that are given apart from them, so cannot be altered."""
        with backlog.admit(len(request.records)):
            results = await together(
                verified(number, record, request.timeout)
                for number, record in enumerate(request.records, 1)
            )
        return Json(wire.VerifyReply(results=results).model_dump())

    @router.post("/prove")
    async def prove(request: wire.ProveRequest) -> wire.ProveReply:
        """Look for a proof, with the prover that the server was started with."""
        with backlog.admit():
            verdict, proof = await service.prove(
                pose(request.header, request.formal_statement),
                request.timeout or settings.timeout,
                settings.seed if request.seed is None else request.seed,
            )
        values = None if verdict.counterexample is None else dict(verdict.counterexample)
        return wire.ProveReply.of(verdict, service.lean_version, proof=proof, counterexample=values)

    @router.post("/states")
    async def open_state(request: wire.Statement) -> wire.OpenReply:
        """Get the first state of a statement. Its states expire together, when left alone."""
        problem = pose(request.header, request.formal_statement)
        with backlog.admit():
            try:
                name, goals = await states.open(problem, request.timeout or VERIFY_SECONDS)
            except Unworkable as error:
                verdict = wire.Judgement.of(error.verdict, service.lean_version)
                return wire.OpenReply(state=None, goals=[], verdict=verdict)
        return wire.OpenReply(state=name, goals=list(goals), verdict=None)

    @router.post("/states/{state}/step")
    async def step(state: str, request: wire.StepRequest) -> wire.StepReply:
        """Run a tactic on a state, which stays as it is. A finished proof is audited."""
        with backlog.admit():
            done = await states.step(state, request.tactic, request.timeout)
        return wire.StepReply.model_validate(
            {
                "status": str(done.step.failure or ("closed" if done.step.closes else "open")),
                "tactic": done.step.tactic,
                "message": done.step.message,
                "state": done.state,
                "goals": done.goals,
                "proof": done.proof,
                "verdict": done.verdict and wire.Judgement.of(done.verdict, service.lean_version),
                "seconds": round(done.step.seconds, 4),
            }
        )

    @router.delete("/states/{state}", status_code=204)
    async def delete_state(state: str) -> None:
        """Free a state, and all others of its statement."""
        states.delete(state)

    return router
