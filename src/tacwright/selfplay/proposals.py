"""Has a model write conjectures, and keeps those that are fit to become problems."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from tacwright.core.errors import ModelFailure, PromptTooLong, SetupError
from tacwright.core.models import LanguageModel, Sampling
from tacwright.core.problem import Problem
from tacwright.core.tasks import each
from tacwright.core.usage import Usage
from tacwright.selfplay.language import Language
from tacwright.selfplay.records import Conjecture, FilterStage, Seed

_IN_FLIGHT = 256
_DETAIL_CHARACTERS = 400


@dataclass(frozen=True, slots=True)
class Proposals:
    language: Language
    seeds: Sequence[Seed]
    problem_at: Callable[[int], Problem]
    """By a seed's place."""

    def posed(self, conjecture: Conjecture) -> Problem:
        seed = self.problem_at(self.seeds[conjecture.input].place)
        return self.language.posed(seed, conjecture.written)

    async def sample(
        self, model: LanguageModel, sampling: Sampling, random: Random, usage: Usage
    ) -> list[Conjecture]:
        """One request for each seed. A seed that is too long for the model gives nothing."""
        format, failures = self.language.format, list[ModelFailure]()

        async def ask(request: tuple[int, Seed, int]) -> list[Conjecture]:
            number, seed, lot = request
            prompt = format.prompt(self.problem_at(seed.place), seed.proof, seed.lemma_statement)
            try:
                completions = await model.generate(prompt, replace(sampling, seed=lot), usage)
            except PromptTooLong:
                return []
            except ModelFailure as error:
                failures.append(error)
                return []
            return [Conjecture(number, format.read(completion)) for completion in completions]

        requests = [(n, seed, random.getrandbits(30)) for n, seed in enumerate(self.seeds)]
        written = await each(requests, ask, _IN_FLIGHT)
        if 2 * len(failures) > len(requests):
            raise SetupError(f"most requests for conjectures failed, the first with: {failures[0]}")
        return [conjecture for some in written for conjecture in some]

    async def screen(
        self,
        sampled: Sequence[Conjecture],
        is_held_out: Callable[[Problem, str], bool],
        at_once: int,
    ) -> list[Conjecture]:
        """The same rows, each as far as it comes towards `FilterStage.NEW`.

        `is_held_out` is given a conjecture and the digest of its type.
        """
        rows, names, keys = list(sampled), set[str](), set[str]()
        groups = defaultdict[int, list[int]](list)
        for number, row in enumerate(rows):
            if row.written and (name := self.posed(row).id) not in names:
                names.add(name)
                rows[number] = replace(row, fate=FilterStage.DISTINCT, theorem=name)
                groups[self.seeds[row.input].place].append(number)

        async def examine(place: int) -> list[tuple[int, str, str, str]]:
            seed, posed = self.problem_at(place), [self.posed(rows[n]) for n in groups[place]]
            results, own = [], self.language.posed(seed, seed.statement).id
            examined = await self.language.examine(seed, posed)
            for number, problem, told in zip(groups[place], posed, examined, strict=True):
                known = "it restates its seed" if told.restates or problem.id == own else ""
                known = "it is held out" if is_held_out(problem, told.key) else known
                results.append((number, told.objection, known, told.key or problem.id))
            return results

        for results in await each(sorted(groups), examine, at_once):
            for number, objection, known, key in results:
                known = known or ("it restates another conjecture" if key in keys else "")
                elaborated = FilterStage.ELABORATED if known else FilterStage.NEW
                fate = FilterStage.DISTINCT if objection else elaborated
                if fate is FilterStage.NEW:
                    keys.add(key)
                detail = (objection or known)[:_DETAIL_CHARACTERS]
                rows[number] = replace(rows[number], fate=fate, detail=detail)
        return rows
