"""`tacwright mcp` between calls: warmth, changes on disk, cancellation, and how it ends."""

import asyncio
import json
import signal
import subprocess

import psutil
import pytest
from support.agents import connected
from support.commands import PATIENCE, has_ended, running, tacwright, wait_until
from support.projects import lake_build, write_files
from support.servers import ScriptedServer, error

EASY = "theorem t (n : Nat) : n < n + 1 := by\n  sorry\n"
COUNTED = '#eval do (← IO.FS.Handle.mk "runs.txt" .append).putStr "x"\n'
ENDLESS = {"alternatives": ["repeat skip", "omega"], "timeout": 10 * PATIENCE, "write": True}


@pytest.fixture(scope="module")
async def agent(context, tmp_path_factory):
    """It shakes hands as clients did before the protocol had discovery."""
    folder = tmp_path_factory.mktemp("agent")
    async with connected(folder, "--timeout", PATIENCE, mode="legacy") as opened:
        yield opened
        workers = opened.workers()
    assert all(map(has_ended, [opened.process, *workers]))


async def goals(agent, file):
    return [hole["goals"] for hole in (await agent.call("try_tactics", file=file))["holes"]]


async def test_a_file_is_elaborated_again_only_once_it_has_changed(agent):
    # What follows a hole is never shared between texts, so `runs.txt` counts elaborations.
    file, runs = agent.file(EASY + COUNTED), agent.folder / "runs.txt"
    assert await goals(agent, file) == [["n : Nat\n⊢ n < n + 1"]]
    workers = agent.workers()
    await agent.call("try_tactics", file=file, tactics=["skip"])
    assert runs.read_text() == "x"
    assert (await agent.call("prove", file=file))["holes"][0]["outcome"] == "proved"
    runs.unlink()
    await agent.call("try_tactics", file=file, tactics=["skip"])
    assert not runs.exists()

    agent.file(EASY.replace("1", "0") + COUNTED)
    result = await agent.call("try_tactics", file=file, tactics=["omega"])
    assert (result["tactics"][0]["status"], runs.read_text()) == ("error", "x")
    assert agent.workers() == workers != set()


async def test_a_worker_that_died_between_calls_is_replaced(agent):
    file = agent.file(EASY)
    await goals(agent, file)
    for worker in agent.workers():
        worker.kill()
    result = await agent.call("try_tactics", file=file, tactics=["omega"])
    assert result["tactics"][0]["audit"]["outcome"] == "proved"


async def test_calls_may_overlap(agent):
    files = [agent.file(EASY.replace("1", str(n)), f"F{n}.lean") for n in range(10)]
    calls = [agent.call("try_tactics", file=file, tactics=["omega"]) for file in files]
    audits = [result["tactics"][0]["audit"] for result in await asyncio.gather(*calls)]
    assert [audit and audit["outcome"] for audit in audits] == [None] + ["proved"] * 9


async def test_a_cancelled_call_frees_its_worker_and_writes_nothing(agent):
    file, told, under_way = agent.file(EASY), [], asyncio.Event()

    async def progress(value, total, message):
        told.append(value)
        if (total, message) == (3, "trying repeat skip"):
            under_way.set()

    call = asyncio.create_task(agent.send("try_tactics", progress, file=file, **ENDLESS))
    await asyncio.wait_for(under_way.wait(), PATIENCE)
    call.cancel()
    await asyncio.wait([call])
    result = await agent.call("try_tactics", file=file, tactics=["omega"])
    assert (result["tactics"][0]["status"], file.read_text()) == ("closed", EASY)
    assert len(told) > 1
    assert told == sorted(set(told))


