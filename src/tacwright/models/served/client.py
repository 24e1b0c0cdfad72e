"""The HTTP client for a server: its key and its proxy, both from the environment."""

import ipaddress
import os
import re

import httpx2

from tacwright.core.errors import InputError, ModelUnavailable

_OPENAI = ("https", "api.openai.com")
_CONNECT_SECONDS = 10.0
_IDLE_SECONDS = 4.0
"""uvicorn, under vLLM and SGLang, drops a connection that has been idle for 5 s."""


def api_key(scheme: str, host: str) -> str:
    """OpenAI's variable is often set for other tools, so its key goes to OpenAI alone."""
    names = ["OPENAI_API_KEY"] if (scheme, host) == _OPENAI else []
    for name in [*names, "TACWRIGHT_API_KEY"]:
        if key := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[ -~]+", key):
                raise InputError(f"{name} holds a character that no key has")
            return key
    return ""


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
