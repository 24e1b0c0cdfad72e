"""A chat server on loopback, whose replies come from a function."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def relay(name: str, answer: Callable[[list[dict[str, str]]], str]) -> Iterator[str]:
    """`answer` is given the messages. This yields the model, as `MODEL@URL`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_json({"data": [{"id": name}]})

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = {"content": answer(body["messages"])}
            self.send_json({"choices": [{"message": message, "finish_reason": "stop"}]})

        def send_json(self, value: object) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{name}@http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
