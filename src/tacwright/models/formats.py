"""Prompt formats: what a checkpoint is shown, how it is sampled, and what it should answer.

Inference and training both build their text here. The checkpoints' own strings are reproduced
exactly, each from the makers named beside it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

from tacwright.core.models import (
    UNCHOSEN,
    Completion,
    Message,
    Prompt,
    Rejection,
    Sampling,
    Written,
)
from tacwright.core.outline import Fault
from tacwright.core.problem import Problem
from tacwright.core.text import Scopes
from tacwright.models import isabelle
from tacwright.models.context import fenced, paragraphs
from tacwright.models.feedback import goedel_errors
from tacwright.models.replies import continued_proof, restated_proof, signature, tactic_in_chat

_SLOT = re.compile(r"\{(\w+)\}")
_ERROR_CHARACTERS = 12_000
"""Of Lean's errors, in a request for a repair."""


@dataclass(frozen=True, slots=True)
class Template:
    """Text with `{slots}`: raw, or with `chat` a user's turn."""

    text: str
    chat: bool = False
    system: str = ""

    def fill(self, context: str = "", /, **slots: str) -> Prompt:
        """`context` comes first."""
        text = paragraphs(context, _SLOT.sub(lambda slot: slots[slot[1]], self.text))
        if not self.chat:
            return text
        opening = (Message("system", self.system),) if self.system else ()
        return (*opening, Message("user", text))


def state_text(goals: Sequence[str]) -> str:
    """A state as LeanDojo prints it, which is what the checkpoints learnt from."""
    return "\n\n".join(goals) or "no goals"


@dataclass(frozen=True, slots=True)
class TacticFormat:
    name: str
    template: Template
    sampling: Sampling
    deleted: tuple[str, ...] = ()
    """From each reply."""
    discarded: str = ""
    """A pattern for the tactics that are never run."""

    def prompt(
        self, goals: Sequence[str], name: str = "", tactics: Sequence[str] = (), context: str = ""
    ) -> Prompt:
        slots = {"state": state_text(goals), "name": name, "tactics": "\n".join(tactics)}
        return self.template.fill(context, **slots)

    def target(self, tactic: str) -> str:
        """The reply to train on, without the end-of-sequence token."""
        return f"```lean4\n{tactic}\n```" if self.template.chat else tactic

    def read(self, completion: Completion) -> str:
        """The tactic; empty if there is none to run."""
        text = tactic_in_chat(completion.text) if self.template.chat else completion.text
        for mark in self.deleted:
            text = text.replace(mark, "")
        text = text.strip()
        return "" if self.discarded and re.search(self.discarded, text) else text


@dataclass(frozen=True, slots=True)
class ProofFormat:
    name: str
    template: Template
    sampling: Sampling
    ending: str = ""
    """What follows the statement's `:= by`."""
    docstring: bool = True
    """Whether the statement in prose comes before it."""
    repair: str = ""
    """The user's turn that reports an `{error}`."""

    def prompt(
        self, problem: Problem, rejections: Sequence[Rejection] = (), context: str = ""
    ) -> Prompt:
        """A `context` takes the place of the problem's header."""
        statement, header = problem.statement.strip(), "" if context else problem.header
        prose = problem.informal if self.docstring and not statement.startswith("/--") else ""
        code = header + (f"/-- {prose}-/\n" if prose else "") + statement + self.ending
        prompt = self.template.fill(context, code=code, informal=problem.informal)
        if isinstance(prompt, str):
            return prompt
        for number, rejection in enumerate(rejections):
            answer, report = self._correction(problem, rejection, number)
            prompt += (Message("assistant", answer), Message("user", report))
        return prompt

    def _correction(self, problem: Problem, rejection: Rejection, number: int) -> tuple[str, str]:
        """The model's turn, and the user's that tells what was wrong with it."""
        error = rejection.error[:_ERROR_CHARACTERS]
        told = error if rejection.faults else fenced(error, "")
        return self.target(problem, rejection.proof), self.repair.replace("{error}", told)

    def target(self, problem: Problem, proof: str) -> str:
        """The reply to train on, without the end-of-sequence token."""
        block = indent(proof, "  ") + "\n```"
        if self.template.chat:
            return f"```lean4\n{problem.statement.strip()}\n{block}"
        return block if self.ending.endswith("\n") else "\n" + block

    def read(self, problem: Problem, completion: Completion) -> str:
        """The proof's tactics, the outermost at column 0; empty if there are none."""
        if self.template.chat:
            return restated_proof(completion.text, problem, completion.truncated)
        return continued_proof(self.ending + completion.text, completion.truncated)


