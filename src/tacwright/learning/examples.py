"""What models learn from, before a prompt format makes text of it. The fields are columns.

A state is its goals as `models.formats.state_text` joins them. `theorem` says where an example
comes from: a problem's id, or a declaration's name.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TacticExample:
    theorem: str
    state: str
    tactic: str
    before: tuple[str, ...] = ()
    """The tactics that led to `state`."""
    name: str = ""
    """The declaration's name as a search shows it to a policy, if that is not `theorem`."""
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class TextExample:
    """A raw prompt and its reply, such as a whole proof or a conjecture."""

    theorem: str
    prompt: str
    completion: str
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class Preference:
    """For DPO: at `state`, a proof's tactic and one that Lean refused."""

    theorem: str
    state: str
    chosen: str
    rejected: str
    before: tuple[str, ...] = ()
    name: str = ""


@dataclass(frozen=True, slots=True)
class Comparison:
    """For the critic: two states, of which `better` is nearer to a proof."""

    theorem: str
    better: str
    worse: str
    kind: str = "path"
    """Or "sibling"."""
