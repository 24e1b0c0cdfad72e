"""Finds the Lean in what a model wrote. Nothing here is trusted: the audit judges the result."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tacwright.core.joining import value_start
from tacwright.core.problem import Problem
from tacwright.core.script import outermost_tactics
from tacwright.core.text import opaque_spans

_FENCE = re.compile(
    r"```(?: ?((?i:lean 4)|[\w-]*) *\n|(?:lean4? )?(?=[^`\n]+```))(.*?)(?:```|\Z)", re.DOTALL
)
_MODIFIERS = r"(?:@\[[^\]\n]*\]\s*|(?:private|protected|public|noncomputable|nonrec) +){0,6}"
_DECLARATION = re.compile(
    _MODIFIERS + r"(theorem|lemma|example|def|abbrev|instance)(?![\w'.])[ \t]*"
    r"((?:«[^»\n]*»|[^\s:({\[⦃])*)"
)
_COMMAND = re.compile(
    r"(?:import|namespace|section|end|variable|universe|axiom|attribute|macro|macro_rules|syntax"
    r"|notation|structure|class|inductive)(?![\w'.])|#(?:check|eval|print|reduce|exit)"
    r"|(?:open|set_option)\b(?!.*\bin\b)"
)
_LITERAL = r"""(?<!\\)"(?:[^"\\\n]++|\\.)*+"|(?<![\w'])'[^\w\s]'"""
"""A string ends with its line, so that a stray quote in prose hides nothing."""
_BY = re.compile(r"\s*by(?![\w'])")
_EXPECTS_MORE = re.compile(r"(?:(?<![\w'])(?:by|calc|from|using|at)|:=|=>|[,\[(⟨]|<;>)\s*\Z")
_ARM = re.compile(r"^[ \t]*\|.*=>", re.MULTILINE)
_BOUND = re.compile(r"(?<![\w'.])(?:have|let|set|suffices) +([\w']+)")
_PROSE = re.compile(r"\n\n(?=[A-Z][a-z]* [a-z])")


@dataclass(frozen=True, slots=True)
class _ReplyDeclaration:
    kind: str
    name: str
    text: str
    """What follows the name, to the end of its proof."""


def tactic_in_chat(reply: str) -> str:
    answer = without_reasoning(reply)
    blocks = _blocks(answer)
    quoted = re.findall(r"(?<![\w`])`+([^`\n]+)`+(?!\w)", answer)
    code = blocks[-1] if blocks else quoted[-1] if quoted else answer
    if declarations := _declarations(code):
        return _proof(declarations[-1])
    return _bare(code)


def continued_proof(text: str, truncated: bool) -> str:
    """The tactics in `text`, which follows a statement's `:= by`."""
    code, fence, _ = text.replace("\r\n", "\n").partition("```")
    proof = _aligned(_before_commands(code))
    return _complete_part(proof, code) if truncated and not fence else proof


def restated_proof(
    reply: str,
    problem: Problem,
    truncated: bool,
    *,
    earlier_blocks: bool = True,
    unused_lemmas: bool = False,
) -> str:
    """The tactics of the last version of the theorem in a chat's reply.

    Lemmas before it become `have`s, with `earlier_blocks` also those outside its own block.
    With `unused_lemmas`, so do those of its own block that the proof does not name.
    Without the theorem, the last block is taken as tactics.
    """
    answer = without_reasoning(reply)
    blocks = _blocks(answer) or [_unfenced(answer, "<think>" in reply and "</think>" not in reply)]
    found, last = list(map(_declarations, blocks)), len(blocks) - 1
    names = {problem.name, *(own.name for own in _declarations(problem.statement))} - {""}
    stated = [number for number, declarations in enumerate(found) if declarations]
    named = [number for number in stated if any(d.name in names for d in found[number])]
    chosen = (named or stated or [last])[-1]
    declarations, tactics = found[chosen], "" if found[last] else _bare(blocks[last])
    is_sketch = "sorry" in _masked(blocks[chosen])
    is_lemma = earlier_blocks and not named and any(_uses(tactics, d.name) for d in declarations)
    if not found[last] and (not declarations or is_sketch or is_lemma):
        chosen, proof, lemmas = last, tactics, []
    else:
        matching = [i for i, d in enumerate(declarations) if d.name in names]
        place = matching[-1] if matching else len(declarations) - 1
        proof, lemmas = _proof(declarations[place]), declarations[:place]
    wanted = " ".join(d.name for d in lemmas if unused_lemmas and d.kind in ("theorem", "lemma"))
    if earlier_blocks:
        taken = names | set(_BOUND.findall(_masked(blocks[chosen])))
        lemmas = [d for some in found[:chosen] for d in some if _is_helper(d, taken)] + lemmas
    if proof:
        proof = "\n".join([*_lemmas(lemmas, f"{proof} {wanted}", problem.header), proof])
    block = blocks[chosen]
    return _complete_part(proof, block) if truncated and answer.endswith(block) else proof


