"""Picks numerals and small terms out of printed goals. Lean checks whatever is made of them."""

import re

_ATOM = re.compile(r"[\w'.↑]+")
_NUMERAL = re.compile(r"(?<![\w'.])\d{1,9}(?![\w.])")
_LONGEST = 70


def numerals(text: str) -> list[int]:
    return list(dict.fromkeys(map(int, _NUMERAL.findall(text))))


def moduli(text: str) -> list[int]:
    found = re.findall(r"(?:% |MOD )(\d{1,9})\b|(?<![\w^*+] )\b(\d{1,9}) ∣", text)
    return list(dict.fromkeys(int(one or other) for one, other in found))


def operands(text: str, operator: str) -> list[str]:
    """The name or bracketed term after each `operator`, such as `√` or `/ `."""
    found = []
    for match in re.finditer(re.escape(operator), text):
        start = match.end()
        atom = _ATOM.match(text, start)
        stop = atom.end() if atom else _closing(text, start)
        if start < stop <= start + _LONGEST:
            found.append(text[start:stop])
    return list(dict.fromkeys(found))


def absolutes(text: str) -> list[str]:
    """What stands between the bars of the innermost absolute values."""
    return list(dict.fromkeys(re.findall(rf"\|(?![\s>|])([^|]{{1,{_LONGEST}}})(?<!\s)\|", text)))


def _closing(text: str, start: int) -> int:
    """The place after the bracket that closes the one at `start`; `start` if there is none."""
    depth = 0
    for position in range(start, len(text)):
        depth += (text[position] == "(") - (text[position] == ")")
        if depth <= 0:
            return position + 1 if position > start else start
    return start
