"""`--model` under `serve`, `mcp` and the tactic, with a scripted reply and real Lean."""

import pytest
from support.agents import connected
from support.commands import PATIENCE, tacwright
from support.editor import editing
from support.projects import write_files
from support.servers import ScriptedServer
from support.service import serving
from support.stock import stock_complaints

from tacwright.server.editor import client
from tacwright.server.editor.address import ProcessAddress

STATEMENT = "theorem t : ∃ s : String, s.length = 9 ∧ s.front = 'q'"
WITNESS = '"quadratic"'
REPLY = f"```lean\n{STATEMENT} := by\n  exact ⟨{WITNESS}, by decide, by decide⟩\n```"
FLAGS = ("--expansions", 1, "--width", 10)


@pytest.fixture
def model():
    with ScriptedServer(lambda _: REPLY) as server:
        yield server


def test_serve(model, context):
    with serving("--jobs", 1, "--model", model.spec(), *FLAGS) as server:
        reply = server.post("/api/prove", formal_statement=STATEMENT, timeout=PATIENCE)
    assert reply["valid"] and WITNESS in reply["proof"] and len(model.requests) == 1
    assert stock_complaints(context, f"{STATEMENT} := by{reply['proof']}") == []


async def test_mcp(model, context, tmp_path):
    async with connected(tmp_path, "--model", model.spec(), "--timeout", 600, *FLAGS) as agent:
        file = agent.file(f"{STATEMENT} := by\n  sorry\n")
        (hole,) = (await agent.call("prove", file=file, write=True))["holes"]
    assert (hole["outcome"], hole["requests"]) == ("proved", 1) and WITNESS in file.read_text()
    assert stock_complaints(context, file.read_text()) == []


def test_the_tactic(model, context, tmp_path):
    toolchain = context.program.toolchain
    settings = f'model = "{model.spec()}"\ntimeout = 600\njobs = 1\nexpansions = 1\nwidth = 10'
    files = {
        "lakefile.toml": 'name = "demo"\n[[lean_lib]]\nname = "Demo"\n',
        "Demo.lean": "",
        "tacwright.toml": f"[prove]\n{settings}\n",
    }
    project = write_files(tmp_path, files)
    assert tacwright("init", project, "--lean", toolchain.prefix).returncode == 0
    try:
        with editing(toolchain, project) as editor:
            messages = editor.show(f"import Tacwright\n{STATEMENT} := by\n  tacwright\n")
    finally:
        client.stop(ProcessAddress.of(project))
    ((severity, _, message),) = messages
    assert severity == "info" and WITNESS in message and len(model.requests) == 1
