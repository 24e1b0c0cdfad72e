"""`Reward`: models' replies in, and 1.0, 0.0 or None out, in the forms that trainers call."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Any, Self

from tacwright.core.errors import InputError
from tacwright.core.limits import PROOF_CHARACTERS
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.settings import Settings
from tacwright.datasets.fields import (
    HEADERS,
    OTHER_STATEMENTS,
    STATEMENTS,
    checked_text,
    usual_spelling,
)
from tacwright.datasets.records import last_word
from tacwright.interactive.background import Background
from tacwright.interactive.client import AsyncLean

Judge = Callable[[Sequence[Mapping[str, str]]], Awaitable[list[Verdict]]]

_SCORES = {Outcome.PROVED: 1.0, Outcome.REJECTED: 0.0, Outcome.TIMEOUT: 0.0}
"""Any other outcome says nothing of the reply."""
_STATEMENTS = (*STATEMENTS, *OTHER_STATEMENTS)
_CAUSES_TOLD = 20

_log = logging.getLogger("tacwright")


class Reward:
    """1.0 for a reply whose proof of the given statement passes the audit, and otherwise 0.0.

    None stands for a reply that could not be judged, as when Lean died or the statement is broken.
    With `url`, a running `tacwright serve` judges. Otherwise the options are those of `Lean`, whose
    workers start at the first use and stay until `close`. `header` is for samples that have none.
    """

    def __init__(
        self, *, url: str | None = None, key: str | None = None, header: str = "", **options: Any
    ) -> None:
        self.__name__ = "tacwright"
        """What TRL calls this reward in its logs."""
        self._arguments = {"url": url, "key": key, "header": header, **options}
        self._header = checked_text("header", header)
        self._background = Background(_opener(url, key, options), "Reward")
        self._told: set[str] = set()

    def __reduce__(self) -> tuple[Callable[[], "Reward"], tuple[()]]:
        """A copy in another process starts workers of its own."""
        return partial(type(self), **self._arguments), ()

    def __enter__(self) -> Self:
        self._background.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    def close(self) -> None:
        self._background.close()

    def __call__(
        self, prompts: object = None, completions: Iterable[object] = (), **columns: Any
    ) -> list[float | None]:
        """TRL's form. A completion is a text or a list of messages.

        Of the dataset's columns, only `formal_statement` and `header` are read. The prompts are
        not, so nothing that a model was shown or wrote can change what it has to prove.
        """
        return self._background.wait(partial(self._score, self._samples(completions, columns)))

    async def score_async(
        self, prompts: object = None, completions: Iterable[object] = (), **columns: Any
    ) -> list[float | None]:
        """The same as a coroutine, which TRL runs beside its other rewards."""
        samples = self._samples(completions, columns)
        return await self._background.wait_async(partial(self._score, samples))

    def verl_batch(
        self,
        data_sources: object,
        solution_strs: Iterable[str],
        ground_truths: Iterable[object],
        extra_infos: Iterable[Mapping[str, Any] | None] | None = None,
        **_: object,
    ) -> list[dict[str, float]]:
        """verl's form for a batch. It has no place for None, so `judged` is 0.0 in such a case.

        A ground truth is the statement, or a mapping with `formal_statement` and `header`.
        Those two may also stand in the extra information.
        """
        rows = [
            dict(truth) if isinstance(truth, Mapping) else {STATEMENTS[0]: truth}
            for truth in ground_truths
        ]
        infos = [None] * len(rows) if extra_infos is None else list(extra_infos)
        if len(infos) != len(rows):
            raise InputError(f"extra_infos: it has {len(infos)} entries, for {len(rows)} samples")
        statements, headers = (
            [
                _named(info or {}, names) or _named(row, names)
                for row, info in zip(rows, infos, strict=True)
            ]
            for names in (_STATEMENTS, HEADERS)
        )
        scores = self(completions=solution_strs, formal_statement=statements, header=headers)
        return [{"score": score or 0.0, "judged": float(score is not None)} for score in scores]

    def verl(
        self,
        data_source: object,
        solution_str: str,
        ground_truth: object,
        extra_info: Mapping[str, Any] | None = None,
        **_: object,
    ) -> dict[str, float]:
        """verl's form for one sample."""
        return self.verl_batch([data_source], [solution_str], [ground_truth], [extra_info])[0]

    def _samples(
        self, completions: Iterable[object], columns: Mapping[str, Any]
    ) -> list[tuple[str, str, str | None]]:
        """Each one's header, statement and reply. A fault in the dataset is raised."""
        if isinstance(completions, str):
            raise InputError("completions: it must be a list, with an entry for each sample")
        replies = [_reply(completion, number) for number, completion in enumerate(completions)]
        if (statements := _named(columns, _STATEMENTS)) is None:
            raise InputError(
                "the dataset has no column `formal_statement`, to judge the replies against; "
                f"it has {', '.join(columns) or 'none'}"
            )
        headers = _column("header", _named(columns, HEADERS), len(replies))
        statements = _column("formal_statement", statements, len(replies))
        return [
            (
                checked_text(f"header[{n}]", headers[n] or self._header),
                checked_text(f"formal_statement[{n}]", statements[n]),
                reply,
            )
            for n, reply in enumerate(replies)
        ]

    async def _score(
        self, samples: list[tuple[str, str, str | None]], judge: Judge
    ) -> list[float | None]:
        # The samples of a group are often the same.
        distinct = [(h, s, reply) for h, s, reply in dict.fromkeys(samples) if reply is not None]
        records = [{"header": h, "formal_statement": s, "reply": r} for h, s, r in distinct]
        scores: dict[tuple[str, str, str | None], float | None] = {}
        for sample, verdict in zip(distinct, await judge(records), strict=True):
            scores[sample] = _SCORES.get(verdict.outcome)
            if scores[sample] is None:
                self._tell(verdict)
        return [scores.get(sample, 0.0) for sample in samples]

    def _tell(self, verdict: Verdict) -> None:
        cause = f"{verdict.outcome}: {re.sub(r'^record [0-9]+: ', '', verdict.detail)[:300]}"
        if cause not in self._told and len(self._told) < _CAUSES_TOLD:
            self._told.add(cause)
            _log.warning("A reply could not be judged, and has no reward. %s", cause)


