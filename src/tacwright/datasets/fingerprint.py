"""Tells whether two problems are the same, up to names, spacing and comments."""

import hashlib
import re
from collections.abc import Iterator

from tacwright.core.problem import Problem
from tacwright.core.text import CLOSING, NAME, OPENING, mask
from tacwright.datasets.declarations import THEOREMS, declarations

_TOKEN = re.compile(rf"λ|{NAME}|[0-9]+|<->|->|<=|>=|=>|:=|::|//|\|\||\S")
_IS_NAME = re.compile(NAME).fullmatch
_SAME = {"<->": "↔", "->": "→", "<=": "≤", ">=": "≥", "λ": "fun", "↦": "=>", "forall": "∀"}
_BINDERS = ("∀", "∃", "fun", "let", "have", "∑", "∏", "∫", "⋃", "⋂", "⨆", "⨅")
_VARIANTS = ("!", "'", "ᶠ", "ᵉ")
"""As in `∃!` and `∑'`."""
_NOT_BOUND = ("in", *_BINDERS, *_VARIANTS)
_DEEPEST = 100
"""Brackets further in open no scope, since looking up a name takes time for each."""
_SETTING = (
    "module",
    "import",
    "open",
    "set_option",
    "namespace",
    "section",
    "end",
    "noncomputable",
)
_COMMAND = re.compile(r"^(?=[\w@#])(?!sorry|by\b|termination_by|decreasing_by)", re.MULTILINE)


def fingerprint(problem: Problem) -> str:
    """Equal for statements that differ only in their own name and those of bound variables.

    What the header defines counts too, as far as the statement depends on it.
    """
    if problem.hole and not problem.hole.is_whole:
        return _digest([problem.header, problem.hole.before])
    body = _signature(problem.statement, problem.name)
    return _digest([*_numbered(body), *_relied_on(problem.header, body)])


def statement_key(statement: str, name: str) -> str:
    """A fingerprint that leaves out the header, so it errs towards calling statements equal."""
    return _digest(list(_numbered(_signature(statement, name))))


def _signature(statement: str, name: str) -> list[str]:
    tokens = _tokens(statement)
    keywords = (*THEOREMS, "def", "abbrev", "instance")
    start = next((i + 1 for i, token in enumerate(tokens) if token in keywords), 0)
    return tokens[start + bool(name) :]


def _digest(parts: list[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _tokens(text: str) -> list[str]:
    written = (text[found.start() : found.end()] for found in _TOKEN.finditer(mask(text).code))
    return [_SAME.get(token, token) for token in written]


def _numbered(tokens: list[str]) -> Iterator[str]:
    """A signature's tokens, with each bound name replaced by the number of its binding."""
    scopes: list[dict[str, str]] = [{}]
    binding = [True]
    """For each open bracket, whether binders are expected directly inside it."""
    fresh: set[int] = set()
    waiting: list[dict[str, str]] = [{}]
    """Names of a bracketed binder, which are in scope only after its bracket closes."""
    count = 0
    for index, token in enumerate(tokens):
        if token in OPENING and len(scopes) < _DEEPEST:
            run = _names_from(tokens, index + 1)
            after = tokens[index + 1 + len(run) : index + 2 + len(run)]
            is_binder = binding[-1] and (after == [":"] or token != "[")
            is_set = token == "{" and after in ([":"], ["|"], ["//"], ["∈"]) and not binding[-1]
            fresh.update(run if is_binder else ())
            scopes.append({})
            waiting.append({})
            binding.append(is_set)
        elif token in CLOSING and len(scopes) > 1:
            scopes.pop()
            binding.pop()
            scopes[-1].update(waiting.pop())
        elif index in fresh or (binding[-1] and _IS_NAME(token) and token not in _NOT_BOUND):
            count += 1
            (waiting if index in fresh else scopes)[-1][token] = f"#{count}"
            token = f"#{count}"
        elif token in _BINDERS:
            binding[-1] = True
        elif not (token in _VARIANTS and tokens[index - 1] in _BINDERS):
            binding[-1] = False
            head, dot, rest = token.partition(".")
            token = next((s[head] for s in reversed(scopes) if head in s), head) + dot + rest
        yield token


def _names_from(tokens: list[str], start: int) -> range:
    stop = start
    while stop < len(tokens) and _IS_NAME(tokens[stop]):
        stop += 1
    return range(start, stop)


def _relied_on(header: str, statement: list[str]) -> Iterator[str]:
    """The header's variables and notation, and the definitions that `statement` leads to."""
    starts = [found.start() for found in _COMMAND.finditer(mask(header).code)]
    used = {part for token in statement for part in token.split(".")}
    for start, stop in reversed(list(zip(starts, [*starts[1:], len(header)], strict=False))):
        command = header[start:stop]
        tokens = _tokens(command)
        if declared := next(declarations(command), None):
            is_unused = declared.name.rpartition(".")[2] not in used
            if declared.keyword != "instance" and is_unused:
                continue
        elif tokens[0] in _SETTING:
            continue
        used.update(part for token in tokens for part in token.split("."))
        yield from tokens
