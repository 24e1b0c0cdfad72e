"""`tacwright serve` in a process of its own, on a free port of loopback."""

import json
import os
import re
import socket
from contextlib import contextmanager
from dataclasses import dataclass
from subprocess import Popen

import httpx2
import psutil
from support.commands import PATIENCE, running

KEY = "open sesame"
ENDLESS = "theorem t : True := by sleep 900000"
"""It takes no CPU, and no cancel token stops it."""
FATAL = "theorem t : 1 <<< 100000000000 = 2 := by simp"


@dataclass
class Served:
    process: Popen
    port: int
    http: httpx2.Client
    greeting: str
    """What it said before it listened."""

    def post(self, path, **body):
        reply = self.http.post(path, content=json.dumps(body))
        assert reply.status_code == 200, reply.text
        return reply.json()

    def check(self, code, **options):
        options = {"timeout": PATIENCE, **options}
        return self.post("/api/check", snippets=[{"id": "a", "code": code}], **options)["results"][
            0
        ]

    def figure(self, name):
        """From /metrics. `name` has its labels."""
        found = re.search(f"^{re.escape(name)} (.*)", self.http.get("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0

    def send(self, path, body, *headers):
        """A connection on which a request has gone out, and nothing has been read."""
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        lines = [f"POST {path} HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
        lines += [f"Authorization: {KEY}", *(headers or [f"Content-Length: {len(content)}"])]
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + content)
        return connection

    def workers(self):
        return psutil.Process(self.process.pid).children()


@contextmanager
def serving(*flags, key=None, cwd=None, env=None):
    env = {
        **os.environ,
        "TACWRIGHT_SERVER_KEY": key or "",
        "LEAN_SERVER_API_KEY": "",
        **(env or {}),
    }
    with running("serve", "--port", 0, "--max-timeout", PATIENCE, *flags, env=env, cwd=cwd) as run:
        said = ""
        while not (found := re.search(r"Listening on (http://127.0.0.1:(\d+))", said)):
            line = run.stderr.readline()
            assert line, said
            said += line
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        options = {"base_url": found[1], "headers": headers, "timeout": PATIENCE}
        with httpx2.Client(**options, trust_env=False) as http:
            yield Served(run, int(found[2]), http, said)
        run.kill()
        said = run.stderr.read()
        assert "Traceback" not in said, said
