"""Describes what a Tacwright offers, as facts that a later one must keep.

It goes only through the command line and `tacwright.__all__`, so it runs on any release. A fact
that starts with `needs` is a demand on the caller: those may go, and no new one may come.
"""

import dataclasses
import enum
import inspect
import json
import re
import subprocess
import sys

from support.agents import connected
from support.commands import PATIENCE, json_lines
from support.service import serving

import tacwright

EVAL = ("eval", "problems.jsonl", "--run", "eval", "--passes", 2, "--json")
ITERATE = ("iterate", "iterate.toml", "--run", "iterate", "--jobs", 1, "--json")
SELFPLAY = ("selfplay", "selfplay.toml", "--run", "selfplay", "--jobs", 1, "--json")
EXTRACT = ("extract", "Logic.lean", "--out", "data", "--validation", 0, "--test", 0, "--json")
CRITIC = ("train", "critic", "data", "--base", "policy", "--out", "critic", "--json")
PLANNED = ("prove", "Planned.lean", "--plan", "plan.txt", "--json")
READ_ONLY = {
    "verify": ("verify", "Logic.lean", "--json"),
    "problems": ("problems", "problems.jsonl", "--json"),
    "problems --check": ("problems", "problems.jsonl", "--check", "--jobs", 1, "--json"),
    "doctor": ("doctor", "--json"),
}

_SEVERAL = """
import contextlib, io, json, runpy, sys
results = []
for arguments in json.loads(sys.argv[1]):
    sys.argv, status = ["tacwright", *arguments], 0
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(out):
        try:
            runpy.run_module("tacwright", run_name="__main__")
        except SystemExit as end:
            status = int(end.code or 0)
    results.append([status, out.buffer.getvalue().decode()])
print(json.dumps(results))
"""


def in_one_process(*commands, cwd=None):
    """Each command's status and output. Python and torch, which cost most, start only once."""
    lines = json.dumps([list(map(str, command)) for command in commands])
    done = subprocess.run(
        [sys.executable, "-c", _SEVERAL, lines],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    print(done.stderr)
    return json.loads(done.stdout)


def fields(output):
    """The paths of the fields in a command's JSON lines."""

    def paths(value, path):
        if isinstance(value, list):
            for item in value:
                yield from paths(item, path)
        elif isinstance(value, dict):
            for key, item in value.items():
                yield f"{path}.{key}"
                # These have figures or names for keys, which differ from run to run.
                if key not in ("stages", "outcomes", "packages"):
                    yield from paths(item, f"{path}.{key}")

    return set(paths(json_lines(output), ""))


def command_facts():
    facts, commands = set(), [()]
    while commands:
        pages = in_one_process(*((*command, "--help") for command in commands))
        below = []
        for command, (_, page) in zip(commands, pages, strict=True):
            name = " ".join(("tacwright", *command))
            facts.add(name)
            options, _, listed = page.partition("\nCommands:\n")
            below += [(*command, word) for word in re.findall(r"^  (\w+)  ", listed, re.MULTILINE)]
            for entry in re.split(r"\n(?=  -)", options)[1:]:
                spelling = re.split(r"  |\n", entry.strip())[0]
                value = " VALUE" * bool(re.search(r" [^-/]", spelling))
                for flag in re.findall(r"--[\w-]+", spelling):
                    facts.add(f"{name} {flag}{value}")
                    if "[required]" in entry:
                        facts.add(f"needs {name}: {flag}")
        commands = below
    return facts


def python_facts():
    facts = set()
    for name in tacwright.__all__:
        value = getattr(tacwright, name)
        facts.add(name)
        if isinstance(value, enum.EnumType):
            facts |= {f"{name}.{member.name} = {member.value}" for member in value}
        elif inspect.isclass(value):
            own = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
            members = {*dir(value), *(field.name for field in own)} - set(dir(Exception))
            facts |= {f"{name}.{member}" for member in members if not member.startswith("_")}
        elif inspect.isfunction(value):
            facts.add(f"{name} is a coroutine: {inspect.iscoroutinefunction(value)}")
            for place, given in enumerate(inspect.signature(value).parameters.values()):
                if given.kind in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
                    facts.add(f"{name} takes {given.kind.description} arguments")
                    continue
                facts.add(f"{name} takes {given.name}")
                if given.kind is not given.KEYWORD_ONLY:
                    facts.add(f"{name} takes {given.name} in place {place}")
                if given.default is given.empty:
                    facts.add(f"needs {name}: {given.name}")
    return facts


def _schema_facts(owner, schema, whole, *, is_input):
    """The fields and the named values of a JSON schema. `whole` is what its references start at."""
    facts = set()

    def visit(node, path, above):
        if "$ref" in node and node["$ref"] not in above:
            target = whole
            for part in node["$ref"].split("/")[1:]:
                target = target[part]
            visit(target, path, (*above, node["$ref"]))
        for inner in (*node.get("anyOf", ()), *node.get("allOf", ()), node.get("items")):
            if inner:
                visit(inner, path, above)
        facts.update(f"{path} = {value}" for value in node.get("enum", ()))
        for key, inner in node.get("properties", {}).items():
            facts.add(f"{path}.{key}")
            if is_input and key in node.get("required", ()):
                facts.add(f"needs {path}: {key}")
            visit(inner, f"{path}.{key}", above)

    visit(schema, owner, ())
    return facts | {owner}


def route_facts():
    with serving("--jobs", 1) as served:
        whole = served.http.get("/api/openapi.json").json()
        unlisted = ("/", "/health/", "/docs", "/openapi.json")
        facts = {f"GET {path}" for path in unlisted if served.http.get(path).status_code == 200}
    for path, methods in whole["paths"].items():
        for method, route in methods.items():
            name = f"{method.upper()} {path}"
            facts.add(name)
            parts = {"request": route.get("requestBody"), "reply": route["responses"].get("200")}
            for side, part in parts.items():
                for content in (part or {}).get("content", {}).values():
                    schema, is_input = content["schema"], side == "request"
                    facts |= _schema_facts(f"{name} {side}", schema, whole, is_input=is_input)
    return facts


async def tool_facts(folder):
    async with connected(folder) as agent:
        tools = (await agent.client.list_tools()).tools
    facts = set()
    for tool in tools:
        given, result = tool.input_schema, tool.output_schema
        facts |= _schema_facts(f"{tool.name} arguments", given, given, is_input=True)
        facts |= _schema_facts(f"{tool.name} result", result, result, is_input=False)
    return facts


def broken_promises(pinned, facts):
    """What a program that was written against `pinned` would trip over."""
    lost = {fact for fact in set(pinned) - facts if not fact.startswith("needs ")}
    demands = {fact for fact in facts - set(pinned) if fact.startswith("needs ")}
    return sorted(lost | {d for d in demands if d[6:].rpartition(": ")[0] in pinned})
