"""Finds out what kind of server is at a URL, and what it serves."""

from dataclasses import dataclass
from typing import Any

from tacwright.core.errors import ModelFailure, ModelUnavailable
from tacwright.core.usage import Usage
from tacwright.models.served.connection import Connection
from tacwright.models.served.dialects import Dialect, LlamaCpp, Ollama, Sglang, Vllm


@dataclass(frozen=True, slots=True)
class Server:
    connection: Connection
    dialect: Dialect
    cards: dict[str, dict[str, Any]]
    """The entries of its list of models, by id."""

    def sources(self, model: str) -> list[str]:
        """The hub ids or paths from which the server says that it loaded `model`."""
        card = self.cards.get(model)
        if card is None and len(self.cards) == 1 and isinstance(self.dialect, LlamaCpp | Sglang):
            [card] = self.cards.values()  # These two answer to any name.
        named = [card.get(key) for key in ("id", "root", "parent")] if card else []
        return [name for name in named if isinstance(name, str)]

    async def prepare(self, model: str) -> None:
        """So that a wrong name, or the time to load the weights, is no attempt's loss."""
        if isinstance(self.dialect, Vllm) and model not in self.cards:
            raise ModelUnavailable(
                f"the server at {self.connection.url} has no model {model}; "
                f"it has {', '.join(self.cards)}"
            )
        if isinstance(self.dialect, Ollama):
            try:
                await self.connection.post(*self.dialect.load_request(model), bool, Usage())
            except ModelFailure as error:
                raise ModelUnavailable(str(error)) from None


async def reach(connection: Connection) -> Server:
    url, root = connection.url, connection.root
    listed = _field(await connection.get(f"{url}/models"), "data", list) or []
    cards = {card["id"]: card for card in listed if _field(card, "id", str)}
    owners = {_field(card, "owned_by", str) for card in cards.values()}
    dialect = Dialect(url, root)
    if "vllm" in owners:
        dialect = Vllm(url, root)
    elif "sglang" in owners:
        dialect = Sglang(url, root)
    elif "llamacpp" in owners:
        slots = _field(await connection.glance(f"{root}/props"), "total_slots", int)
        dialect = LlamaCpp(url, root, slots if slots and slots > 0 else None)
    elif await _is_ollama(connection):
        dialect = Ollama(url, root)
    connection.limit(min(connection.capacity, dialect.slots or connection.capacity))
    return Server(connection, dialect, cards)


async def _is_ollama(connection: Connection) -> bool:
    """Other servers have an /api/version too, with more in it."""
    page = await connection.glance(f"{connection.root}/api/version")
    return isinstance(page, dict) and list(page) == ["version"]


def _field(data: Any, key: str, kind: type) -> Any:
    return data[key] if isinstance(data, dict) and isinstance(data.get(key), kind) else None
