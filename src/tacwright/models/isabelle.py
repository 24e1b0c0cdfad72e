"""Isabelle in prompts and replies. Nothing here is trusted: the checker judges the result.

STP's authors published no prompts for Isabelle, so these follow their Lean ones.
"""

import re
import textwrap

from tacwright.core.models import Completion, Sampling
from tacwright.isabelle.syntax import name_of, theorems, tokens
from tacwright.models.replies import without_reasoning

OPENING = "Complete the following Isabelle code:\n\n```isabelle\n"
TRIVIAL_LEMMA = 'lemma true: "True"'
CONJECTURE_SAMPLING = Sampling(temperature=0.7, max_tokens=1024, stop=("</hard theorem>",))

_BLOCK = re.compile(r"```[\w/-]*[ \t]*\n(.*?)(?:```|\Z)", re.DOTALL)


def continued_proof(text: str) -> str:
    """What follows a statement, up to the fence, the theory's end or the next theorem."""
    code = text.replace("\r\n", "\n").partition("```")[0]
    stops = (t.start() for t in tokens(code) if t[0] in ("end", "lemma", "theorem"))
    return textwrap.dedent(code[: next(stops, len(code))]).strip()


def restated_proof(reply: str, name: str) -> str:
    """From a chat's last block: the proof of the theorem `name`, or else of the last one."""
    answer = without_reasoning(reply)
    code = (_BLOCK.findall(answer) or [answer])[-1]
    stated = list(theorems(code))
    if not stated:
        return continued_proof(code)
    one = ([each for each in stated if name_of(each.statement) == name] or stated)[-1]
    margin = re.sub(r"\S", " ", code[: one.middle].rpartition("\n")[2])
    return continued_proof(margin + code[one.middle :])


def conjecture_prompt(header: str, lemma: str, statement: str, proof: str) -> str:
    easy = f"{statement.strip()}\n{proof.strip()}"
    return f"{OPENING}{header}<lemma>\n{lemma.strip()}\n<easy theorem>\n{easy}\n<hard theorem>"


def conjecture_target(statement: str) -> str:
    return f"\n{statement.strip()}\n</hard theorem>"


def read_conjecture(completion: Completion) -> str:
    """The first statement, without any proof; empty if there is none, or it was cut short."""
    text, closed, _ = completion.text.partition("</hard theorem>")
    first = next(theorems(text.partition("```")[0]), None)
    if first is None or (completion.truncated and not (closed or first.proof)):
        return ""
    return first.statement
