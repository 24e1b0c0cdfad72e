"""Turns proofs and conjectures into the texts that the one model learns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tacwright.extraction.records import ExtractedTheorem
from tacwright.learning.examples import TextExample
from tacwright.models.formats import PROOF_FORMATS
from tacwright.selfplay.initial import triples
from tacwright.selfplay.play import SelfPlayContext
from tacwright.selfplay.records import TRIVIAL, Conjecture, FilterStage, Seed, Solution


@dataclass(frozen=True, slots=True)
class FinetuneStages:
    play: SelfPlayContext

    def written_proofs(self) -> Iterator[TextExample]:
        play, initial = self.play, self.play.loop.initial
        if steps := play.steps:
            for step in initial.examples():
                prompt = steps.prompt([step.state], step.theorem, step.before)
                yield TextExample(step.theorem, str(prompt), steps.target(step.tactic))
            return
        format = PROOF_FORMATS[play.recipe.format]
        for theorem in initial.theorems():
            if theorem.replays:
                problem = play.language.problem_of(theorem)
                prompt, target = format.prompt(problem), format.target(problem, theorem.proof)
                yield TextExample(theorem.name, str(prompt), target)

    def written_conjectures(self) -> Iterator[TextExample]:
        """A lemma may be a pool statement, since only its statement is shown."""
        play, language, start = self.play, self.play.language, self.play.recipe.start

        def is_usable(name: str, user: ExtractedTheorem) -> bool:
            lemma = play.library.get(name)
            if lemma is None or (start.lemmas == "file" and lemma.file != user.file):
                return False
            return play.is_fit_lemma(name)

        theorems, random = play.loop.initial.theorems(), play.loop.journal.random(0, "triples")
        for triple in triples(theorems, is_usable, start.triples, start.trivial, random):
            lemma = language.trivial_lemma
            if play.recipe.conjecture and play.recipe.conjecture.guide:
                # The other way round: from a statement without its proof to an earlier one.
                later, earlier = language.problem_of(triple.target), triple.seed
                texts = language.format.example(later, "", lemma, language.as_conjecture(earlier))
                yield TextExample(earlier.name, *texts)
                continue
            if triple.lemma != TRIVIAL:
                lemma = language.as_lemma(play.library[triple.lemma])
            seed, target = language.problem_of(triple.seed), language.as_conjecture(triple.target)
            texts = language.format.example(seed, triple.seed.proof, lemma, target)
            yield TextExample(triple.target.name, *texts)

    def proofs(self, weighted: Iterable[tuple[Solution, float]]) -> Iterator[TextExample]:
        play = self.play
        for proof, weight in weighted:
            if play.steps:
                steps = zip(proof.prompts, proof.tactics, strict=True)
                yield from (TextExample(proof.theorem, *step, weight) for step in steps)
                continue
            format, problem = PROOF_FORMATS[play.recipe.format], play.proved_by(proof)
            prompt = format.prompt(play.language.for_training(problem))
            target = format.target(problem, proof.proof)
            yield TextExample(proof.theorem, str(prompt), target, weight)

    def conjectures(self, round: int) -> Iterator[TextExample]:
        play, language = self.play, self.play.language
        seeds = list(play.rows(round, "seeds", Seed))
        for row in play.rows(round, "choice", Conjecture):
            if row.reached(FilterStage.SELECTED):
                seed = seeds[row.input]
                problem = language.for_training(play.problem(seed.place))
                lemma = language.trivial_lemma if row.relabelled else seed.lemma_statement
                texts = language.format.example(problem, seed.proof, lemma, row.written)
                yield TextExample(row.theorem, *texts, row.weight)
