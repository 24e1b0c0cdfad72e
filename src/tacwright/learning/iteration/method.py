"""One round of expert iteration. Which paper it follows is a matter of the recipe's tables."""

from collections.abc import Iterable
from pathlib import Path

from tacwright.core.outcomes import Outcome
from tacwright.datasets.tables import write_rows
from tacwright.learning.examples import Preference, TacticExample
from tacwright.learning.iteration.corpus import KEPT, shortest_proofs, steps_of, trees_in
from tacwright.learning.iteration.critic import CriticStages
from tacwright.learning.iteration.recipe import Dpo, IterateRecipe, PerplexityFilter, Reset, Shorten
from tacwright.learning.iteration.rules import band, grown, growth, has_plateaued, histogram
from tacwright.learning.loop import Loop
from tacwright.learning.recipe import FinetuneConfig, PoolSearch
from tacwright.learning.training import tactic_losses
from tacwright.runs.records import Figures


class ExpertIteration:
    def __init__(self, recipe: IterateRecipe, loop: Loop) -> None:
        self._recipe, self._loop, self._journal = recipe, loop, loop.journal
        table = None if recipe.is_builtin else recipe.critic
        self._critic = CriticStages(loop, table) if table else None
        self._restart = 0
        """The round of the last reset."""
        self._raises = 0
        """How often the budget has been raised."""

    async def start(self) -> Figures:
        loop, start = self._loop, self._recipe.start
        if search := start.search:
            await loop.sweep(0, "search", search, lambda: loop.unsettled(0)[: search.problems])
        await self.train_start()
        return await self._conclude(0, "start")

    async def train_start(self) -> None:
        loop, start = self._loop, self._recipe.start

        async def gather() -> Figures:
            found = steps_of(shortest_proofs(self._journal.folders("search")))
            examples = [*loop.initial.examples(), *found]
            write_rows(loop.data(0, "policy"), TacticExample, examples)
            return {"steps": len(examples), "found": len(found)}

        if start.train:
            await self._journal.stage(0, "selection", gather)
            loop.model = (
                await loop.train(0, "policy", "policy", loop.base, start.train) or loop.model
            )

    async def round(self, number: int) -> Figures:
        recipe = self._recipe
        if recipe.reset and (cause := self._reset_cause(recipe.reset, number)):
            await self._reset(recipe.reset, number)
            return await self._conclude(number, "reset") | {"cause": cause}
        harvest = await self._collect(number)
        if dpo := recipe.dpo:
            is_last = dpo.last_round and number == recipe.rounds
            is_little = growth(harvest["new"], harvest["stored"]) < dpo.below
            # A run that is extended keeps what its last round did.
            begun = [self._journal.figures(number, name) for name in ("preferences", "selection")]
            if begun[0] or ((is_last or is_little) and not begun[1]):
                await self._prefer(dpo, number)
                return await self._conclude(number, "dpo")
        since = number if recipe.train.proofs == "new" else 0
        await self.train_policy(number, since, recipe.filter, self._loop.model, recipe.train)
        return await self._conclude(number, "inner")

    async def study(self, folder: Path) -> Figures:
        return await self._critic.study(folder) if self._critic else {}

    async def _collect(self, number: int) -> Figures:
        """Searches the pool, and says by how many steps the stored proofs grew."""
        recipe, loop, journal = self._recipe, self._loop, self._journal
        early = bool(self._critic and self._critic.is_bootstrapping(number))
        search = self._budget(early)

        async def choose() -> Figures:
            numbers = loop.unsettled(number)
            if self._critic and loop.critic and self._critic.table.top < 1 and not early:
                numbers = await self._critic.choose(numbers)
            numbers = numbers[: search.problems]
            self._chosen(number).parent.mkdir(parents=True, exist_ok=True)
            self._chosen(number).write_text("".join(f"{each}\n" for each in numbers))
            return {
                "problems": len(numbers),
                **search.model_dump(include={"expansions", "timeout"}),
            }

        def still_open() -> set[int]:
            chosen = map(int, self._chosen(number).read_text().split())
            return set(loop.unsettled(number)).intersection(chosen)

        async def count() -> Figures:
            new = len(steps_of(shortest_proofs(self._folders(number, "search"))))
            earlier = set(journal.folders(*KEPT)) - set(self._folders(number, *KEPT))
            return {"new": new, "stored": len(steps_of(shortest_proofs(sorted(earlier))))}

        await journal.stage(number, "choice", choose)
        if shorten := recipe.shorten:
            again = search.model_copy(update={"disprove": False})
            await loop.sweep(number, "shorten", again, lambda: self._padded(shorten))
        if recipe.easy:
            await loop.sweep(number, "easy", recipe.easy, still_open)
        await loop.sweep(number, "search", search, still_open)
        return await journal.stage(number, "harvest", count)

    def _chosen(self, number: int) -> Path:
        return self._journal.path(number, "choice.txt")

    def _budget(self, early: bool) -> PoolSearch:
        search, table = self._recipe.search, self._recipe.growth
        if early:
            return search.model_copy(update={"disprove": False})
        raises, self._raises = self._raises, self._raises + 1
        if not (table and search.expansions):
            return search
        expansions = grown(search.expansions, table.factor, raises, table.expansions)
        timeout = grown(search.timeout, table.factor, raises, table.timeout)
        budget = {"expansions": round(expansions), "timeout": round(timeout, 6)}
        return search.model_copy(update=budget)

    def _padded(self, table: Shorten) -> list[int]:
        """Problems with long proofs: the least tried first, then the longest."""
        proofs = shortest_proofs(self._journal.folders(*KEPT))
        long = [
            (len(standing.results), -length, standing.number)
            for standing in self._loop.pool.standings()
            if standing.outcome is Outcome.PROVED
            and (length := len(proofs.get(standing.id, ()))) >= table.length
        ]
        return [number for *_, number in sorted(long)][: table.problems]

    def _reset_cause(self, table: Reset, number: int) -> str | None:
        rates = [
            s.rate for s in self._loop.checkpoints.rounds[self._restart :] if s.rate is not None
        ]
        last = self._journal.figures(number - 1, "harvest")
        if has_plateaued(rates, table.patience, table.gain):
            return "plateau"
        if table.haul and last.get("stored") and growth(last["new"], last["stored"]) >= table.haul:
            return "haul"
        return "schedule" if number - self._restart == table.every else None

    async def _reset(self, table: Reset, number: int) -> None:
        """BFS-Prover-V2's outer loop: re-synthesis, curation, and a restart."""
        loop, recipe = self._loop, self._recipe
        await loop.test(self, number - 1)
        best = loop.checkpoints.rounds[loop.checkpoints.best].model

        def solved() -> list[int]:
            known = shortest_proofs(self._journal.folders(*KEPT))
            return [s.number for s in loop.pool.standings() if s.id in known]

        await loop.sweep(number, "resynthesis", table.search or recipe.search, solved, best)
        await self.train_policy(number, 0, table.filter, best, table.train)
        self._restart = number

    async def train_policy(
        self,
        number: int,
        since: int,
        tails: PerplexityFilter | None,
        judge: str,
        finetune: FinetuneConfig,
    ) -> None:
        """Trains the policy on the proofs from round `since` on, filtered under `judge`."""
        loop = self._loop

        async def select() -> Figures:
            proofs = shortest_proofs(self._journal.folders(*KEPT))
            if since:
                recent = shortest_proofs(self._folders(number, *KEPT))
                proofs = {name: steps for name, steps in recent.items() if steps == proofs[name]}
            steps = steps_of(proofs)
            kept, told = steps, Figures()
            if tails and tails.random:
                lots = self._journal.random(number, "filter").sample(range(len(steps)), len(steps))
                kept = [steps[place] for place in band(lots, tails.low, tails.high)]
            elif tails:
                kept, told = await self._filtered(steps, tails, judge)
            random = self._journal.random(number, "initial")
            initial = loop.initial.examples() if finetune.initial else ()
            mixed = [example for example in initial if random.random() < finetune.initial]
            write_rows(loop.data(number, "policy"), TacticExample, [*kept, *mixed])
            return {"steps": len(steps), "kept": len(kept), "initial": len(mixed), **told}

        await self._journal.stage(number, "selection", select)
        trained = await loop.train(number, "policy", "policy", loop.origin(finetune), finetune)
        loop.model = trained or loop.model

    async def _filtered(
        self, steps: list[TacticExample], tails: PerplexityFilter, judge: str
    ) -> tuple[list[TacticExample], Figures]:
        await self._loop.free_devices()
        losses = await tactic_losses(judge, self._recipe.format, steps) if steps else []
        scored = [(s, loss) for s, loss in zip(steps, losses, strict=True) if loss is not None]
        figures: Figures = {"too_long": len(steps) - len(scored)}
        values = [loss for _, loss in scored]
        if kept := band(values, tails.low, tails.high):
            figures["perplexity"] = histogram(values, kept)
        return [scored[place][0] for place in kept], figures

    async def _prefer(self, table: Dpo, number: int) -> None:
        """BFS-Prover's DPO: at each state of a proof, its tactic beats those that Lean refused."""
        loop = self._loop

        async def gather() -> Figures:
            trees = trees_in(self._folders(number, *KEPT))
            pairs = dict.fromkeys(pair for tree in trees for pair in tree.preferences())
            return {"pairs": write_rows(loop.data(number, "policy"), Preference, pairs)}

        await self._journal.stage(number, "preferences", gather)
        loop.model = (
            await loop.train(number, "policy", "dpo", loop.model, table.train) or loop.model
        )

    async def train_critic(self, number: int) -> None:
        if self._critic:
            await self._critic.train(number)

    async def _conclude(self, number: int, kind: str) -> Figures:
        await self.train_critic(number)
        searches = [self._journal.figures(number, name) for name in ("easy", *KEPT)]
        counts = {n: sum(s.get(n, 0) for s in searches) for n in ("proved", "disproved", "tokens")}
        examples = self._journal.figures(number, "policy").get("examples", 0)
        return {"kind": kind, **counts, "examples": examples}

    def _folders(self, number: int, *names: str) -> Iterable[Path]:
        own = self._journal.path(number, "")
        return [folder for folder in self._journal.folders(*names) if folder.parent == own]
