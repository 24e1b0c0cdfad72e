"""Plans that come from a file: a person's, or BFS-Prover-V2's JSON."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.datasets.files import read_text
from tacwright.planning.parse import read_steps
from tacwright.planning.steps import Claim, PlanStep

_ANY = ""
_HEADING = re.compile(
    r"^(?:@\[[^\]\n]*\]\s*)?(?:(?:private|protected|public) +)*(?:theorem|lemma) +([^\s:({\[]+)",
    re.MULTILINE,
)
_LAYOUT = '{"NAME": {"plan": ["have h : …"]}}'


class GivenPlans:
    def __init__(self, plans: dict[str, list[PlanStep]]) -> None:
        self._plans = plans
        self._used: set[str] = set()

    @classmethod
    def read(cls, path: Path) -> "GivenPlans":
        text = re.sub("\r\n?", "\n", read_text(path).removeprefix("\ufeff"))
        is_json = path.suffix.lower() == ".json" or text.lstrip().startswith(("{", "["))
        plans = _from_json(path, text) if is_json else _from_text(path, text)
        if not any(plans.values()):
            raise InputError(f"{path}: it holds no plan; write lines such as `have h : a ≤ b`")
        return cls(plans)

    @classmethod
    def single(cls, steps: list[PlanStep]) -> "GivenPlans":
        """One plan, for whichever problem asks."""
        return cls({_ANY: steps})

    def find(self, names: Iterable[str]) -> list[PlanStep]:
        """The plan for a problem that goes by `names`. Its namespace may be left out."""
        parts = [name.split(".") for name in names if name]
        endings = [".".join(part[start:]) for part in parts for start in range(len(part))]
        name = next((name for name in endings if name in self._plans), _ANY)
        self._used.add(name)
        return self._plans.get(name, [])

    @property
    def unused(self) -> list[str]:
        return [name for name in self._plans if name and name not in self._used]


def _from_text(path: Path, text: str) -> dict[str, list[PlanStep]]:
    headings = list(_HEADING.finditer(text))
    if not headings:
        return {_ANY: read_steps(text, code=True)}
    if any(isinstance(s, Claim) for s in read_steps(text[: headings[0].start()], code=True)):
        raise InputError(f"{path}: steps stand before its first `theorem NAME` line")
    plans: dict[str, list[PlanStep]] = {}
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    for heading, end in zip(headings, ends, strict=True):
        if heading[1] in plans:
            line = text.count("\n", 0, heading.start()) + 1
            raise InputError(f"{path}:{line}: a second plan for {heading[1]}")
        plans[heading[1]] = read_steps(text[heading.end() : end].replace("```", ""), code=True)
    return plans


def _from_json(path: Path, text: str) -> dict[str, list[PlanStep]]:
    """`progress` is not read: it counts steps whose proofs the file does not have."""
    try:
        table = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: it is nested too deeply, or has too long a number") from None
    if isinstance(table, list) or (isinstance(table, dict) and _is_lines(table.get("plan"))):
        table = {_ANY: table}
    if not isinstance(table, dict):
        raise InputError(f"{path}: not of the form {_LAYOUT}")
    plans = {}
    for name, entry in table.items():
        lines = entry.get("plan") if isinstance(entry, dict) else entry
        place = f"{path}: {name}" if name else path
        if not _is_lines(lines):
            raise InputError(f"{place}: the plan is not a list of strings, as in {_LAYOUT}")
        steps = [read_steps(line, code=True) for line in lines or []]
        if [] in steps:
            raise InputError(f"{place}: step {steps.index([]) + 1} is not `have NAME : STATEMENT`")
        plans[name] = [step for some in steps for step in some]
    return plans


def _is_lines(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(line, str) for line in value)
