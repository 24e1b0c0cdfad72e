"""Equations between words, under a dozen rules that each turn two letters into one.

The result depends on the order of the rewrites, so a prover must choose. A rewrite changes a length
by one, so a problem's depth is also the length of its shortest proof by rewriting.

Each rule has a side condition with a default value. `rw` fills that in, and `simp` and `grind` do
not, so those cannot close a problem at once when they are given the rules.
"""

from itertools import product
from random import Random

from tacwright.datasets.synthetic.domain import Derivation, term

_LETTERS = "abcd"
_RULES = 12
_RIGHT_SIDE = 3
"""Letters."""


class Rewriting:
    binders = "(x : Word) "

    def __init__(self, seed: int) -> None:
        random = Random(f"rewriting:{seed}")
        pairs = random.sample([*map("".join, product(_LETTERS, repeat=2))], _RULES)
        results = random.sample(_LETTERS * (_RULES // len(_LETTERS)), _RULES)
        self._rules = dict(zip(sorted(pairs), results, strict=True))

    @property
    def header(self) -> str:
        laws = [
            f"  {pair} : Key → ∀ x, {pair[1]} ({pair[0]} x) = {result} x"
            for pair, result in self._rules.items()
        ]
        example = ", ".join(["Unit", "True", "trivial", *["id"] * len(_LETTERS)])
        example += ", fun _ _ => rfl" * _RULES
        lines = [
            *("structure Laws where", "  Word : Type", "  Key : Prop", "  key : Key"),
            f"  ({' '.join(_LETTERS)} : Word → Word)",
            *laws,
            f"opaque laws : Laws := ⟨{example}⟩",
            "def Word := laws.Word",
            *(f"def Word.{letter} (x : Word) : Word := laws.{letter} x" for letter in _LETTERS),
            *(
                f"theorem {pair} (k := laws.key) (x : Word) : {_equation(pair, result)} :=\n"
                f"  laws.{pair} k x"
                for pair, result in self._rules.items()
            ),
        ]
        return "\n".join(lines) + "\n\n"

    def draw(self, depth: int, family: int, random: Random) -> Derivation | None:
        words, used = ["".join(random.choices(_LETTERS, k=depth + _RIGHT_SIDE))], list[str]()
        for _ in range(depth):
            if not (fitting := [pair for pair in self._rules if pair in words[-1]]):
                return None
            used.append(pair := random.choice(fitting))
            # `rw` takes the outermost match, which is the last in the word.
            before, _, after = words[-1].rpartition(pair)
            words.append(before + self._rules[pair] + after)
        target, proof = words.pop(), tuple[Derivation, ...]()
        if self._simplified(words[0]) == self._simplified(target):
            return None
        for word, pair in zip(reversed(words), reversed(used), strict=True):
            if target.startswith(word[: word.rindex(pair) + 2]):
                return None  # The rewrite would change the right side too.
            derivation = Derivation(_equation(word, target), f"rw [{pair}]", proof)
            proof = (derivation,)
        return derivation

    def _simplified(self, word: str) -> str:
        """As `simp only` leaves it, given all the rules: it rewrites from the inside out."""
        done = ""
        for letter in word:
            done += letter
            while done[-2:] in self._rules:
                done = done[:-2] + self._rules[done[-2:]]
        return done


def _equation(left: str, right: str) -> str:
    return f"{term('x', left)} = {term('x', right)}"