@dataclass(frozen=True, slots=True)
class GoedelFormat(ProofFormat):
    """Its chat keeps each reply whole, and shows each error in the code."""

    def _correction(self, problem: Problem, rejection: Rejection, number: int) -> tuple[str, str]:
        proof = rejection.proof
        faults = rejection.faults or (Fault(0, len(proof.encode()), rejection.error),)
        report = Template(self.repair).fill(
            round=str(number), error=goedel_errors(problem, proof, faults)
        )
        reply = proof.reply if isinstance(proof, Written) else self.target(problem, proof)
        return reply, str(report)


def namespace_after(header: str) -> str:
    """Going by layout alone, so it is only for a model to read."""
    scopes = Scopes(header)
    scopes.advance(len(header))
    return scopes.namespace


def one_line(statement: str) -> str:
    """Its binders and its type."""
    return " ".join(signature(statement).split())


@dataclass(frozen=True, slots=True)
class CompactFormat(ProofFormat):
    """For a model with a short context: of the header only the namespace, and no name."""

    def prompt(
        self, problem: Problem, rejections: Sequence[Rejection] = (), context: str = ""
    ) -> Prompt:
        namespace = namespace_after(problem.header)
        return self.template.fill(namespace=namespace, signature=one_line(problem.statement))

    def target(self, problem: Problem, proof: str) -> str:
        return "\n" + proof


@dataclass(frozen=True, slots=True)
class IsabelleFormat(ProofFormat):
    """A proof is Isar text, which starts on the line after its statement."""

    def target(self, problem: Problem, proof: str) -> str:
        opening = "```isabelle\n" if self.template.chat else ""
        return f"{opening}{proof}\n```"

    def read(self, problem: Problem, completion: Completion) -> str:
        if self.template.chat:
            return isabelle.restated_proof(completion.text, problem.name)
        return isabelle.continued_proof(completion.text)


@dataclass(frozen=True, slots=True)
class CriticFormat:
    name: str
    template: Template
    sampling: Sampling | None = None
    """Set if the model writes its score; otherwise a scalar head gives it."""
    last_token: int | None = None
    """The id, in the checkpoint's own vocabulary, that is put last for the head to read."""

    def prompt(self, goals: Sequence[str], context: str = "") -> Prompt:
        return self.template.fill(context, state=state_text(goals))


OPEN = "Complete the following Lean 4 code:\n\n```lean4\n"
_PLAN = (
    "Before producing the Lean 4 code to formally prove the given theorem, provide a detailed "
    "proof plan outlining the main proof steps and strategies.\nThe plan should highlight key "
    "ideas, intermediate lemmas, and proof structures that will guide the construction of the "
    "final formal proof."
)
_REPAIR = (
    "Lean rejects that proof:\n\n{error}\n\nFind the cause, then give the whole theorem "
    "again, with its statement unchanged and a corrected proof, in one ```lean4 block."
)
_EXPERT = "You are an expert in Lean 4 and its libraries."

