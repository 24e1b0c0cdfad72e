"""How a model is named, in any role: a hub id, a folder, or `MODEL@URL`."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from tacwright.core.errors import InputError
from tacwright.core.plugin import names_code

_SERVED = re.compile(r"(.*?)@([A-Za-z][\w+.-]*://.*)", re.DOTALL)
_NO_SCHEME = re.compile(r"@(localhost|[\w.-]+:\d+|\d+(\.\d+){3})(/|$)")
_EXAMPLE = "as in my-model@http://localhost:8000/v1"


@dataclass(frozen=True, slots=True)
class ModelSpec:
    model: str
    url: str | None = None
    """That of the server's OpenAI routes, with no slash at its end. None for a local model."""

    def __str__(self) -> str:
        return f"{self.model}@{self.url}" if self.url else self.model


def parse_model(text: str, flag: str) -> ModelSpec:
    """Its errors never quote a URL, which may hold a secret."""
    served = _SERVED.fullmatch(text)
    if served and served[1]:
        return ModelSpec(served[1], _url(served[2], flag))
    if names_code(text):
        raise InputError(f"{flag} {text}: this takes a language model, and not Python code")
    if "://" in text:
        raise InputError(f"{flag}: name the model before the URL, {_EXAMPLE}")
    if _NO_SCHEME.search(text) and not os.path.exists(text):  # noqa: PTH110 (Path's can raise)
        raise InputError(f"{flag}: the URL must start with http:// or https://, {_EXAMPLE}")
    if "\0" in text:
        raise InputError(f"{flag}: the model's name has a NUL")
    if not text.strip():
        raise InputError(f"{flag}: the model's name is empty")
    if not text.startswith(("/", "./", "../", "~")):
        return ModelSpec(text)
    folder = os.path.expanduser(text)  # noqa: PTH111 (pathlib's would drop a leading "./")
    if not os.path.exists(folder):  # noqa: PTH110
        raise InputError(f"{flag} {text}: no such folder")
    return ModelSpec(folder)


def _url(text: str, flag: str) -> str:
    if any(mark in text for mark in "@?#"):
        raise InputError(f"{flag}: a URL may hold no credentials or query; set TACWRIGHT_API_KEY")
    try:
        parts = urlsplit(text)
        sound = parts.hostname and parts.port != 0 and not re.search(r"[\s\x00-\x1f]", text)
    except ValueError:
        sound = False
    if not sound or parts.scheme not in ("http", "https"):
        raise InputError(f"{flag}: after the @ comes an http or https URL, {_EXAMPLE}")
    path = re.sub(r"(/chat)?/completions$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"
