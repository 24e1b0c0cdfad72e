"""Opens the executor that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path

from tacwright.core.errors import Notify, SetupError
from tacwright.core.settings import Settings
from tacwright.executors.executor import Executor
from tacwright.executors.isabelle import IsabelleExecutor
from tacwright.executors.local import LocalExecutor
from tacwright.executors.runtime import open_runtime
from tacwright.isabelle.checker import open_checker


@asynccontextmanager
async def open_executor(
    settings: Settings, near: Path | None, notify: Notify, *, keep_warm: bool = False
) -> AsyncIterator[Executor]:
    if settings.isabelle:
        async with open_checker(settings, notify) as checker:
            yield IsabelleExecutor(checker, notify)
        return
    if settings.ray and not find_spec("ray"):
        raise SetupError("--ray needs Ray. Install it with `pip install 'tacwright[ray]'`")
    async with open_runtime(settings, near, notify, keep_warm=keep_warm) as runtime:
        if not settings.ray:
            yield LocalExecutor(runtime, notify)
            return
        from tacwright.executors.cluster.executor import open_cluster

        async with open_cluster(settings, runtime, near, notify, keep_warm=keep_warm) as executor:
            yield executor
