"""Ray nodes that listen on loopback alone, and end with the process that started them.

`ray.init()` and `ray start` will not do. Even with no dashboard and with usage reporting off, they
start an API server that asks the cloud providers' metadata addresses where it is. So each node is
put together from Ray's parts, in a process of its own, which is this module.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from tacwright.core.errors import SetupError

_LOOPBACK = "127.0.0.1"
_STORE_BYTES = 200 << 20
_LONGEST_TEMP = 24
"""Ray's sockets lie some 75 bytes below it, and the path of a socket can have about 100."""
_UNUSED_PORTS = ("metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port")
_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this is what keeps Ray from looking for a routable address, on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_BARE: dict[str, Any] = {
    "enable_metrics_collection": False,
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    "task_events_report_interval_ms": 0,
    "worker_register_timeout_seconds": 600,
    "agent_register_timeout_ms": 600_000,
}
"""Without what only feeds a dashboard, or waits for tasks that never come; and patient."""


class LoopbackNode:
    """The head of a new cluster, or with `joins` a node of the cluster at that address."""

    def __init__(
        self,
        cpus: int,
        *,
        joins: str | None = None,
        memory: int | None = None,
        gpus: int | None = None,
        name: str | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP
        self._folder = Path(tempfile.mkdtemp(prefix="ray", dir=None if is_short else "/tmp"))
        wanted = {
            "gcs_address": joins,
            "num_cpus": cpus,
            "num_gpus": gpus,
            "memory": memory,
            "node_name": name,
            "temp_dir": str(self._folder),
        }
        with (self._folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, json.dumps(wanted)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **(environment or {}), **_ENVIRONMENT},
                text=True,
                start_new_session=True,
            )
        self._address = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def address(self) -> str:
        """The cluster's, once this node is up."""
        assert self.process.stdout
        self._address = self._address or self.process.stdout.readline().strip()
        if not self._address:
            said = (self._folder / "log").read_text(errors="replace").strip()
            raise SetupError(f"--ray local: Ray did not start: {said[-600:]}")
        return self._address

    def close(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        shutil.rmtree(self._folder, ignore_errors=True)


def _serve(wanted: dict[str, Any]) -> None:
    from ray._private import services, utils
    from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._raylet import persist_port  # type: ignore[attr-defined]

    class Quiet(Node):
        def start_api_server(self, *_: object, **__: object) -> None: ...

        def start_ray_processes(self) -> None:
            """A busy machine can need longer than Ray allows: 15 s for the agents to choose
            their ports, unless those are given, and 30 s in all.
            """
            for name in _UNUSED_PORTS:
                persist_port(self.get_session_dir_path(), self.node_id, name, -1)  # type: ignore[no-untyped-call]
            with socket.socket() as reserved:
                reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                reserved.bind((_LOOPBACK, 0))
                parameters.runtime_env_agent_port = reserved.getsockname()[1]
                reserved.detach()  # It stays bound, so that only the agent takes the port.
            super().start_ray_processes()  # type: ignore[no-untyped-call]
            while self.remaining_processes_alive():  # type: ignore[no-untyped-call]
                with suppress(RuntimeError):
                    services.get_node(self.gcs_address, self.node_id)  # type: ignore[no-untyped-call]
                    return
                time.sleep(0.1)

    if not hasattr(Node, "start_api_server"):
        sys.exit("this Ray cannot be kept to loopback; start it yourself, and give its address")
    # As under a plain `pip install ray`, the node's agent then loads no reporters or web server.
    utils.get_dashboard_dependency_error = lambda: ImportError("not wanted")
    is_head = wanted["gcs_address"] is None
    ensure_token_if_auth_enabled(create_token_if_missing=is_head)
    parameters = RayParams(
        **wanted,
        node_ip_address=_LOOPBACK,
        object_store_memory=_STORE_BYTES,
        include_dashboard=False,
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
        dashboard_agent_listen_port=0,
        _system_config=_BARE if is_head else None,
    )
    node = Quiet(parameters, head=is_head, shutdown_at_exit=False)
    with suppress(BrokenPipeError):
        print(node.gcs_address, flush=True)
    sys.stdin.read()  # The pipe closes however the parent ends.
    shutil.rmtree(wanted["temp_dir"], ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _serve(json.loads(sys.argv[1]))
