"""One round of STP. Its baselines are the same round with tables left out of the recipe."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from tacwright.core.outcomes import Outcome
from tacwright.datasets.tables import read_rows, write_rows
from tacwright.learning.examples import TextExample
from tacwright.learning.iteration.critic import CriticStages
from tacwright.learning.loop import Loop
from tacwright.learning.recipe import PoolSearch
from tacwright.models.conjectures import conjecture_format
from tacwright.runs.records import Figures
from tacwright.selfplay import rules
from tacwright.selfplay.conjecturing import ConjectureStages
from tacwright.selfplay.finetune import FinetuneStages
from tacwright.selfplay.isabelle import IsabelleLanguage
from tacwright.selfplay.language import Language
from tacwright.selfplay.lean import LeanLanguage
from tacwright.selfplay.play import BINS, GENERATING, SelfPlayContext
from tacwright.selfplay.recipe import Conjecturing, SelfPlayRecipe
from tacwright.selfplay.records import Solution


class SelfPlay:
    def __init__(self, recipe: SelfPlayRecipe, loop: Loop) -> None:
        self._recipe, self._loop, self._journal = recipe, loop, loop.journal
        self._play = SelfPlayContext(recipe, loop, _language(recipe, loop))
        self._finetuning = FinetuneStages(self._play)
        self._critic = CriticStages(loop, recipe.critic) if recipe.critic else None
        self._restart = 0
        """The round of the last retraining."""

    async def start(self) -> Figures:
        loop, start = self._loop, self._recipe.start
        await self._journal.stage(0, "held-out", self._play.study_held_out)
        if start.search:
            await self._journal.stage(0, "search", partial(self._search, 0, start.search, 0.0))

        async def gather() -> Figures:
            finetuning, found = self._finetuning, self._play.rows(0, "search", Solution)
            return self._write(
                0,
                written=finetuning.written_proofs(),
                found=finetuning.proofs((proof, 1.0) for proof in found),
                triples=finetuning.written_conjectures(),
            )

        await self._journal.stage(0, "selection", gather)
        if start.train:
            trained = await loop.train(0, "policy", "policy", loop.base, start.train)
            loop.model = trained or loop.model
        if self._critic:
            await self._critic.train(0)
        return self._figures(0, "start")

    async def round(self, number: int) -> Figures:
        recipe, loop, journal = self._recipe, self._loop, self._journal
        search = partial(self._search, number, recipe.search, recipe.search.retry)
        await journal.stage(number, "search", search)
        if recipe.conjecture:
            await ConjectureStages(self._play, recipe.conjecture).run(number)
        is_cut = any(journal.figures(number, name).get("cut") for name in GENERATING)
        is_spent = is_cut or self._play.left(number) <= 0
        select = partial(self._select, number, is_spent or number == recipe.rounds)
        # A run that is extended keeps what its last round did.
        kind = (await journal.stage(number, "selection", select))["kind"]
        finetune = recipe.train
        if kind == "reset" and recipe.retrain:
            finetune, self._restart = recipe.retrain.train, number
        if finetune:
            trained = await loop.train(number, "policy", "policy", loop.origin(finetune), finetune)
            loop.model = trained or loop.model
        if self._critic:
            await self._critic.train(number)
        return self._figures(number, kind) | ({"last": True} if is_spent else {})

    async def study(self, folder: Path) -> Figures:
        return await self._critic.study(folder) if self._critic else {}

    async def _search(self, number: int, search: PoolSearch, retry: float) -> Figures:
        """Samples the unproved statements, and the share `retry` of the others."""
        play, loop, random = self._play, self._loop, self._journal.random(number, "retry")
        standings = [(s.number, s.id, s.outcome is Outcome.PROVED) for s in loop.pool.standings()]
        ids = {place: id for place, id, _ in standings}
        proved = {id for _, id, is_proved in standings if is_proved}
        again = [place for place in ids if ids[place] in proved and random.random() < retry]
        random.shuffle(again)
        wanted = [*loop.unsettled(number), *again][: search.problems]
        chosen = sorted(wanted[: play.afford(number, "search", len(wanted))])
        places = {ids[place]: place for place in chosen}
        told, found = await play.prove(number, "search", search, map(play.problem, chosen), places)
        new = sum(bool(tally.proofs) and tally.theorem not in proved for tally in found)
        return told | {"new": new, "cut": len(chosen) < len(wanted)}

    async def _select(self, number: int, is_last: bool) -> Figures:
        recipe, replay, retrain = self._recipe, self._recipe.replay, self._recipe.retrain
        random, finetuning = self._journal.random(number, "selection"), self._finetuning

        def initial(share: float) -> Iterator[TextExample]:
            rows = read_rows(self._loop.data(0, "policy"), TextExample) if share else ()
            return (row for row in rows if random.random() < share)

        if retrain and (number - self._restart == retrain.every or (is_last and retrain.final)):
            proofs = self._proofs(range(1, number + 1))
            kept = rules.relearnt(proofs, retrain.high, retrain.proofs, replay.length, random)
            rows = {"proofs": finetuning.proofs(kept), "initial": initial(retrain.train.initial)}
            return {"kind": "reset", **self._write(number, **rows)}
        if not recipe.train:
            return {"kind": "selfplay"}
        proofs = self._proofs(rules.buffer_rounds(number, self._restart, replay.rounds))
        time = self._play.language.time_penalty if replay.time is None else replay.time
        rows = {
            "proofs": finetuning.proofs(rules.replayed(proofs, replay.below, replay.length, time)),
            "conjectures": finetuning.conjectures(number),
            "initial": initial(recipe.train.initial),
        }
        return {"kind": "selfplay", **self._write(number, **rows)}

    def _proofs(self, rounds: range) -> Iterator[Solution]:
        for number in rounds:
            for stage in ("search", "vacuity"):
                yield from self._play.rows(number, stage, Solution)

    def _write(self, number: int, **parts: Iterable[TextExample]) -> Figures:
        """The examples of the round's training, and how many each part has."""
        counts = dict.fromkeys(parts, 0)

        def counted(name: str) -> Iterator[TextExample]:
            for row in parts[name]:
                counts[name] += 1
                yield row

        rows = chain.from_iterable(map(counted, parts))
        write_rows(self._loop.data(number, "policy"), TextExample, rows)
        return counts

    def _figures(self, number: int, kind: str) -> Figures:
        told = partial(self._journal.figures, number)
        figures = {
            "kind": kind,
            "proved": told("search").get("new", 0),
            "examples": told("policy").get("examples", 0),
            "tokens": self._play.spent(number),
        }
        if not number:
            return figures
        table = self._recipe.conjecture or Conjecturing()
        return figures | {
            "conjectures": told("check").get("elaborated", 0),
            "conjectures_proved": told("trial").get("proved", 0),
            "funnel": told("choice").get("funnel", []),
            "pass_rates": {
                "statements": told("search")["rates"],
                "conjectures": told("trial").get("rates", [0] * BINS),
                "edges": [edge / BINS for edge in range(BINS + 1)],
                "window": None if table.guide else [table.low, table.high],
            },
            "samples": told("choice").get("samples", []),
        }


def _language(recipe: SelfPlayRecipe, loop: Loop) -> Language:
    if loop.executor.isabelle:
        return IsabelleLanguage(loop.executor.isabelle)
    seconds = (recipe.conjecture or Conjecturing()).timeout
    return LeanLanguage(loop.executor, conjecture_format(recipe.format), seconds)