def proofs_in(reply: str, problem: Problem) -> list[str]:
    """The tactics in a reply to an unknown prompt: each way to read them, the likeliest first.

    A chat model restates the theorem in a fenced block. A base model goes on from `:= by`, and then
    closes the fence that its prompt opened.
    """
    # An earlier block may hold a lemma, or only quote one of the library's.
    restated = [restated_proof(reply, problem, False, earlier_blocks=too) for too in (True, False)]
    answer = without_reasoning(reply)
    code, _, rest = answer.partition("```")
    opens_block = rest.partition("\n")[0].strip() or answer.count("```") % 2 == 0
    is_indented = code.lstrip("\n").startswith(" ")
    if rest and opens_block and not is_indented:
        return list(dict.fromkeys(restated))
    continued = (
        "" if _declarations(code.lstrip().partition("\n")[0]) else continued_proof(code, False)
    )
    is_restated = any(found.name == problem.name for found in _declarations(answer))
    is_continued = not is_restated and (is_indented or not opens_block)
    readings = [continued, *restated] if is_continued else [*restated, continued]
    return [proof for proof in dict.fromkeys(readings) if proof] or [""]


def signature(statement: str) -> str:
    """What stands between a declaration's name and its value."""
    declarations = _declarations(statement)
    text = declarations[0].text if declarations else statement
    return (parts[0] if (parts := _split(text)) else text).strip()


def without_reasoning(reply: str) -> str:
    """A template may open the reasoning itself, and a reply may end before closing it."""
    _, closed, answer = reply.replace("\r\n", "\n").rpartition("</think>")
    return answer if closed else answer.replace("<think>", "")


def _blocks(text: str) -> list[str]:
    """Those marked as Lean if there are any, else those not marked as anything else."""
    found = [(language.lower(), code) for language, code in _FENCE.findall(text) if code.strip()]
    lean = [code for language, code in found if language.startswith("lean")]
    return lean or [code for language, code in found if language in ("", "tactics")]


def _unfenced(answer: str, is_reasoning: bool) -> str:
    """The paragraphs from the first declaration to the next sentence; without one, all."""
    if is_reasoning:
        return ""
    paragraphs = _PROSE.split(answer)
    return "\n\n".join(part for part in paragraphs if _declarations(part)) or answer


def _masked(code: str) -> str:
    """`code` with its comments blanked and its strings emptied, each character in its place."""
    pieces, done = [], 0
    for start, stop, is_comment in opaque_spans(code, _LITERAL):
        pieces += [code[done:start], re.sub(".", " " if is_comment else '"', code[start:stop])]
        done = stop
    return "".join(pieces) + code[done:]


def _line_starts(masked: str) -> Iterator[tuple[int, int]]:
    """For each line of code: where it starts, and where its first token does."""
    for line in re.finditer(r"^[ \t]*(?=\S)", masked, re.MULTILINE):
        yield line.start(), line.end()


def _declarations(code: str) -> list[_ReplyDeclaration]:
    masked = _masked(code)
    heads = {
        head.end(): (start, head)
        for start, token in reversed(list(_line_starts(masked)))
        if (head := _DECLARATION.match(masked, token))
    }
    ordered = sorted(heads.values(), key=lambda pair: pair[0])
    ends = [start for start, _ in ordered[1:]] + [len(code)]
    return [
        _ReplyDeclaration(head[1], head[2], code[head.end() : end])
        for (_, head), end in zip(ordered, ends, strict=False)
    ]


def _split(text: str) -> tuple[str, str] | None:
    """A declaration's signature, and what follows its `:=` if it has one."""
    masked = _masked(text)
    value = value_start(masked, 0, len(masked))
    return (text[:value], text[value + 2 :]) if masked.startswith(":=", value) else None


