"""`tacwright conjecture` with no model: the laws of a file's definitions, as audited theorems."""

from dataclasses import dataclass
from pathlib import Path

from tacwright.builtin import turned_off
from tacwright.builtin.discovery.conjecturer import proved_laws
from tacwright.core.errors import InputError, Notify
from tacwright.core.holes import Edit
from tacwright.core.outcomes import Outcome
from tacwright.core.settings import ProveSettings
from tacwright.fill.job import FileJob
from tacwright.fill.source import Source, read_source
from tacwright.fill.theorems import Draft, fill_in, standalone_signature
from tacwright.lean.document import Document
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.lean.session import open_session
from tacwright.planning.steps import name_components
from tacwright.searchers import builtin_search

_PLACE = "\n\nexample {α : Type} : True := by\n  sorry\n"
"""Laws are stated here, at the end of the file, with `α` for any type."""


@dataclass(frozen=True, slots=True)
class ProvedLaw:
    name: str
    statement: str
    proof: str
    """The audited text that follows the statement. It may cite the laws before it."""
    axioms: tuple[str, ...]


async def find_laws(file: Path, settings: ProveSettings, notify: Notify) -> list[ProvedLaw]:
    """Explores for `settings.timeout` seconds. The file is not changed."""
    text = read_source(file).text
    source, context = Source(file, text + _PLACE), Locator(settings, notify).context(file)
    async with Pool(1, settings.memory_bytes) as pool:
        document = Document(pool, context, source.text)
        async with document.lease() as worker:
            holes = [hole async for hole in document.scan(worker)]
        for error in document.errors:
            notify(f"{file}:{error.line}:{error.column}: {error.text}".partition("\n")[0])
        if not holes or holes[-1].start < len(text.encode()) or holes[-1].obstacle:
            raise InputError(f"{file}: Lean does not reach the end of the file")
        last, taken = holes[-1], name_components(text)
        async with open_session(document, last) as session:
            lemmas = await proved_laws(
                session,
                settings.timeout,
                taken,
                turned_off(settings.without),
                builtin_search(settings, notify),
            )
        statements, drafts = list[str](), list[Draft]()
        for lemma in lemmas:
            signature = standalone_signature(lemma.conjecture.signature, last.goals[0])
            # Lean settles the universe: it is free unless one of the definitions fixes it.
            signature = (signature or "").replace("{α : Type}", "{α : Type _}", 1)
            statements.append(f"theorem {lemma.name} {signature} := by")
            drafts.append(Draft(lemma.proof or "", tuple(x.name for x in lemma.needs), tidy=True))
        end = len(text.encode())
        edit = Edit(end, end, "".join(f"\n\n{line}\n  sorry" for line in statements), "", "")
        others = [None] * (len(holes) - 1)
        job = FileJob(source, document, settings)
        _, filled = await fill_in(job, [edit], [*others, *drafts, None])
    return [
        ProvedLaw(lemma.name, statement, f"\n  {hole.proof}", hole.axioms)
        for lemma, statement, hole in zip(lemmas, statements, filled[len(others) : -1], strict=True)
        if hole.outcome is Outcome.PROVED
    ]
