import sys

import pytest
from support.servers import ScriptedServer

from tacwright.core.errors import ModelUnavailable
from tacwright.learning.recipe import ServerConfig
from tacwright.learning.serving import ModelServer


def noting(*words):
    return [sys.executable, "-c", "import sys; print(*sys.argv[1:])", *words]


async def test_the_server_is_restarted_once_for_each_checkpoint(tmp_path):
    with ScriptedServer(lambda _: "omega") as running:
        url = running.spec("m").partition("@")[2]
        table = ServerConfig(url=url, restart=noting("up", "{checkpoint}"), stop=noting("down"))
        server = ModelServer(table, tmp_path, tmp_path / "log")
        assert await server.serve("a b; c") == f"a b; c@{url}"
        await server.serve("a b; c")
        await server.stop()
        await server.stop()
        await server.serve("a b; c")
        await server.serve("next")
    log = (tmp_path / "log").read_text().splitlines()
    assert log == ["up a b; c", "down", "up a b; c", "up next"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ([sys.executable, "-c", "raise SystemExit(3)"], "ended with status 3; see"),
        (["./no-such-program"], "cannot be run"),
    ],
)
async def test_a_command_that_fails_stops_the_run(tmp_path, command, message):
    with ScriptedServer(lambda _: "omega") as running:
        table = ServerConfig(url=running.spec("m").partition("@")[2], restart=command)
        with pytest.raises(ModelUnavailable, match=f"server.restart: .*{message}"):
            await ModelServer(table, tmp_path, tmp_path / "log").serve("a")
