"""The theories that are sent. Each reports on itself, after a mark that no proof can know."""

import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from tacwright.isabelle.syntax import head_of, opener, renamed, tokens, with_head

_ORACLES = r"""ML \<open>
  val _ = writeln (space_implode " "
    ("MARK oracles" :: map (fst o fst) (Thm_Deps.all_oracles @{thms NAME})))
\<close>"""
_LEMMAS = r"""ML \<open>
  val _ = Thm_Deps.thm_deps @{theory} @{thms NAME} |> List.app (fn (_, name) =>
    (case try (Global_Theory.get_thm_name @{theory}) (name, Position.none) of
      SOME thm =>
        writeln ("MARK lemma " ^ fst name ^ " " ^
          Syntax.string_of_term @{context} (Thm.prop_of thm))
    | NONE => ()))
\<close>"""
_COMMANDS = r"""ML \<open>
  val _ = writeln (space_implode " "
    ("MARK commands" :: Keyword.dest_commands (Thy_Header.get_keywords @{theory})))
\<close>"""
_REACHED = r"""ML \<open>val _ = writeln "MARK reached"\<close>"""


def imports_of(header: str, source: Path | None) -> str:
    """On one line. A theory that lies beside `source` gets its path, as ours lies elsewhere."""
    header = with_head(header)
    head = head_of(header)
    assert head is not None
    names = []
    for found in re.finditer(r'"_*"|[^\s"]+', head[2]):
        if found[0] in ("keywords", "abbrevs"):
            break
        name = header[head.start(2) + found.start() : head.start(2) + found.end()].strip('"')
        if source and (source.parent / f"{name}.thy").is_file():
            name = str((source.parent / name).resolve())
        names.append(f'"{name}"')
    return " ".join(names)


@dataclass
class Theory:
    """Made once the untrusted text is fixed. Its lines are those of header, statement and proof."""

    imports: str
    header: str = ""
    name: str = field(default_factory=lambda: f"Tacwright_{secrets.token_hex(8)}")
    mark: str = field(default_factory=lambda: secrets.token_hex(16))
    text: str = ""
    stated: int = 0
    """The statement's last line."""
    written: int = 0
    """The last line that is not ours."""

    def __post_init__(self) -> None:
        header = with_head(self.header)
        head = head_of(header)
        assert head is not None
        breaks = "\n" * header.count("\n", 0, head.end())
        self.text = f"theory {self.name} imports {self.imports} begin{breaks}{header[head.end() :]}"
        words = [token[0] for token in tokens(self.text)]
        self._blocks = words.count("begin") - words.count("end")

    @property
    def fact(self) -> str:
        return f"goal_{self.name}"

    @property
    def seed(self) -> str:
        return f"seed_{self.name}"

    def probing(self) -> "Theory":
        """Lists the commands, and shows that the audit notices a `sorry`."""
        self.text += "declare [[quick_and_dirty]]\n"
        self._state('lemma "PROP P"', "sorry")
        return self._close(_ORACLES, _COMMANDS)

    def stating(self, statement: str) -> "Theory":
        self._state(statement, "oops")
        return self._close(_REACHED)

    def proving(self, statement: str, proof: str, with_lemmas: bool) -> "Theory":
        self._state(statement, proof)
        audit = [_ORACLES, _LEMMAS] if with_lemmas else [_ORACLES]
        found = opener(statement)
        if found and found["locale"]:
            audit = [f"context {found['locale']} begin", *audit, "end"]
        return self._close(*audit)

    def comparing(self, statement: str, seed: str) -> "Theory":
        self.text += "declare [[quick_and_dirty, solve_direct_max_solutions = 1000]]\n"
        self.text += f"{renamed(seed, self.seed)}\nsorry\n"
        self._state(statement, "solve_direct\noops")
        return self._close(_REACHED)

    def _state(self, statement: str, proof: str) -> None:
        self.text += renamed(statement, self.fact) + "\n"
        self.stated = self.text.count("\n")
        self.text += proof.lstrip("\n") + "\n"
        self.written = self.text.count("\n")

    def _close(self, *commands: str) -> "Theory":
        tail = "\n".join([*commands, *["end"] * self._blocks, ""])
        self.text += tail.replace("MARK", self.mark).replace("NAME", self.fact)
        return self
