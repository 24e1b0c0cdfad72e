"""The conjecturer that needs no model: theory exploration, after QuickSpec and HipSpec."""

from contextlib import suppress

from tacwright.builtin.discovery.cases import Runner
from tacwright.builtin.discovery.handover import CaseSearch
from tacwright.builtin.discovery.lemmas import Obligation
from tacwright.builtin.discovery.search import LemmaSearch
from tacwright.builtin.discovery.workbench import Workbench
from tacwright.core.states import Proof, Session, State
from tacwright.core.usage import Usage
from tacwright.search.attempt import OutOfTime, Pass
from tacwright.search.tactic_prover import TacticProver

_BATCH = 6
_BATCH_SECONDS = 2.0
_FIRST_CEILING, _LAST_CEILING = 0.1, 5.0
"""How hard a law is worked on: at first only its own induction, and in the end its lemmas too."""
_LAW_SECONDS = 6.0


class Conjecturer:
    """Explores the definitions that the goal at `state` depends on, or else all of its file's."""

    def __init__(self, search: LemmaSearch, state: State, *, whole_file: bool = False) -> None:
        self._search, self._state, self._whole_file = search, state, whole_file
        self._next: int | None = 0

    @property
    def has_more(self) -> bool:
        return self._next is not None

    async def conjecture(self) -> list[Obligation]:
        """The next few laws that pass their tests, the simplest first."""
        runner = self._search.bench.runner
        if self._next is None:
            return []
        found, self._next = await runner.session.explorer.explore(
            self._state,
            self._next,
            _BATCH,
            min(runner.left, _BATCH_SECONDS),
            whole_file=self._whole_file,
        )
        return [self._search.bench.lemma(law) for law in sorted(found, key=lambda law: law.size)]

    async def prove_all(self) -> None:
        """Proves the simple laws first, and the others with them. Raises `OutOfTime`.

        A law that follows from earlier ones without induction is left out.
        """
        waiting = list[Obligation]()
        while self.has_more or waiting:
            if self.has_more:
                laws, ceiling = await self.conjecture(), _FIRST_CEILING
            else:
                laws, ceiling = [waiting.pop(0)], _LAST_CEILING
            for law in laws:
                if law.proof is None and not await self._follows(law):
                    await self._work_on(law, ceiling)
                    waiting += [law] if law.proof is None and ceiling < _LAST_CEILING else []

    async def _follows(self, law: Obligation) -> bool:
        bench = self._search.bench
        if (bare := await bench.stated(law)) is None:
            return True
        solver, context = await bench.solver(law, bare)
        state = await bench.stated(law, context) or bare
        return isinstance(await solver.solve(state, 0), Proof)

    async def _work_on(self, law: Obligation, ceiling: float) -> None:
        runner = self._search.bench.runner
        deadline = runner.deadline
        runner.deadline = runner.session.clock() + min(runner.left, _LAW_SECONDS)
        law.attempted = False
        try:
            with suppress(OutOfTime):
                await self._search.advance(law)
                await self._search.work(law, ceiling)
        finally:
            runner.deadline = deadline


async def proved_laws(
    session: Session, seconds: float, taken: set[str], off: frozenset[str], searcher: TacticProver
) -> list[Obligation]:
    """The laws of all the file's definitions that can be proved in time, each after its lemmas."""
    runner = Runner(session, session.clock() + seconds, await session.barred())
    search = LemmaSearch(
        Workbench(runner, session.root, taken), off, CaseSearch(searcher, Pass(), Usage())
    )
    with suppress(OutOfTime):
        await Conjecturer(search, session.root, whole_file=True).prove_all()
    return search.bench.proved