def _opener(
    url: str | None, key: str | None, options: dict[str, Any]
) -> Callable[[], AbstractAsyncContextManager[Judge]]:
    seconds = Settings.checked(**options).timeout
    if url is None:
        if key is not None:
            raise InputError("key: it is a server's, so it needs `url`")
        return partial(_local_judge, options)
    from tacwright.reward.remote import address_of, remote_judge

    if own := sorted(options.keys() - {"timeout"}):
        raise InputError(f"{own[0]}: with `url`, that is chosen when the server is started")
    key = (key or os.environ.get("TACWRIGHT_SERVER_KEY", "")).strip()
    if not re.fullmatch(r"[ -~]*", key):
        raise InputError("key: it holds a character that no key has")
    return partial(remote_judge, address_of(url), key, seconds)


@asynccontextmanager
async def _local_judge(options: dict[str, Any]) -> AsyncIterator[Judge]:
    async def judge(records: Sequence[Mapping[str, str]]) -> list[Verdict]:
        return [Verdict(each.outcome, each.detail) for each in await lean.verify(records)]

    async with AsyncLean(**options) as lean:
        yield judge


def _named(fields: Mapping[str, Any], names: Sequence[str]) -> Any:
    """The first of `names` that has a value, however it is spelt."""
    spelt = {usual_spelling(str(key)): value for key, value in fields.items()}
    return next((spelt[name] for name in names if spelt.get(name) is not None), None)


def _column(name: str, values: Any, count: int) -> list[Any]:
    """One text stands for a whole column."""
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else None
    if listed is not None and len(listed) != count:
        raise InputError(f"{name}: it has {len(listed)} entries, for {count} completions")
    return [values] * count if listed is None else listed


def _reply(completion: object, number: int) -> str | None:
    """None for a text that Lean cannot be given. That is the model's fault, and is scored so."""
    text = "" if completion == [] else last_word(completion)
    if not isinstance(text, str):
        raise InputError(f"completions[{number}]: it must be a text or a list of messages")
    try:
        return checked_text("reply", text, PROOF_CHARACTERS)
    except InputError:
        return None
