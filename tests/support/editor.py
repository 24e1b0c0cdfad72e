"""An editor's side of Lean's real language server."""

import json
import os
import queue
import subprocess
import threading
from contextlib import contextmanager
from itertools import count

from support.commands import PATIENCE

from tacwright.lean.toolchain import INSIDE


def as_a_user(toolchain, **more):
    """The environment of a Lean that Tacwright has not started."""
    return {name: value for name, value in toolchain.environment().items() if name != INSIDE} | more


class Editor:
    """It has one file open, which is never saved."""

    def __init__(self, server, file):
        self._server, self._uri, self._ids = server, file.as_uri(), count()
        self._messages, self._version, self.text = queue.Queue(), 0, ""
        self.diagnostics = []
        threading.Thread(target=self._listen, daemon=True).start()
        self._request("initialize", processId=None, rootUri=None, capabilities={})
        self._send(method="initialized", params={})

    def type(self, text):
        """Returns at once."""
        self._version += 1
        self.text, document = text, {"uri": self._uri, "version": self._version}
        if self._version == 1:
            opened = {**document, "languageId": "lean4", "text": text}
            self._send(method="textDocument/didOpen", params={"textDocument": opened})
        else:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self._send(method="textDocument/didChange", params=change)

    def show(self, text):
        """The messages for a new text, as (severity, line, text), once Lean is done with it."""
        self.type(text)
        self._request("textDocument/waitForDiagnostics", uri=self._uri, version=self._version)
        kinds = {1: "error", 2: "warning", 3: "info"}
        return [
            (kinds[one["severity"]], one["range"]["start"]["line"] + 1, one["message"])
            for one in self.diagnostics
        ]

    def clicked(self, line):
        """The text after the code action that is offered for the tactic on that line."""
        (place,) = {
            json.dumps(one["range"])
            for one in self.diagnostics
            if one["range"]["start"]["line"] + 1 == line and one["severity"] == 3
        }
        document, context = {"uri": self._uri}, {"diagnostics": []}
        action, *_ = self._request(
            "textDocument/codeAction",
            textDocument=document,
            range=json.loads(place),
            context=context,
        )
        (edit,) = action["edit"]["documentChanges"][0]["edits"]
        start, stop = (self._offset(edit["range"][end]) for end in ("start", "end"))
        return self.text[:start] + edit["newText"] + self.text[stop:]

    def _offset(self, position):
        *above, own = self.text.split("\n")[: position["line"] + 1]
        before = own.encode("utf-16-le")[: 2 * position["character"]].decode("utf-16-le")
        return len("\n".join([*above, before]))

    def _request(self, method, **params):
        self._send(id=(number := next(self._ids)), method=method, params=params)
        while True:
            message = self._messages.get(timeout=PATIENCE)
            if message.get("method") == "textDocument/publishDiagnostics":
                self.diagnostics = message["params"]["diagnostics"]
            elif message.get("id") == number and "method" not in message:
                return message["result"]

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _listen(self):
        while header := self._server.stdout.readline():
            self._server.stdout.readline()
            self._messages.put(json.loads(self._server.stdout.read(int(header.split()[1]))))


@contextmanager
def editing(toolchain, project, name="Demo.lean", **variables):
    with subprocess.Popen(
        [toolchain.tool("lake"), "serve"],
        cwd=project,
        env=as_a_user(toolchain, **variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as server:
        try:
            yield Editor(server, project / name)
        finally:
            os.killpg(server.pid, 9)
