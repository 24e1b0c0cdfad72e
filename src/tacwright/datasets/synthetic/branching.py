"""Properties of words, under rules that take off the last letter and leave one goal or two.

Properties come in pairs, which divide the last letters between them. The rules for one property
and letter differ in which of a pair they lead to, so all of them apply, and the letter before
decides which one can be carried on. A problem's depth is the length of its word.

The rules' arrow is a definition. `apply` sees through it and `grind` does not, so `grind` cannot
close a problem at once when it is given the rules.
"""

from dataclasses import dataclass
from itertools import product
from random import Random

from tacwright.datasets.synthetic.domain import Derivation, term

_FAMILIES = (("abcdefmnpqrs", ("PQ", "RS")), ("ghijkltuvwyz", ("UV", "XY")))
"""Each has the letters that it may use, and its pairs of properties."""
_CASES_TO_A_FORK = 6
"""Of so many cases of a property and a letter, one leaves two goals."""


@dataclass(frozen=True, slots=True)
class _Rule:
    holds: str
    letter: str
    needs: tuple[str, ...]


class Branching:
    binders = ""

    def __init__(self, seed: int, size: int) -> None:
        """Each family has `size` letters."""
        random, rules = Random(f"branching:{seed}"), list[_Rule]()
        self._families = [(letters[:size], pairs) for letters, pairs in _FAMILIES]
        self._takes: dict[str, list[str]] = {}
        """The last letters with which each property can be proved."""
        for letters, pairs in self._families:
            for pair in pairs:
                order = random.sample(letters, len(letters))
                self._takes |= {pair[0]: order[::2], pair[1]: order[1::2]}
            cases = [(holds, letter) for holds in "".join(pairs) for letter in self._takes[holds]]
            forks = random.sample(cases, len(cases) // _CASES_TO_A_FORK)
            for case in cases:
                options = random.sample(pairs, 2 if case in forks else 1)
                rules += [_Rule(*case, needs) for needs in product(*options)]
        # A name says nothing of what its rule does.
        random.shuffle(rules)
        self._rules = {f"r{number}": rule for number, rule in enumerate(rules, 1)}

    @property
    def header(self) -> str:
        letters = "".join(letters for letters, _ in self._families)
        properties = sorted(self._takes)
        laws = {
            name: " → ".join([*(f"{need} x" for need in r.needs), f"{r.holds} ({r.letter} x)"])
            for name, r in self._rules.items()
        }
        example = ["Unit", "()", *["id"] * len(letters), *["fun _ => True"] * len(properties)]
        example += ["by simp"] * (len(laws) + len(properties))
        lines = [
            *("structure Laws where", "  Word : Type", "  o : Word"),
            f"  ({' '.join(letters)} : Word → Word)",
            f"  ({' '.join(properties)} : Word → Prop)",
            *(f"  {holds}0 : {holds} o" for holds in properties),
            *(f"  {name} : ∀ {{x}}, {law}" for name, law in laws.items()),
            f"opaque laws : Laws := ⟨{', '.join(example)}⟩",
            *("def Word := laws.Word", "def o : Word := laws.o"),
            *(f"def Word.{letter} (x : Word) : Word := laws.{letter} x" for letter in letters),
            *(f"def Word.{holds} (x : Word) : Prop := laws.{holds} x" for holds in properties),
            *("def Implies (p q : Prop) : Prop := p → q", 'infixr:25 " ⟹ " => Implies'),
            *(f"theorem {holds}0 : o.{holds} := laws.{holds}0" for holds in properties),
        ]
        for name, rule in self._rules.items():
            parts = [*(term("x", need) for need in rule.needs), term("x", rule.letter + rule.holds)]
            lines.append(f"theorem {name} {{x : Word}} : {' ⟹ '.join(parts)} := laws.{name}")
        return "\n".join(lines) + "\n\n"

    def draw(self, depth: int, family: int, random: Random) -> Derivation | None:
        letters, pairs = self._families[family - 1]
        word, holds = "".join(random.choices(letters, k=depth)), random.choice("".join(pairs))
        return self._derive(holds, word) if self._can_prove(holds, word) else None

    def _can_prove(self, holds: str, word: str) -> bool:
        return not word or word[-1] in self._takes[holds]

    def _derive(self, holds: str, word: str) -> Derivation:
        goal, rest = term("o", word + holds), word[:-1]
        if not word:
            return Derivation(goal, f"exact {holds}0")
        name, rule = next(
            (name, rule)
            for name, rule in self._rules.items()
            if (rule.holds, rule.letter) == (holds, word[-1])
            and all(self._can_prove(need, rest) for need in rule.needs)
        )
        return Derivation(goal, f"apply {name}", tuple(self._derive(n, rest) for n in rule.needs))
