"""Opens Lean text on real workers."""

from contextlib import asynccontextmanager

from tacwright.core.states import TacticBudget
from tacwright.lean.audit import audit_text
from tacwright.lean.document import Document
from tacwright.lean.session import open_session

AMPLE = TacticBudget(heartbeats=200_000, seconds=600)


async def scanned(pool, context, text, **options):
    document = Document(pool, context, text, **options)
    await document.scan_all()
    return document


@asynccontextmanager
async def last_hole(pool, context, text, **options):
    """A session on the last hole of `text`."""
    document = await scanned(pool, context, text)
    assert not document.errors
    try:
        async with open_session(document, document.holes[-1], explain=True, **options) as session:
            yield session
    finally:
        document.close()


async def after(session, *tactics):
    """The state to which `tactics` lead from the root."""
    state = session.root
    for tactic in tactics:
        step = await session.run(state, tactic, AMPLE)
        assert step.failure is None, step.message
        (state,) = step.states
    return state


async def audit_proof(pool, context, statement, proof, seconds=600, **options):
    """`statement` includes its header."""
    return await audit_text(
        pool, context, trusted=statement, untrusted=proof, is_proof=True, seconds=seconds, **options
    )
