"""What the operator of a server chooses, and where it may listen."""

import ipaddress
import os
import socket
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tacwright.core.defaults import PROVE_SECONDS
from tacwright.core.errors import InputError, SetupError
from tacwright.core.settings import ProverSettings
from tacwright.core.tables import Count, Names, Positive, Seconds, setting

KEY_VARIABLES = ("TACWRIGHT_SERVER_KEY", "LEAN_SERVER_API_KEY")
"""The second is Kimina Lean Server's."""


class ServeSettings(ProverSettings):
    host: str = setting("127.0.0.1", "The address to listen on.", "H")
    port: Annotated[int, Field(ge=0, le=65535)] = setting(8000, "0 takes a free one.", "P")
    imports: Names = setting(
        (),
        "Offer only this module and those below it. Can be repeated.",
        "MODULE",
        shown="all libraries",
    )
    timeout: Seconds = setting(PROVE_SECONDS, "Seconds for a search, unless its request says.", "S")
    max_timeout: Seconds = setting(600.0, "The most seconds that an item gets.", "S")
    max_body: Positive = setting(8.0, "A larger request gets 413.", "MIB")
    max_batch: Count = setting(1024, "A request with more items gets 413.")
    max_queue: Count = setting(4096, "Items that may wait or run; more get 429.")
    max_states: Count = setting(20_000, "Proof states held; more get 429.")
    state_lifetime: Seconds = setting(600.0, "Seconds until unused states expire.", "S")

    @model_validator(mode="after")
    def _a_batch_fits_the_queue(self) -> Self:
        if self.max_batch > self.max_queue and "max_batch" in self.model_fields_set:
            raise ValueError("--max-batch may not be more than --max-queue")
        object.__setattr__(self, "max_batch", min(self.max_batch, self.max_queue))
        return self

    @property
    def body_bytes(self) -> int:
        return int(self.max_body * (1 << 20))


def take_key() -> str | None:
    """Takes it out of the environment, which Lean's processes inherit."""
    keys = [os.environ.pop(name, "").strip() for name in KEY_VARIABLES]
    return next(filter(None, keys), None)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True, slots=True)
class Address:
    family: socket.AddressFamily
    place: tuple[Any, ...]

    @classmethod
    def allowed(cls, host: str, port: int, *, has_key: bool) -> "Address":
        """A name is looked up once, so the address that is checked is the one that is used."""
        try:
            found = socket.getaddrinfo(
                host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
            )
        except (OSError, UnicodeError) as error:
            raise InputError(f"--host {host}: it is no address ({error})") from None
        family, _, _, _, place = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not has_key and not is_loopback(str(place[0])):
            raise InputError(
                f"--host {host}: other machines could reach it, so it needs an API key; "
                f"set {KEY_VARIABLES[0]}"
            )
        return cls(family, place)

    def listen(self) -> socket.socket:
        try:
            listener = socket.create_server(self.place, family=self.family, backlog=2048)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise SetupError(f"{self.place[0]}, port {self.place[1]}: {cause}") from None
        # Connections inherit it. Without it, a reply's body waits 40 ms behind its head.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
