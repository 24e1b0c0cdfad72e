"""Prompt formats for a model that proposes a harder variant of a theorem.

STP's strings are reproduced exactly, from Dong and Ma's release.
"""

import re
from textwrap import indent
from typing import Protocol

from tacwright.core.models import Completion, Sampling
from tacwright.core.problem import Problem
from tacwright.models.formats import OPEN, namespace_after, one_line
from tacwright.models.replies import signature

TRIVIAL_LEMMA = "theorem true: True"
STP_HEADER = (
    "import Mathlib\nimport Aesop\nset_option maxHeartbeats 0\n"
    "open BigOperators Real Nat Topology Rat\n\n"
)
_STP_END = "</hard theorem>"
_NAME = re.compile(r"\s*(?:theorem|lemma)\s+((?:«[^»\n]*»|[^\s:({\[⦃])+)")
_PROOF_CHARACTERS = 240
"""Of the seed's proof, in the compact format."""


class ConjectureFormat(Protocol):
    """A lemma is a statement with no `:=`, and a conjecture one that ends in `:= by`."""

    @property
    def sampling(self) -> Sampling: ...

    def prompt(self, seed: Problem, proof: str, lemma: str) -> str: ...

    def example(self, seed: Problem, proof: str, lemma: str, conjecture: str) -> tuple[str, str]:
        """The prompt and the reply to train on."""

    def read(self, completion: Completion) -> str:
        """The conjecture, which is untrusted text; empty if there is none."""


class StpConjectures:
    sampling = Sampling(max_tokens=1024, stop=(_STP_END,), logprobs=False)

    def prompt(self, seed: Problem, proof: str, lemma: str) -> str:
        return f"{OPEN}{self._input(seed, proof, lemma)}\n theorem"

    def example(self, seed: Problem, proof: str, lemma: str, conjecture: str) -> tuple[str, str]:
        return OPEN + STP_HEADER + self._input(seed, proof, lemma), f"\n{conjecture}\n{_STP_END}"

    def read(self, completion: Completion) -> str:
        text = "theorem " + completion.text.partition(_STP_END)[0].strip()
        name = _NAME.match(text)
        if not name or (completion.truncated and ":=" not in text):
            return ""
        return _stated(name[1], signature(text))

    def _input(self, seed: Problem, proof: str, lemma: str) -> str:
        easy = f"{seed.statement.strip()}\n{indent(proof, '  ')}"
        return f"<lemma>\n{lemma}\n<easy theorem>\n{easy}\n<hard theorem>"


class CompactConjectures:
    """For a model with a short context: statements on one line, and no name but the lemma's."""

    sampling = Sampling(max_tokens=128, stop=("\n",), logprobs=False)

    def prompt(self, seed: Problem, proof: str, lemma: str) -> str:
        easy = f"{namespace_after(seed.header)}\n{one_line(seed.statement)} := by"
        shown = " ".join(lemma.split()[1:])
        return f"<lemma>\n{shown}\n<easy>\n{easy}\n{proof[:_PROOF_CHARACTERS]}\n<hard>\n"

    def example(self, seed: Problem, proof: str, lemma: str, conjecture: str) -> tuple[str, str]:
        return self.prompt(seed, proof, lemma), one_line(conjecture)

    def read(self, completion: Completion) -> str:
        written = signature(f"theorem variant {completion.text}")
        return "" if completion.truncated else _stated("variant", written)


def conjecture_format(prover: str) -> ConjectureFormat:
    """The one that goes with the format in which the same model proves."""
    return StpConjectures() if prover in ("stp", "deepseek-v1.5") else CompactConjectures()


def _stated(name: str, written: str) -> str:
    return f"theorem {name} {written} := by" if written else ""
