"""A scripted model server on loopback. It runs in threads, so any client can reach it.

    with ScriptedServer(lambda request: ["omega", "simp"]) as server:
        run("prove", file, "--policy", server.spec("m"), "--format", "bfs-prover")
    assert server.requests[0].prompt.endswith(":::")

The script gets a `Request`, and returns one of:

- a text or a `Choice`, or a list of them, which is repeated or cut to the count asked for;
- a number, if a score was asked for;
- a `Raw`, which is sent as it is.
"""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice

from tacwright.core.settings import ProverSettings
from tacwright.models.registry import Models

FLAVOURS = ("openai", "vllm", "sglang", "llama.cpp", "ollama")
_OWNERS = {"vllm": "vllm", "sglang": "sglang", "llama.cpp": "llamacpp", "ollama": "library"}
_OWN_ROUTES = {
    "vllm": ("/pooling",),
    "sglang": ("/classify",),
    "ollama": ("/api/generate", "/api/chat"),
}


@dataclass(frozen=True)
class Choice:
    text: str
    logprobs: tuple[float, ...] | None = (-0.5,)
    """One for each token."""
    truncated: bool = False


@dataclass(frozen=True)
class Raw:
    status: int = 200
    body: object = None
    """Bytes, an iterator of bytes, or anything that JSON can hold."""
    headers: dict = field(default_factory=dict)


def error(status, message, **headers):
    headers = {name.replace("_", "-"): text for name, text in headers.items()}
    return Raw(status, {"error": {"message": message}}, headers)


def opened(notes=None, **settings):
    """For `async with`: a run's models. What they tell the user is added to `notes`."""
    return Models(ProverSettings(**settings), ([] if notes is None else notes).append)


HANG_UP = Raw(0)
"""Closes the connection without a reply."""


@dataclass(frozen=True)
class Request:
    path: str
    body: dict
    headers: dict
    """With names in lower case."""

    @property
    def messages(self):
        return self.body.get("messages", [])

    @property
    def prompt(self):
        """The raw text, or the contents of all the messages. A token here is one character."""
        for key in ("prompt", "input", "text", "input_ids"):
            if (given := self.body.get(key)) is not None:
                return given if isinstance(given, str) else "".join(map(chr, given))
        return "\n".join(message["content"] for message in self.messages)

    @property
    def count(self):
        return self.body.get("n", 1)


