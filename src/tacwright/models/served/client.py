"""The HTTP client for a server: its key and its proxy, both from the environment."""

import ipaddress
import os
import re

import httpx2

from tacwright.core.errors import InputError, ModelUnavailable
from tacwright.core.secrets import PROVIDER_KEYS, SHARED_KEY

_CONNECT_SECONDS = 10.0
_IDLE_SECONDS = 4.0
"""uvicorn, under vLLM and SGLang, drops a connection that has been idle for 5 s."""


def own_variable(host: str, port: int | None) -> str:
    """No two servers have the same, since a hyphen is spelt otherwise than a dot."""
    spelt = host.upper().replace("_", "___").replace("-", "__").replace(".", "_").replace(":", "_")
    return f"{SHARED_KEY}_{spelt}" + (f"_{port}" if port else "")


def api_key(scheme: str, host: str, port: int | None = None) -> tuple[str, str]:
    """The key for a server, and the variable that it is from or could be put in."""
    own = own_variable(host, port)
    provider = [PROVIDER_KEYS[host]] if scheme == "https" and host in PROVIDER_KEYS else []
    for name in [own, *provider, SHARED_KEY]:
        key = os.environ.get(name, "").strip()
        if not re.fullmatch(r"[ -~]*", key):
            raise InputError(f"{name} holds a character that no key has")
        # A server's own variable, if it is set but empty, keeps the shared key from it.
        if key or (name == own and name in os.environ):
            return key, name
    return "", " or ".join([*provider, SHARED_KEY, own])


def hidden(key: str, text: str) -> str:
    """Servers quote the key in their errors. A stand-in such as "x" is hidden only as a word."""
    if len(key) >= 8:
        return text.replace(key, "[key]")
    return re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", text) if key else text


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def new_client(host: str, key: str) -> httpx2.AsyncClient:
    """It follows no redirect, so the key goes nowhere else."""
    headers = {"Content-Type": "application/json"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    limits = httpx2.Limits(max_connections=None, keepalive_expiry=_IDLE_SECONDS)
    try:
        return httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=limits,
            # A client that is given its transport leaves the environment's proxies alone.
            transport=httpx2.AsyncHTTPTransport(limits=limits) if is_loopback(host) else None,
        )
    except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
        # The error's own text may quote a proxy's password.
        raise ModelUnavailable(
            f"the environment's proxy or certificates cannot be used ({type(error).__name__})"
        ) from None