def _arms_start(text: str) -> int | None:
    """Where the match arms begin that are a declaration's value, if that is what it has."""
    masked = _masked(text)
    value = value_start(masked, 0, len(masked))
    arm = _ARM.search(masked, 0, value if masked.startswith(":=", value) else len(masked))
    if arm is None:
        return None
    is_value = masked.index("|", arm.start()) == value
    is_own = is_value or not re.search(r"\b(with|fun)\b", masked[: arm.start()])
    return arm.start() if is_own else None


def _proof(declaration: _ReplyDeclaration) -> str:
    if (start := _arms_start(declaration.text)) is not None:
        arms = _aligned("\n" + _before_commands(declaration.text[start:]))
        return "\n  ".join(["exact fun", *arms.split("\n")])
    if (parts := _split(declaration.text)) is None:
        return ""
    value = _before_commands(parts[1])
    if by := _BY.match(_masked(value)):
        return _aligned(value[by.end() :])
    lines = _aligned(value).split("\n")
    if len(lines) == 1:
        return f"exact {lines[0]}" if lines[0] else ""
    return "\n  ".join(["exact", *lines])


def _lemmas(earlier: list[_ReplyDeclaration], proof: str, header: str) -> list[str]:
    """As tactics, those of `earlier` that `proof` needs and the problem does not have."""
    known = {declaration.name for declaration in _declarations(header)} if earlier else set()
    kept: list[str] = []
    for declaration in reversed(earlier):
        name, text = declaration.name, declaration.text
        if name in known or not _uses("\n".join([*kept, proof]), name):
            continue
        known.add(name)
        if body := _proof(declaration):
            arms = _arms_start(text)
            word = "have" if declaration.kind in ("theorem", "lemma") else "let"
            if arms is not None and _uses(_masked(body), name):
                word = "let rec"
            stated = (_split(text) or (text, ""))[0] if arms is None else text[:arms]
            # A comment at its end would swallow the `:=`.
            stated = stated[: len(_masked(stated).rstrip())].strip()
            signature = "\n    ".join(line.strip() for line in stated.split("\n"))
            kept.insert(0, "\n  ".join([f"{word} {name} {signature} := by", *body.split("\n")]))
    return kept


def _uses(code: str, name: str) -> bool:
    return bool(name and re.search(rf"(?<![\w'.]){re.escape(name)}(?![\w'])", code))


def _is_helper(declaration: _ReplyDeclaration, taken: set[str]) -> bool:
    """Whether one of an earlier block can be a lemma, and is no draft or quotation."""
    is_draft = re.search(r"\bsorry\b|:=\s*(?:by\s+)?(?:\.\.\.|…)", _masked(declaration.text))
    return not (is_draft or "." in declaration.name or declaration.name in taken)


def _bare(code: str) -> str:
    """Tactics that come with no statement, though perhaps after imports or a `by`."""
    masked = _masked(code)
    start = next((s for s, token in _line_starts(masked) if not _COMMAND.match(masked, token)), -1)
    if start < 0:
        return ""
    if by := re.compile(r"\s*(?::=\s*)?by(?![\w'])").match(masked, start):
        return _aligned(_before_commands(code[by.end() :]))
    return _aligned("\n" + _before_commands(code[start:]))


def _before_commands(code: str) -> str:
    """Up to the next command, and to the end of the last token before it."""
    masked, end = _masked(code), len(code)
    for start, token in _line_starts(masked):
        if start and (_COMMAND.match(masked, token) or _DECLARATION.match(masked, token)):
            end = start
            break
    return code[: len(masked[:end].rstrip())]


def _aligned(text: str) -> str:
    """Moves what follows a `by`, on its line and below, so that it starts at column 0."""
    text = text.expandtabs(2)
    (first, *rest), (first_code, *rest_code) = text.split("\n"), _masked(text).split("\n")
    columns = [len(line) - len(line.lstrip()) for line in rest_code if line.strip()]
    margin = min(columns, default=0)
    if first_code.strip() and _EXPECTS_MORE.search(first_code) and columns[:1] == [margin]:
        margin = max(0, margin - 2)  # The lines below go on with the first tactic.
    lines = [line[min(margin, len(line) - len(line.lstrip())) :].rstrip() for line in rest]
    if first_code.strip():
        lines.insert(0, first.strip())
    return "\n".join(lines).strip("\n") if columns or first_code.strip() else ""


def _complete_part(proof: str, code: str) -> str:
    """`proof` without its last tactic, if that is where its `code` was cut short."""
    last_line = code.rpartition("\n")[2].strip()
    if last_line and proof.endswith(last_line):
        return "\n".join(outermost_tactics(proof)[:-1])
    return proof
