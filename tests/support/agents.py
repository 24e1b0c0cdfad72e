"""`tacwright mcp` in a process of its own, behind the official client."""

import asyncio
import json
import os
from contextlib import asynccontextmanager

import psutil
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from support.commands import COMMAND, PATIENCE


class Agent:
    def __init__(self, client, process, folder):
        self.client, self.process, self.folder = client, process, folder

    def file(self, text, name="A.lean"):
        (self.folder / name).write_bytes(text.encode())
        return self.folder / name

    async def send(self, tool, progress=None, **arguments):
        given = json.loads(json.dumps(arguments, default=str))
        return await self.client.call_tool(tool, given, PATIENCE, progress)

    async def call(self, tool, **arguments):
        result = await self.send(tool, **arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def error(self, tool, **arguments):
        result = await self.send(tool, **arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text

    def workers(self):
        return set(self.process.children(recursive=True))


@asynccontextmanager
async def connected(folder, *flags, **options):
    """The client must be opened and closed by one task, which a fixture's two halves are not."""
    arguments = [*COMMAND[1:], "mcp", "--jobs", "1", *map(str, flags)]
    server = StdioServerParameters(
        command=COMMAND[0], args=arguments, env=dict(os.environ), cwd=folder
    )
    opened, finished = asyncio.get_running_loop().create_future(), asyncio.Event()
    before = set(psutil.Process().children())

    async def hold():
        with (folder / "server.log").open("w") as log:
            async with Client(stdio_client(server, log), **options) as client:
                (process,) = set(psutil.Process().children()) - before
                opened.set_result(Agent(client, process, folder))
                await finished.wait()

    holder = asyncio.create_task(hold())
    try:
        await asyncio.wait([opened, holder], return_when=asyncio.FIRST_COMPLETED)
        if opened.done():
            yield opened.result()
    finally:
        finished.set()
        await holder
    assert "Traceback" not in (folder / "server.log").read_text()
