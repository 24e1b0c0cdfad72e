"""A folder with one file for each request to a model: the prompt, and the replies to it."""

import uuid
from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from tacwright.core.errors import InputError
from tacwright.core.models import Completion, Prompt


@dataclass(frozen=True, slots=True, kw_only=True)
class Exchange:
    version: Literal[1] = 1
    model: str
    seed: int | None
    """It follows from the run's seed, the problem and the turn, whatever else the prompt says."""
    prompt: Prompt
    completions: tuple[Completion, ...] = ()
    answered: bool = False
    """False if the request failed, or was cancelled."""
    requests: int = 1
    """More if the server had to be asked for each sample."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


_EXCHANGE = TypeAdapter(Exchange)


class Recorder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"--transcript {folder}: cannot be made: {error.strerror}") from None

    def save(self, exchange: Exchange) -> None:
        """The files' names sort by time."""
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:6]}"
        try:
            unfinished = self._folder / f"{name}.part"
            unfinished.write_bytes(_EXCHANGE.dump_json(exchange, indent=1) + b"\n")
            unfinished.replace(unfinished.with_suffix(".json"))
        except OSError as error:
            cause = f"cannot be written: {error.strerror}"
            raise InputError(f"--transcript {self._folder}: {cause}") from None


class TranscriptReplay:
    """A prompt tells what searches found in their time, so it may differ from run to run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._by_seed: defaultdict[tuple[str, int | None], deque[Exchange]] = defaultdict(deque)
        if not (files := sorted(folder.glob("*.json"))):
            raise InputError(f"--replay {folder}: there is no transcript; --transcript writes one")
        for exchange in map(_read, files):
            if exchange.answered:
                self._by_seed[exchange.model, exchange.seed].append(exchange)

    def answer(self, request: Exchange) -> Exchange | None:
        """That of the same prompt, or else the next for the same seed."""
        known = self._by_seed[request.model, request.seed]
        same = (one for one in known if one.prompt == request.prompt)
        found = next(same, known[0] if known and request.seed is not None else None)
        if found and len(known) > 1:
            known.remove(found)
            known.append(found)
        return found


def _read(path: Path) -> Exchange:
    try:
        return _EXCHANGE.validate_json(path.read_text("utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"][:1])
        raise InputError(f"{path}: it is no part of a transcript: {place}{first['msg']}") from None