class ScriptedServer:
    def __init__(self, script, *, flavour="openai", delay=0.0, models=("m",), slots=4, key=None):
        assert flavour in FLAVOURS
        self.script, self.flavour, self.delay = script, flavour, delay
        self.models, self.slots, self.key = models, slots, key
        self.requests = []
        """Every POST but those that load or tokenise, in order of arrival."""
        self.most_at_once = 0
        self.pages = {}
        """What a GET of each path gets, in place of the flavour's own answer."""
        self.stopped = threading.Event()
        """A script that must hang waits for this."""
        self._busy, self._lock, self._connections = 0, threading.Lock(), set()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def spec(self, model=None):
        return f"{model or self.models[0]}@{self.url}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Goes down, cutting the connections that are open. A script may call this."""
        self.stopped.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _get(self, path):
        if path in self.pages:
            page = self.pages[path]
            return page() if callable(page) else page
        if path == "/v1/models":
            owner = _OWNERS.get(self.flavour, "someone")
            return Raw(body={"data": [{"id": name, "owned_by": owner} for name in self.models]})
        if (self.flavour, path) == ("llama.cpp", "/props"):
            return Raw(body={"total_slots": self.slots})
        if (self.flavour, path) == ("ollama", "/api/version"):
            return Raw(body={"version": "0.13.0"})
        return error(404, "Not Found")

    def _post(self, request):
        if self.flavour == "ollama" and not request.body.keys() & {"prompt", "messages"}:
            name = request.body["model"]
            missing = Raw(404, {"error": f"model '{name}' not found"})
            return Raw(body={"done": True}) if name in self.models else missing
        if self.flavour in ("vllm", "sglang") and request.path == "/tokenize":
            return Raw(body={"tokens": [ord(character) for character in request.prompt]})
        with self._lock:
            self.requests.append(request)
            self._busy += 1
            self.most_at_once = max(self.most_at_once, self._busy)
        try:
            if refusal := self._refusal(request):
                return refusal
            self.stopped.wait(self.delay)
            reply = self.script(request)
            return reply if isinstance(reply, Raw) else Raw(body=self._shaped(request, reply))
        finally:
            with self._lock:
                self._busy -= 1

    def _refusal(self, request):
        body = request.body
        own = _OWN_ROUTES.get(self.flavour, ())
        if request.path not in ("/v1/completions", "/v1/chat/completions", *own):
            return error(404, "Not Found")
        greedy = body.get("temperature") == 0 and not body.get("use_beam_search")
        if self.flavour == "vllm" and greedy and request.count > 1:
            return error(400, f"n must be 1 when using greedy sampling, got {request.count}.")
        if self.flavour == "llama.cpp" and request.count > self.slots:
            return error(400, "n_cmpl cannot be greater than the number of slots")
        return None

    def _shaped(self, request, reply):
        if request.path == "/pooling":
            return {"data": [{"data": [[0.0], [reply]]}], "usage": {"prompt_tokens": 2}}
        if request.path == "/classify":
            return {"embedding": [reply], "meta_info": {"prompt_tokens": 2}}
        listed = reply if isinstance(reply, list) else [reply]
        choices = [c if isinstance(c, Choice) else Choice(c) for c in listed]
        choices = list(islice(cycle(choices), request.count))
        if request.path.startswith("/api/"):
            return _ollama_reply(request, choices[0])
        counted = choices[:1] if self.flavour == "llama.cpp" else choices
        return {
            "choices": [self._choice(request, *numbered) for numbered in enumerate(choices)],
            "usage": {
                "prompt_tokens": len(request.prompt.split()),
                "completion_tokens": sum(len(choice.logprobs or "x") for choice in counted),
            },
        }

    def _choice(self, request, index, choice):
        shaped = {"index": index, "finish_reason": "length" if choice.truncated else "stop"}
        if request.messages:
            shaped["message"] = {"role": "assistant", "content": choice.text}
        else:
            shaped["text"] = choice.text
        asked = request.body.get("logprobs")
        if asked is None or asked is False or choice.logprobs is None:
            shaped["logprobs"] = None
        elif request.messages or self.flavour == "llama.cpp":
            shaped["logprobs"] = {"content": _tokens(choice)}
        else:
            shaped["logprobs"] = {"token_logprobs": choice.logprobs}
        return shaped


def _tokens(choice):
    return [{"token": "t", "logprob": logprob} for logprob in choice.logprobs]


def _ollama_reply(request, choice):
    reply = {
        "done": True,
        "done_reason": "length" if choice.truncated else "stop",
        "prompt_eval_count": len(request.prompt.split()),
        "eval_count": len(choice.logprobs or "x"),
    }
    if request.body.get("logprobs") and choice.logprobs:
        reply["logprobs"] = _tokens(choice)
    if request.messages:
        return {**reply, "message": {"role": "assistant", "content": choice.text}}
    return {**reply, "response": choice.text}


class _Http(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        connections = self.server.owner._connections
        connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        connections.discard(self.connection)

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(self._denial() or self.server.owner._get(self.path))

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        headers = {name.lower(): text for name, text in self.headers.items()}
        request = Request(self.path, json.loads(data), headers)
        self._send(self._denial() or self.server.owner._post(request))

    def _denial(self):
        key, given = self.server.owner.key, self.headers["Authorization"]
        if key and given != f"Bearer {key}":
            return error(401, f"Incorrect API key provided: {given}")
        return None

    def _send(self, reply):
        if reply is HANG_UP:
            raise ConnectionResetError
        self.send_response(reply.status)
        for name, text in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, text)
        if isinstance(reply.body, Iterator):
            pieces = reply.body
            self.send_header("Connection", "close")
        else:
            is_bytes = isinstance(reply.body, bytes)
            pieces = [reply.body if is_bytes else json.dumps(reply.body).encode()]
            self.send_header("Content-Length", str(len(pieces[0])))
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece)
