"""What a user can choose. The commands' flags and the Python functions' keywords are these."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tacwright.core.defaults import PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import InputError


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    timeout: Annotated[float, Field(gt=0)] = VERIFY_SECONDS
    jobs: Annotated[int, Field(ge=1)] | None = None
    memory: Annotated[float, Field(gt=0)] | None = None
    """In GiB, for each worker."""
    lean: Path | None = None
    project: Path | None = None
    install: bool = True
    allow_native: bool = False

    @classmethod
    def checked(cls, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}: {first['msg']}, not {first['input']!r}") from None

    @property
    def memory_bytes(self) -> int | None:
        return int(self.memory * (1 << 30)) if self.memory else None


class ProveSettings(Settings):
    timeout: Annotated[float, Field(gt=0)] = PROVE_SECONDS
    write: bool = False
    assume_sorried: bool = False
    passes: Annotated[int, Field(ge=1)] = 1
    expansions: Annotated[int, Field(ge=1)] | None = None
    seed: int = 0
