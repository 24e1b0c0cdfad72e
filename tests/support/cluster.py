"""Real Ray nodes on loopback, and work for them to do. They import this module too."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from tacwright.executors.cluster.loopback import LoopbackNode


def node(name, joins=None, gpus=0, **environment):
    """It has one core. `joins` is the head node."""
    environment = {key: str(value) for key, value in environment.items()}
    path = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
    environment |= {"PYTHONPATH": os.pathsep.join(filter(None, path)), "NODE_NAME": name}
    address = joins and joins.address()
    return LoopbackNode(1, joins=address, gpus=gpus, name=name, environment=environment)


def processes(node):
    return psutil.Process(node.process.pid).children(recursive=True)


def leans(*nodes):
    """The Lean workers that are running on them."""
    found = []
    for process in (process for node in nodes for process in processes(node)):
        with suppress(psutil.Error):
            if any(word.startswith("/dev/fd/") for word in process.cmdline()):
                found.append(process)
    return found


async def whereabouts(pool, context):
    return os.environ["NODE_NAME"], (context.folder, context.setup.module)


async def fail(pool, context):
    raise KeyError("on purpose")
