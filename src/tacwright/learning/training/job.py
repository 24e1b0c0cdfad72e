"""What is to be trained, and what came of it."""

from collections.abc import Iterator
from dataclasses import MISSING, dataclass, fields
from pathlib import Path

from tacwright.core.errors import InputError, TacwrightError
from tacwright.learning.examples import Comparison, Preference, TacticExample, TextExample
from tacwright.learning.settings import Kind, Scratch, Training
from tacwright.models.formats import CRITIC_FORMATS, PROOF_FORMATS, TACTIC_FORMATS, TacticFormat

Example = TacticExample | TextExample | Preference | Comparison
RECORDS: dict[Kind, tuple[type[Example], ...]] = {
    "policy": (TacticExample, TextExample),
    "critic": (Comparison,),
    "dpo": (Preference,),
}


class NothingToLearn(TacwrightError):
    """There is no example, or none that fits the model."""


@dataclass(frozen=True)
class Trained:
    examples: int
    """Those that were trained on, each counted once."""
    too_long: int
    tokens: int
    """Of prompts and targets, over all epochs."""
    seconds: float
    """In the steps, over all invocations."""
    loss: float
    """The mean over the last tenth of the steps."""
    steps: int = 0
    parameters: int = 0
    validation_examples: int = 0
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    """The share of pairs in the right order."""
    entropy: float | None = None
    """In nats, of the next token in a reply, over the same steps as `loss`. A critic has none."""


@dataclass(frozen=True, slots=True)
class TrainingJob:
    kind: Kind
    data: Path
    validation: Path | None
    base: str | Scratch
    out: Path
    format: str
    settings: Training

    def check(self) -> None:
        check_start(self.kind, self.base, self.settings)
        check_format(self.format, record_of(self.data, self.kind))

    def examples(self, path: Path) -> Iterator[Example]:
        from tacwright.datasets.tables import read_rows

        return read_rows(path, record_of(path, self.kind))


def check_start(kind: Kind, base: str | Scratch, settings: Training) -> None:
    if isinstance(base, Scratch) and settings.lora:
        raise InputError("LoRA adapts a trained model, so it cannot start from scratch")
    if isinstance(base, Scratch) and kind == "dpo":
        raise InputError("DPO improves a trained policy, so it cannot start from scratch")


def trainable_formats(record: type[Example]) -> list[str]:
    if record is Comparison:
        # The others write their score, or need a token of one checkpoint's vocabulary.
        return [n for n, f in CRITIC_FORMATS.items() if not (f.sampling or f.last_token)]
    return list({**TACTIC_FORMATS, **PROOF_FORMATS} if record is TextExample else TACTIC_FORMATS)


def check_format(name: str, record: type[Example]) -> None:
    if name not in (suitable := trainable_formats(record)):
        raise InputError(
            f"the format {name} does not suit examples with {needs(record)}; "
            f"there are {', '.join(suitable)}"
        )


def tactic_format(name: str) -> TacticFormat:
    check_format(name, TacticExample)
    return TACTIC_FORMATS[name]


def required(record: type[Example]) -> list[str]:
    """The columns that tell it from the others."""
    return [f.name for f in fields(record) if f.default is MISSING and f.name != "theorem"]


def needs(*records: type[Example]) -> str:
    return ", or ".join(" and ".join(f"`{name}`" for name in required(r)) for r in records)


def record_of(path: Path, kind: Kind) -> type[Example]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        columns = set(pq.read_schema(path).names)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from None
    for record in RECORDS[kind]:
        if columns >= {"theorem", *required(record)}:
            return record
    raise InputError(f"{path}: to train a {kind} it needs `theorem`, with {needs(*RECORDS[kind])}")
