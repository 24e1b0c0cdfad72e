"""The conjecturer's half of a round: from seeds to the conjectures that it learns to repeat."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tacwright.core.settings import ProverSettings
from tacwright.core.tasks import each
from tacwright.core.usage import Usage
from tacwright.datasets.tables import read_rows, write_rows
from tacwright.learning.training import embed
from tacwright.models.registry import Models
from tacwright.runs.records import Figures
from tacwright.selfplay import rules
from tacwright.selfplay.guide import Marks, guided_weights, marks_of, not_easiest
from tacwright.selfplay.matching import reweighted
from tacwright.selfplay.play import SelfPlayContext
from tacwright.selfplay.proposals import Proposals
from tacwright.selfplay.recipe import Conjecturing
from tacwright.selfplay.records import TRIVIAL, Conjecture, FilterStage, Seed, Solution

_SHOWN = 8


@dataclass(frozen=True, slots=True)
class ConjectureStages:
    play: SelfPlayContext
    table: Conjecturing

    async def run(self, round: int) -> None:
        stages = {
            "seeds": self._seed,
            "conjecture": self._conjecture,
            "check": self._check,
            "trial": self._try,
            "vacuity": self._drop_vacuous,
            "choice": self._choose,
        }
        for name, work in stages.items():
            await self.play.loop.journal.stage(round, name, partial(work, round))

    async def _seed(self, round: int) -> Figures:
        play, table, loop = self.play, self.table, self.play.loop
        if table.guide:
            lemma = play.language.trivial_lemma
            places = loop.unsettled(round)[: table.inputs]
            targets = (Seed(play.problem(n).id, n, "", TRIVIAL, lemma) for n in places)
            return {"inputs": write_rows(play.file(round, "seeds"), Seed, targets)}
        found = (proof for n in range(round + 1) for proof in play.rows(n, "search", Solution))
        proofs = [
            replace(proof, lemmas=tuple(filter(play.is_fit_lemma, proof.lemmas)))
            for proof in rules.distinct(found, lambda proof: (proof.theorem, proof.proof))
        ]
        random = loop.journal.random(round, "seeds")
        seeds = rules.seeds(proofs, table.trivial, table.lemma_cap, random)[: table.inputs]
        statements = await self._statements(seeds)
        stated = [
            replace(seed, lemma_statement=statements[seed.lemma])
            for seed in seeds
            if seed.lemma in statements
        ]
        write_rows(play.file(round, "seeds"), Seed, stated)
        return {"proofs": len(proofs), "inputs": len(stated)}

    async def _statements(self, seeds: Sequence[Seed]) -> dict[str, str]:
        """Of their lemmas: as the library has them, or else as the assistant prints them."""
        play, language = self.play, self.play.language
        known = {TRIVIAL: language.trivial_lemma}
        unknown = defaultdict[tuple[int, str], list[str]](list)
        for seed in rules.distinct(seeds, lambda seed: seed.lemma):
            if seed.lemma in play.library:
                known[seed.lemma] = language.as_lemma(play.library[seed.lemma])
            elif seed.lemma != TRIVIAL:
                unknown[seed.place, seed.proof].append(seed.lemma)

        async def ask(user: tuple[int, str]) -> None:
            problem = play.problem(user[0])
            for name, statement in (await language.lemmas(problem, user[1], unknown[user])).items():
                if not play.is_held_out(language.posed(problem, statement)):
                    known[name] = statement

        await each(sorted(unknown), ask, play.loop.executor.jobs)
        return known

    async def _conjecture(self, round: int) -> Figures:
        play, table, loop = self.play, self.table, self.play.loop
        seeds, usage, sampled = list(play.rows(round, "seeds", Seed)), Usage(), []
        wanted = len(seeds) if self._room(round) else 0
        if count := play.afford(round, "conjecture", wanted):
            sampling = play.language.format.sampling
            chosen = table.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)
            async with Models(ProverSettings(), loop.notify) as models:
                sampled = await Proposals(play.language, seeds[:count], play.problem).sample(
                    await models.language_model(await loop.served(loop.model), "prover"),
                    replace(sampling, count=table.samples, **chosen),
                    loop.journal.random(round, "conjectures"),
                    usage,
                )
        write_rows(play.file(round, "conjecture"), Conjecture, sampled)
        told = {"sampled": len(sampled), "tokens": usage.completion_tokens}
        return {"problems": count, **told, "cut": count < wanted}

    async def _check(self, round: int) -> Figures:
        play = self.play
        sampled = list(play.rows(round, "conjecture", Conjecture))
        rows = await self._proposals(round).screen(
            sampled, play.is_held_out, play.loop.executor.jobs
        )
        write_rows(play.file(round, "check"), Conjecture, rows)
        return _counts(rows, FilterStage.DISTINCT, FilterStage.ELABORATED, FilterStage.NEW)

    async def _try(self, round: int) -> Figures:
        play, proposals = self.play, self._proposals(round)
        rows = list(play.rows(round, "check", Conjecture))
        new = [row for row in rows if row.reached(FilterStage.NEW)]
        play.loop.journal.random(round, "trial").shuffle(new)
        wanted = min(len(new), self._room(round))
        chosen = new[: play.afford(round, "trial", wanted)]
        places = {row.theorem: proposals.seeds[row.input].place for row in chosen}
        # In the pool's order, so that a worker keeps to one file while it can.
        problems = map(proposals.posed, sorted(chosen, key=lambda row: places[row.theorem]))
        figures, found = await play.prove(round, "trial", play.recipe.search, problems, places)
        rates = {tally.theorem: tally.rate for tally in found}
        window = self._in_window(rates)
        for number, row in enumerate(rows):
            if (rate := rates.get(row.theorem)) is not None:
                fate = FilterStage.PROVED if rate else FilterStage.TRIED
                if row.theorem in window:
                    fate = FilterStage.IN_WINDOW
                rows[number] = replace(row, fate=fate, rate=rate)
        write_rows(play.file(round, "tried"), Conjecture, rows)
        return figures | {"cut": len(chosen) < wanted}

    def _in_window(self, rates: dict[str, float]) -> set[str]:
        names, table = list(rates), self.table
        if table.guide:
            return {names[n] for n in not_easiest(list(rates.values()), table.guide.easiest)}
        return {name for name in names if rules.in_window(rates[name], table.low, table.high)}

    async def _drop_vacuous(self, round: int) -> Figures:
        """Keeps the proofs that may be learnt. Only their conjectures are worth this search."""
        play, recipe = self.play, self.play.recipe
        rows = read_rows(play.file(round, "tried"), Conjecture)
        window = {row.theorem for row in rows if row.reached(FilterStage.IN_WINDOW)}
        high = recipe.retrain.high if recipe.retrain else 0.0
        groups = rules.by_theorem(
            proof
            for proof in play.rows(round, "trial", Solution)
            if proof.theorem in window
            or proof.rate <= high
            or rules.is_hard(proof.rate, recipe.replay.below)
        )

        async def kept(proofs: list[Solution]) -> list[Solution]:
            return [] if await play.language.is_vacuous(play.proved_by(proofs[0])) else proofs

        sound = await each(groups.values(), kept, play.loop.executor.jobs)
        write_rows(play.file(round, "vacuity"), Solution, (p for some in sound for p in some))
        return {"checked": len(sound), "vacuous": sound.count([])}

    async def _choose(self, round: int) -> Figures:
        play, seeds = self.play, self._proposals(round).seeds
        proofs = rules.by_theorem(play.rows(round, "vacuity", Solution))
        rows = list(read_rows(play.file(round, "tried"), Conjecture))

        def advanced(numbers: list[int], fate: FilterStage) -> list[int]:
            for number in numbers:
                rows[number] = replace(rows[number], fate=fate)
            return numbers

        def uses_lemma(row: Conjecture) -> bool:
            return rules.uses_lemma(seeds[row.input].lemma, proofs[row.theorem])

        left = [number for number, row in enumerate(rows) if row.reached(FilterStage.IN_WINDOW)]
        left = advanced([n for n in left if rows[n].theorem in proofs], FilterStage.NOT_VACUOUS)
        using = [n for n in left if uses_lemma(rows[n])]
        others = sorted(set(left) - set(using)) if self.table.relabel else []
        for number in (others := others[: rules.most_relabelled(len(using))]):
            rows[number] = replace(rows[number], relabelled=True)
        left = advanced(sorted([*using, *others]), FilterStage.USED_LEMMA)
        if self.table.guide:
            weights = await self._guided(seeds, [rows[number] for number in left], proofs)
        else:
            scores = [
                rules.elegance(len(play.language.bare(rows[n].written)), proofs[rows[n].theorem])
                for n in left
            ]
            places = rules.above_quantile(scores, self.table.elegance)
            left = advanced([left[place] for place in places], FilterStage.ELEGANT)
            weights = await self._weights(round, [rows[number].written for number in left])
        for number, weight in zip(left, weights, strict=True):
            if weight:
                rows[number] = replace(rows[number], fate=FilterStage.SELECTED, weight=weight)
        write_rows(play.file(round, "choice"), Conjecture, rows)
        funnel = [[str(fate), count] for fate, count in _counts(rows, *FilterStage).items()]
        return {
            **_counts(rows, FilterStage.SELECTED),
            "funnel": funnel,
            "samples": _shown(rows, seeds),
        }

    async def _guided(
        self, seeds: Sequence[Seed], rows: list[Conjecture], proofs: Mapping[str, list[Solution]]
    ) -> list[float]:
        play, executor = self.play, self.play.loop.executor

        async def mark(row: Conjecture) -> Marks | None:
            found = min(proofs[row.theorem], key=lambda proof: len(proof.proof))
            target, posed = play.problem(seeds[row.input].place), play.proved_by(found)
            return await marks_of(executor, target, posed, found.proof, self.table.timeout)

        return guided_weights(await each(rows, mark, executor.jobs), [row.rate for row in rows])

    async def _weights(self, round: int, conjectures: list[str]) -> list[float]:
        play, table, loop = self.play, self.table, self.play.loop
        unproved = set(loop.unsettled(round))
        if not (table.reweight and conjectures and unproved):
            return [1.0] * len(conjectures)
        targets = [(s.id, s.statement) for s in loop.pool.standings() if s.number in unproved]
        texts = map(play.language.bare, [*conjectures, *(statement for _, statement in targets)])
        await loop.free_devices()
        vectors = await embed(loop.model, list(texts))
        focus = table.focus if table.focus and round > table.focus.after else None
        shares = [focus.weight if focus and re.search(focus.ids, id) else 1 for id, _ in targets]
        own, others = vectors[: len(conjectures)], vectors[len(conjectures) :]
        return reweighted(own, others, shares, table.cap, loop.journal.random(round, "matching"))

    def _room(self, round: int) -> int:
        return self.table.problems or len(self.play.loop.unsettled(round))

    def _proposals(self, round: int) -> Proposals:
        play = self.play
        return Proposals(play.language, list(play.rows(round, "seeds", Seed)), play.problem)


def _counts(rows: Sequence[Conjecture], *fates: FilterStage) -> dict[str, int]:
    return {fate: sum(row.reached(fate) for row in rows) for fate in fates}


def _shown(rows: Sequence[Conjecture], seeds: Sequence[Seed]) -> list[Figures]:
    """Some that were selected, and then others that were tried, the proved first."""
    selected = [row for row in rows if row.reached(FilterStage.SELECTED)]
    others = [
        row
        for row in rows
        if row.reached(FilterStage.TRIED) and not row.reached(FilterStage.SELECTED)
    ]
    others.sort(key=lambda row: not row.rate)
    return [
        {
            "seed": seeds[row.input].theorem,
            "lemma": seeds[row.input].lemma or None,
            "conjecture": row.written,
            "pass_rate": round(row.rate, 4),
            "selected": row.reached(FilterStage.SELECTED),
        }
        for row in [*selected[: max(_SHOWN - 2, _SHOWN - len(others))], *others][:_SHOWN]
    ]