async def test_rebuilt_imports_are_noticed_however_deep(agent, context, tmp_path):
    files = {
        "lakefile.toml": 'name = "shop"\n[[lean_lib]]\nname = "Shop"\nglobs = ["Shop.+"]\n',
        "Shop/Deep.lean": "theorem fact : 1 < 2 := by decide\n",
        "Shop/Base.lean": "import Shop.Deep\n",
        "Use.lean": "import Shop.Base\ntheorem t : 1 < 2 := sorry\n",
    }
    use = {"file": write_files(tmp_path, files) / "Use.lean", "tactics": ["exact fact"]}
    assert "run `lake build`" in await agent.error("try_tactics", **use)
    lake_build(context, tmp_path, "Shop.Base")
    before = agent.workers()
    result = await agent.call("try_tactics", **use)
    assert (result["tactics"][0]["audit"]["outcome"], result["notes"]) == ("proved", [])
    (worker,) = agent.workers() - before

    write_files(tmp_path, {"Shop/Deep.lean": "theorem fact : 1 < 2 := sorry\n"})
    for _ in range(2):
        assert "run `lake build`" in (await agent.call("try_tactics", **use))["notes"][0]
    assert not has_ended(worker)

    lake_build(context, tmp_path, "Shop.Deep")
    assert (await agent.call("try_tactics", **use))["tactics"][0]["status"] == "refused"
    assert has_ended(worker)


async def test_settings_are_read_at_each_call_and_models_are_kept(agent, tmp_path):
    text = "opaque f : Nat\ntheorem a : f = 1 := sorry\ntheorem b : f = 1 := sorry\n"
    file = write_files(tmp_path, {"A.lean": text}) / "A.lean"
    reply = ["exact a"]
    with ScriptedServer(lambda _: reply[0], flavour="vllm") as server:
        settings = f'policy = "{server.spec()}"\nformat = "bfs-prover"\nassume-sorried = true\n'
        settings += "remember = false\n"
        write_files(tmp_path, {"tacwright.toml": settings})
        (hole,) = (await agent.call("prove", file=file, line=3))["holes"]
        assert (hole["outcome"], hole["assumes"]) == ("conditional", ["a"])
        # A server is asked for its models only when it is first reached.
        server.models, reply[0] = ("another",), error(401, "wrong key")
        result = await agent.call("prove", file=file, line=3, timeout=PATIENCE + 1)
        assert result["holes"][0]["outcome"] == "model_error"
        assert "wrong key" in result["error"]
    write_files(tmp_path, {"tacwright.toml": "passes = 0\n"})
    assert "tacwright.toml: passes" in await agent.error("prove", file=file)


def send(server, **message):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    server.stdin.flush()


@pytest.mark.parametrize(
    ("ending", "status"), [(None, 0), (signal.SIGTERM, 130), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_no_lean_outlives_it_and_its_output_is_all_protocol(context, tmp_path, ending, status):
    text = '#eval IO.println "no JSON"\n' + EASY
    file = write_files(tmp_path, {"A.lean": text}) / "A.lean"
    client = {"name": "test", "version": "1"}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call = {"name": "try_tactics", "arguments": {"file": str(file), **ENDLESS}}
    with running("mcp", "--jobs", 1, stdin=subprocess.PIPE, cwd=tmp_path) as server:
        send(server, id=1, method="initialize", params=greeting)
        lines = [server.stdout.readline()]
        send(server, method="notifications/initialized")
        send(server, id=2, method="tools/call", params={**call, "_meta": {"progressToken": 1}})
        while "trying repeat skip" not in lines[-1]:
            lines.append(server.stdout.readline())
            assert lines[-1], server.stderr.read()
        (worker,) = psutil.Process(server.pid).children(recursive=True)
        if ending:
            server.send_signal(ending)
        else:
            server.stdin.close()
        assert server.wait(PATIENCE) == status
        wait_until(lambda: has_ended(worker))
        assert {json.loads(line)["jsonrpc"] for line in [*lines, *server.stdout]} == {"2.0"}
        assert server.stderr.read() == ""
    assert file.read_text() == text


def test_bad_flags_stop_it_before_it_serves(tmp_path):
    done = tacwright("mcp", "--project", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "no lakefile" in done.stderr
