"""Turns the spec of a model into something that can play a role."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import SplitResult, urlsplit

from tacwright.core.errors import InputError, Notify
from tacwright.core.fields import FieldChange
from tacwright.core.models import Completion, Critic, LanguageModel, ProofWriter, Sampling
from tacwright.core.plugin import Plugin
from tacwright.core.settings import MODEL_FREE, ProverSettings, RecipeSettings
from tacwright.core.states import Policy
from tacwright.models.account import Account, Accounted, RunAccount
from tacwright.models.context import ContextBuilder
from tacwright.models.format_choice import (
    Role,
    chosen_format,
    inferred_format,
    listed_formats,
    recorded_format,
)
from tacwright.models.formats import CRITIC_FORMATS, PROOF_FORMATS, TACTIC_FORMATS, CriticFormat
from tacwright.models.roles import ChatCritic, HeadCritic, ModelPolicy, ModelWriter, Scorer
from tacwright.models.spec import ModelSpec, parse_model
from tacwright.models.thinking import Thinker, has_code_block

if TYPE_CHECKING:
    from tacwright.models.served.connection import Connection
    from tacwright.models.served.server import Server

_ADJUSTABLE = ("temperature", "top_p", "max_tokens", "beam")


class Models:
    """The models of one run. A model that is named for two roles is opened once.

    HTTP and torch are imported only once a model needs them. Open models one at a time.
    """

    def __init__(self, settings: ProverSettings, notify: Notify) -> None:
        self.any_local = False
        self._settings, self._notify = settings, notify
        self._listed = listed_formats(settings.format)
        named = [("policy", name) for name in settings.policy if name not in MODEL_FREE]
        named += [("critic", settings.critic or ""), ("prover", settings.prover or "")]
        named = [(role, name) for role, name in named if name and not isinstance(name, Plugin)]
        self._is_only_model = len({_spelt(name, role) for role, name in named}) <= 1
        self._open = AsyncExitStack()
        self._servers: dict[str, Server] = {}
        self._models: dict[ModelSpec, LanguageModel] = {}
        self._described: dict[str, Any] = {}
        self._hosts_named: set[str] = set()
        self.context = ContextBuilder(settings.context_tokens)
        """For the general chat models. Replace it before any is opened."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    @property
    def any_served(self) -> bool:
        return bool(self._servers)

    async def language_model(self, name: str, role: str = "planner") -> LanguageModel:
        """The bare model, for a caller that writes its own prompts."""
        spec = _spelt(name, role)
        model = await self._asked(spec)
        self._described[role] = self._description(spec)
        return model

    async def policy(self, name: str) -> Policy:
        spec, settings = _spelt(name, "policy"), self._settings
        format = TACTIC_FORMATS[await self._format("policy", spec)]
        count = settings.width or format.sampling.count
        sampling = replace(self._adjusted(format.sampling), count=count)
        model = await self._asked(spec, sampling)
        described = self._description(spec, format.name, sampling)
        self._described.setdefault("policy", []).append(described)
        if format.template.chat:
            model = self._thinker(model, spec, has_code_block)
        warning = f"{spec} gives no log-probabilities; its tactics are ranked by frequency."
        context = self._context(spec, format.name)
        return ModelPolicy(model, format, sampling, settings.logprob, self._once(warning), context)

    async def writer(self, name: str) -> ProofWriter:
        spec = _spelt(name, "prover")
        format = PROOF_FORMATS[await self._format("prover", spec)]
        count = self._settings.samples
        sampling = replace(self._adjusted(format.sampling), count=count, logprobs=False)
        model = await self._asked(spec, sampling)
        self._described["prover"] = self._description(spec, format.name, sampling)
        warning = f"A reply of {spec} was cut short, by --max-tokens or the model's context."
        context = self._context(spec, format.name)
        return ModelWriter(model, format, sampling, self._once(warning), context=context)

    async def chat_model(self, name: str) -> tuple[LanguageModel, Sampling]:
        """That of `--model`."""
        spec = _spelt(name, "model")
        sampling = replace(self._adjusted(PROOF_FORMATS["chat"].sampling), logprobs=False)
        model = await self._asked(spec, sampling)
        self._described["model"] = self._description(spec, sampling=sampling)
        return model, sampling

    async def critic(self, name: str) -> Critic:
        spec = _spelt(name, "critic")
        format = CRITIC_FORMATS[await self._format("critic", spec)]
        critic: Critic
        if sampling := format.sampling:
            sampling = replace(
                sampling, max_tokens=self._settings.max_tokens or sampling.max_tokens
            )
            # The mark comes last, so a number in a reply that was cut short is not it.
            model = self._thinker(await self._asked(spec), spec, lambda _: False)
            critic = ChatCritic(model, format, sampling, context=self._context(spec, format.name))
        elif self._settings.replay:
            raise InputError(f"--replay: a transcript has no scores of a critic such as {spec}")
        else:
            critic = HeadCritic(await self._scorer(spec, format), format)
        self._described["critic"] = self._description(spec, format.name, sampling)
        return critic

    def describe(self) -> dict[str, object]:
        """For a run's record: each role's model, format and sampling. It never holds a key."""
        return dict(self._described)

    def _description(
        self, spec: ModelSpec, format: str | None = None, sampling: Sampling | None = None
    ) -> dict[str, object]:
        described: dict[str, object] = {"model": spec.model}
        if spec.url in self._servers:
            described |= {"url": spec.url, "server": self._servers[spec.url].dialect.name}
        if format:
            described["format"] = format
        if sampling:
            chosen = {name: getattr(sampling, name) for name in ("count", *_ADJUSTABLE)}
            described["sampling"] = {**chosen, "stop": list(sampling.stop)}
        return described

    def _context(self, spec: ModelSpec, format: str) -> ContextBuilder | None:
        """A model that is trained here is shown only what it is trained on."""
        is_trained = isinstance(self._settings, RecipeSettings) or recorded_format(Path(spec.model))
        return self.context if format == "chat" and not is_trained else None

    @cached_property
    def account(self) -> Account:
        return RunAccount(self._settings)

    async def _asked(self, spec: ModelSpec, sampling: Sampling | None = None) -> LanguageModel:
        """The model, under the run's bounds and transcript if it has any."""
        settings = self._settings
        if settings.replay:
            return Accounted(None, spec.model, self.account)
        model = await self._model(spec, sampling)
        if spec.url:
            self._name_host(urlsplit(spec.url))
        is_kept = settings.transcript or any(settings.run_bounds)
        return Accounted(model, spec.model, self.account) if is_kept else model

    def _name_host(self, url: SplitResult) -> None:
        from tacwright.models.served.client import is_loopback

        is_here = is_loopback(url.hostname or "")
        if url.netloc not in self._hosts_named and (self._settings.model or not is_here):
            self._hosts_named.add(url.netloc)
            self._notify(f"Goals and other text from your project will be sent to {url.netloc}.")

    def _once(self, warning: str) -> Callable[[], None]:
        return cache(partial(self._notify, warning))

    def _adjusted(self, sampling: Sampling) -> Sampling:
        chosen = self._settings.model_dump(include=set(_ADJUSTABLE), exclude_none=True)
        unset = tuple(name for name in sampling.unset if name not in chosen)
        return replace(sampling, **chosen, unset=unset)

    def _thinker(
        self, model: LanguageModel, spec: ModelSpec, has_answer: Callable[[Completion], bool]
    ) -> Thinker:
        return Thinker(model, spec.model, has_answer, not self._settings.max_tokens, self._notify)

    async def _format(self, role: Role, spec: ModelSpec) -> str:
        sources = [spec.model]
        if spec.url and not self._settings.replay:
            sources += (await self._server(spec.url)).sources(spec.model)
        inferred = inferred_format(sources)
        try:
            name = chosen_format(role, str(spec), inferred, self._listed, self._is_only_model)
        except InputError as error:
            if role == "policy" and str(spec).isalpha() and not Path(spec.model).exists():
                raise InputError(f"{error}; or did you mean {' or '.join(MODEL_FREE)}?") from None
            raise
        if name not in self._listed and (self._listed or not inferred):
            self._notify(f"--{role} {spec} gets the {name} format.")
        return name

    def _connection(self, url: str) -> "Connection":
        from tacwright.models.served.connection import Connection

        return Connection(url, self._settings.requests, self._notify)

    async def _server(self, url: str) -> "Server":
        from tacwright.models.served.server import reach

        if url not in self._servers:
            connection = self._connection(url)
            self._servers[url] = await reach(await self._open.enter_async_context(connection))
        return self._servers[url]

    async def _model(self, spec: ModelSpec, sampling: Sampling | None = None) -> LanguageModel:
        if spec.url is None:
            if spec not in self._models:
                from tacwright.models.local import load_model

                local = self._models[spec] = await load_model(spec.model, self._notify)
                self._open.push_async_callback(local.aclose)
                self.any_local = True
            return self._models[spec]
        from tacwright.models.served.model import ServedModel, check_sampling

        server = await self._server(spec.url)
        if sampling:
            check_sampling(server, sampling)
        if spec not in self._models:
            await server.prepare(spec.model)
            changes = [FieldChange.read(written) for written in self._settings.field]
            self._models[spec] = ServedModel(server, spec.model, changes)
        return self._models[spec]

    async def _scorer(self, spec: ModelSpec, format: CriticFormat) -> Scorer:
        if spec.url is None:
            from tacwright.models.local import load_scorer

            local = await load_scorer(spec.model, self._notify)
            self._open.push_async_callback(local.aclose)
            self.any_local = True
            return local
        from tacwright.models.served.scorer import open_scorer

        server = await self._server(spec.url)
        self._name_host(urlsplit(spec.url))
        await server.prepare(spec.model)
        return await open_scorer(server, spec.model, format.last_token, format.prompt(()))


def _spelt(name: str, role: str) -> ModelSpec:
    if name in MODEL_FREE:
        raise InputError(f"--{role} {name}: it only proposes tactics; give it as --policy")
    return parse_model(name, f"--{role}")
