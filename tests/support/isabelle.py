"""A stand-in for `isabelle server`, on loopback. It proves nothing.

Its replies are those that isabelle-client recorded from Isabelle2025-2, with our theory's name and
messages put in. A theory goes through unless it has one of the words that `_use` looks for.
"""

import json
import os
import re
import socketserver
import sys
from importlib.util import find_spec
from pathlib import Path

PASSWORD = "test_password"
COMMANDS = (
    "theory end context lemma theorem definition axiomatization declare ML ML_val ML_prf setup "
    "text thm term value notepad oops sorry \\<proof> by proof qed done apply have show using "
    "assume fix then . .. { } sledgehammer solve_direct invented_by_an_import"
)


class StandIn:
    """Puts an `isabelle` in `folder`, and reads what it was asked."""

    def __init__(self, folder):
        self._log = folder / "requests.jsonl"
        self._log.touch()
        program = folder / "isabelle"
        program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" "{self._log}"\n')
        program.chmod(0o755)
        self.path = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def requests(self, command):
        every = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [request for request in every if request["command"] == command]

    def theories(self):
        return [request["text"] for request in self.requests("use_theories")]


def _recorded(name):
    home = Path(find_spec("isabelle_client").origin).parent
    return (home / "resources" / "isabelle-responses" / name).read_text()


def _parts(name):
    """A recording up to its last message, and the body of that."""
    before, _, last = _recorded(name).rpartition("FINISHED ")
    return re.sub(r"\d+\n\Z", "", before), json.loads(last)


def _framed(kind, body):
    message = f"{kind} {json.dumps(body)}\n"
    return f"{len(message)}\n{message}"


def _use(name, text):
    """The reply; one that stops short leaves its task running."""

    def line_of(word):
        return text.count("\n", 0, text.index(word)) + 1

    wrong = re.search("wrong_method|ill_typed|unfinished|audit_breaks", text)
    before, body = _parts("use_theories.Fail" if wrong else "use_theories")
    node, status = body["nodes"][0], body["nodes"][0]["status"]
    if "loops" in text:
        return before
    if "dies" in text:
        os._exit(1)
    if "garbles" in text:
        return before + "5\n# !!!"
    if "Missing" in text or "fails_oddly" in text:
        message = 'Cannot load theory "Missing"' if "Missing" in text else "Out of memory"
        return before + _framed("FAILED", {"task": body["task"], "message": message})
    if "other_theory" not in text:
        node["theory_name"] = f"Draft.{name}"
    if wrong:
        error = node["messages"][-1]
        error["pos"]["line"] = line_of("ML \\<open>" if wrong[0][0] in "ua" else wrong[0])
        if wrong[0] == "unfinished":
            error["message"] = 'Bad context for command "ML" -- using reset state'
    elif "says_nothing" not in text:
        node["messages"] += [{"kind": "writeln", "message": each} for each in _output(name, text)]
    status["consolidated"] = "stalls" not in text
    status["canceled"] = "interrupted" in text
    status["unprocessed"] = int("leaves_some" in text)
    body["ok"] = "yes" if "mistypes" in text else body["ok"]
    body["task"] = "another" if "other_task" in text else body["task"]
    return before + _framed("FINISHED", body)


def _output(name, text):
    said = {"commands": COMMANDS, "lemma": "List.rev_rev_ident rev (rev ?xs) =\n  ?xs"}
    oracles = ["Pure.skip_proof"] * bool(re.search("sorry|by cheated", text))
    oracles += ["Code_Generator.holds_by_evaluation"] * ("by eval" in text)
    said["oracles"] = "" if os.environ.get("BLIND_AUDIT") else " ".join(oracles)
    for mark, kind in re.findall(r'"([0-9a-f]{32}) (\w+)', text):
        yield f"{mark} {kind} {said.get(kind, '')}"
        if kind == "lemma":
            yield f"{mark} lemma HOL.refl ?t = ?t"
    if "\nsolve_direct\n" in text:
        seed, goal = re.findall(rf"_{name}:(.*)", text)
        found = f"solve_direct: the current goal can be solved directly with\n  seed_{name}: P"
        yield found if seed == goal else "No proof found"


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        if self.rfile.readline().decode().strip() != PASSWORD:
            return
        self.wfile.write(b'OK {"isabelle_id":"mock","isabelle_name":"Isabelle2025-2"}\n')
        for line in self.rfile:
            command, _, rest = line.decode().strip().partition(" ")
            request = {"command": command, **json.loads(rest or "{}")}
            if command == "use_theories":
                [name] = request["theories"]
                request["text"] = Path(request["master_dir"], f"{name}.thy").read_text()
            with Path(sys.argv[1]).open("a") as log:
                log.write(json.dumps({**request, "pid": os.getpid()}) + "\n")
            if command == "use_theories":
                reply = _use(name, request["text"])
            elif request.get("session", "HOL") != "HOL":
                reply = 'OK {"task":"t"}\nFAILED {"task":"t","message":"Undefined session"}\n'
            else:
                reply = _recorded(command)
            self.wfile.write(reply.encode())
            if command == "shutdown":
                os._exit(0)


if __name__ == "__main__":
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        port = server.server_address[1]
        print(f'server "stand-in" = 127.0.0.1:{port} (password "{PASSWORD}")', flush=True)
        server.serve_forever()
