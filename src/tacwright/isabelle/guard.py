"""What untrusted text may hold. It is refused before Isabelle sees it.

Isabelle cuts a theory at its command keywords, wherever they stand outside quotes. Text with no
keyword but those of proofs can therefore neither leave its proof nor declare anything.
"""

import re
import unicodedata
from collections.abc import Set

from tacwright.isabelle.syntax import PROOF_COMMANDS, UNCLOSED, mask, opener, tokens

BANNED_METHODS = frozenset(("smt", "metis", "sos", "meson"))
"""Those of STP (arXiv 2502.00212), which are strong enough to hide how hard a statement is."""
_HAMMER = (
    *("auto", "simp", "blast", "fastforce", "force", "eval", "presburger", "arith", "linarith"),
    "auto simp: field_simps",
)

_PAIRS = """‹open ›close ∀forall ∃exists ∄nexists ∧and ∨or ¬not ⋀And ⟹Longrightarrow ⇒Rightarrow
⟶longrightarrow ⟷longleftrightarrow →rightarrow ←leftarrow ↦mapsto ≡equiv ≠noteq ≤le ≥ge ∈in ∉notin
⊆subseteq ⊂subset ⊇supseteq ⊃supset ∪union ∩inter ⋃Union ⋂Inter ∑Sum ∏Prod ∘circ ×times ⋅cdot ¦bar
⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ⟦lbrakk ⟧rbrakk ⦇lparr ⦈rparr ⟨langle ⟩rangle …dots ∞infinity ⊥bottom
⊤top ⊔squnion ⊓sqinter ⇢longlonglongrightarrow ℕnat ℤint ℚrat ℝreal ℂcomplex 𝗂i λlambda
⇩^sub ⇧^sup"""
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"
}
_SYMBOLS = {pair[0]: pair[1:] for pair in _PAIRS.split()} | _GREEK
_ASCII = {ord(sign): f"\\<{name}>" for sign, name in _SYMBOLS.items()}
# Formal comments, markers and antiquotations run ML even inside terms, and an escape such as
# \092 could spell one.
_STRANGE = re.compile(
    r"[^ -~\n\t]|@\{|\\<comment>|\\<\^(?![be]?su[bp]>)\w*>?|\\(?!<\^?[A-Za-z][\w']*>)", re.ASCII
)
_SYMBOL = re.compile(r"\\<\^?[\w']+>")
_WORD = r"[A-Za-z][A-Za-z0-9_']*"
# A variable or a qualified name is one token only where a token surely starts.
_KEYWORD = re.compile(rf"(?<=[\s(\[,:])(?:[?']{_WORD}|{_WORD}(?:\.{_WORD})+)|{_WORD}")
_RUNS_CODE = re.compile(r"S?ML(_\w+)?|(\w+_)?tactic|simproc_setup|quick_and_dirty|skip_proofs")
_UNSOUND = re.compile(r"axiomatization|oracle|S?ML\w*|\w*setup|\w*declaration|\w+_translation")
_STARTS = re.compile(rf'\s*(?:\.\.?(?!\.)|({_WORD})(?=[-\s(\["`]|\\<open>|\Z))')


class Refused(Exception):
    """Says why."""


def plain(text: str) -> str:
    """In ASCII and without comments, so that Isabelle cannot read it in another way."""
    bare = mask(text.replace("\r\n", "\n").replace("\0", "\1"), keep_quoted=True)
    if UNCLOSED in bare:
        raise Refused("a comment, string or cartouche is not closed")
    bare = bare.translate(_ASCII)
    if found := _STRANGE.search(bare):
        hint = "" if found[0].isascii() else "; spell it as \\<name>"
        raise Refused(f"{found[0]!r} is not allowed{hint}")
    if "{*" in mask(bare):
        raise Refused("'{*' is not allowed")
    # Methods and attributes can be named in quotes, and nested in cartouches.
    for word in _words(bare):
        if _RUNS_CODE.fullmatch(word):
            raise Refused(f"`{word}` is not allowed: it could run code or skip a proof")
    return bare.rstrip()


def plain_proof(proof: str, *, allow_native: bool = False) -> str:
    """The text to check. `sledgehammer` stands for the first of STP's methods that succeeds."""
    text = plain(proof)
    if banned := BANNED_METHODS.intersection(_words(text)):
        raise Refused(f"the method `{min(banned)}` is not allowed")
    methods = " | ".join(f"(({m}); fail)" for m in _HAMMER if allow_native or m != "eval")
    found = list(tokens(text))
    for index, token in reversed(list(enumerate(found))):
        if token[0] == "sledgehammer":
            lead = "" if index and found[index - 1][0] in ("by", "apply") else "by "
            text = f"{text[: token.start()]}{lead}({methods})+{text[token.end() :]}"
    return text


def require_proof(text: str, commands: Set[str]) -> None:
    """`commands` are all that the theory's imports define."""
    _require_only(text, commands - PROOF_COMMANDS, "a proof")
    # Anything else would go on with the statement, as `if False` does.
    first = _STARTS.match(text)
    if first is None or (first[1] and first[1] not in PROOF_COMMANDS):
        raise Refused("a proof must start with a proof command, such as `by` or `proof`")


def require_statement(text: str, commands: Set[str]) -> None:
    found = opener(text)
    if found is None:
        raise Refused("a statement must start with `theorem`, `lemma`, `corollary` or the like")
    _require_only(f"{found['locale'] or ''} {text[found.end() :]}", commands, "a statement")
    # The audit goes by the first name, which covers the rest only after `shows` or `obtains`.
    words = (token[0] for token in tokens(text[found.end() :]))
    marks = ("and", "if", "for", "shows", "obtains", "fixes", "assumes", "defines", "includes")
    if next((word for word in words if word in marks), None) == "and":
        raise Refused("it states several theorems; put them after one `shows`")


def require_sound_header(header: str, commands: Set[str]) -> None:
    """A header is trusted to run, but no oracle would tell of an axiom that it added."""
    if UNCLOSED in mask(header):
        raise Refused("in the header, a comment, string or cartouche is not closed")
    for word in (token[0] for token in tokens(header)):
        if word == "unchecked" or (word in commands and _UNSOUND.fullmatch(word)):
            raise Refused(f"the header has `{word}`, which could add an axiom")


def _require_only(text: str, barred: Set[str], what: str) -> None:
    code = mask(text)
    words = _KEYWORD.findall(" " + _SYMBOL.sub("#", code))
    signs = [sign for sign in sorted(barred) if not re.fullmatch(_WORD, sign) and sign in code]
    if word := next((word for word in [*words, *signs] if word in barred), None):
        raise Refused(f"the command `{word}` is not allowed in {what}")


def _words(text: str) -> list[str]:
    return re.findall(_WORD, _SYMBOL.sub(" ", text))