_TACTIC_FORMATS = (
    TacticFormat(  # ByteDance Seed; sampling as in the launch script of BFS-Prover-V2.
        "bfs-prover",
        Template("{state}:::"),
        Sampling(count=4, temperature=1.3, max_tokens=2048),
        discarded=(
            r"(?s)sorry|admit|native_decide"
            r"|\A(?=.*(?:rcases|cases'|simpa))(?=.*\?_)"
            r"|\A(?=.*simpa)(?=.*(?:[ ,]_|_[ ,]))"
        ),
    ),
    TacticFormat(  # InternLM2.5-StepProver.
        "internlm-step",
        Template(
            "<|im_start|>user\n---\nNAME: {name}\n\n---\nPROOF_BEFORE: {tactics}\n\n"
            "---\nSTATE_BEFORE: {state}\n\n---\nTACTIC: <|im_end|>\n<|im_start|>assistant\n"
        ),
        Sampling(count=32, temperature=0.7, max_tokens=256, stop=("<|im_end|>",)),
    ),
    TacticFormat(  # LeanDojo. Its tokens are bytes.
        "reprover",
        Template("{state}"),
        Sampling(count=16, max_tokens=512, beam=True),
        deleted=("<a>", "</a>"),
    ),
    TacticFormat(
        "chat",
        Template(
            "These are the open goals of a Lean 4 proof:\n\n```\n{state}\n```\n\nGive the next "
            "tactic for the first goal, alone in a ```lean4 block. Do not use `sorry`.",
            chat=True,
            system=_EXPERT,
        ),
        Sampling(count=8, max_tokens=2048, unset=UNCHOSEN),
    ),
)
_PROOF_FORMATS = (
    ProofFormat(  # Dong and Ma.
        "stp",
        Template(OPEN + "{code}"),
        Sampling(max_tokens=1024, stop=("\n```",)),
        docstring=False,
    ),
    CompactFormat("compact", Template("{namespace}\n{signature} := by"), Sampling(max_tokens=128)),
    ProofFormat(  # DeepSeek-Prover-V1.5.
        "deepseek-v1.5",
        Template(OPEN + "{code}"),
        Sampling(top_p=0.95, max_tokens=2048, stop=("```",)),
        ending="\n",
    ),
    ProofFormat(  # DeepSeek-Prover-V2.
        "deepseek-v2",
        Template(OPEN + "{code}\n```\n\n" + _PLAN, chat=True),
        Sampling(top_p=0.95, max_tokens=8192),
        ending="\n  sorry",
        repair=_REPAIR,
    ),
    GoedelFormat(  # Goedel-Prover-V2.
        "goedel-v2",
        Template(OPEN + "{code}```\n\n" + _PLAN, chat=True),
        Sampling(top_p=0.95, max_tokens=32768),
        ending=" sorry",
        repair=(
            "The proof (Round {round}) is not correct. Following is the compilation error message, "
            "where we use <error></error> to signal the position of the error.\n\n{error}\n\n"
            "Before producing the Lean 4 code to formally prove the given theorem, provide a "
            "detailed analysis of the error message."
        ),
    ),
    ProofFormat(  # Project Numina and Moonshot AI.
        "kimina",
        Template(
            "Think about and solve the following problem step by step in Lean 4.\n"
            "# Problem:{informal}\n# Formal statement:\n```lean4\n{code}\n```\n",
            chat=True,
            system="You are an expert in mathematics and Lean 4.",
        ),
        Sampling(temperature=0.6, top_p=0.95, max_tokens=8096),
        repair=_REPAIR,
    ),
    ProofFormat(
        "chat",
        Template(
            "Prove the last theorem of this Lean 4 file:\n\n```lean4\n{code}\n```\n\nEnd your "
            "answer with that theorem and its complete tactic proof in one ```lean4 block. Keep "
            "its statement as it is, use only what the file imports, state any lemma as a `have` "
            "inside the proof, and do not use `sorry`.",
            chat=True,
            system=_EXPERT,
        ),
        Sampling(max_tokens=8192, unset=UNCHOSEN),
        ending="\n  sorry",
        repair=_REPAIR,
    ),
    IsabelleFormat(
        "isabelle",
        Template(isabelle.OPENING + "{code}"),
        Sampling(temperature=0.7, max_tokens=1024, stop=("```",)),
        ending="\n",
        docstring=False,
    ),
    IsabelleFormat(
        "isabelle-chat",
        Template(
            "Prove the last theorem of this Isabelle theory:\n\n```isabelle\n{code}\n```\n\nEnd "
            "your answer with that theorem and its complete proof in one ```isabelle block. State "
            "any lemma as a `have`. Do not use `sorry`, `smt`, `metis`, `meson`, `sos` or ML.",
            chat=True,
        ),
        Sampling(temperature=0.7, max_tokens=8192, unset=("top_p",)),
        docstring=False,
        repair=_REPAIR.replace("Lean", "Isabelle").replace("lean4", "isabelle"),
    ),
)
_CRITIC_FORMATS = (
    CriticFormat(  # InternLM2.5-StepProver: a chat of two turns, under its template.
        "internlm-critic",
        Template(
            "<|im_start|>user\nWhich state is closer to 'no goals'?<|im_end|>\n"
            "<|im_start|>assistant\n{state}<|im_end|>\n"
        ),
        last_token=92527,
    ),
    CriticFormat("plain", Template("{state}")),
    CriticFormat(
        "chat",
        Template(
            "These are the open goals of a Lean 4 proof:\n\n```\n{state}\n```\n\nHow near is the "
            "proof to its end? Answer with one whole number, from 0 (a goal is false or out of "
            "reach) to 100 (one obvious tactic finishes it).",
            chat=True,
            system=_EXPERT,
        ),
        Sampling(temperature=0.0, max_tokens=1024, logprobs=False, unset=("top_p",)),
    ),
)

TACTIC_FORMATS = {format.name: format for format in _TACTIC_FORMATS}
PROOF_FORMATS = {format.name: format for format in _PROOF_FORMATS}
CRITIC_FORMATS = {format.name: format for format in _CRITIC_FORMATS}
