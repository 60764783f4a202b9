"""A Ray cluster of two nodes on loopback."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil

_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_memory_monitor_refresh_ms": "0"}
_HOST = "127.0.0.2"  # Ray would replace 127.0.0.1 with the address that other machines can reach


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def kill_all_of(node):
    with suppress(psutil.Error):
        for process in [*psutil.Process(node.pid).children(recursive=True), psutil.Process(node.pid)]:
            with suppress(psutil.Error):
                process.kill()
    node.wait()


@contextmanager
def two_nodes(cpus_each):
    """Gives the address and the second node. Each node keeps the state of Residents in a folder of its own."""
    port, nodes = _free_port(), []
    token = patch.dict(os.environ, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    with token, TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as folder:
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"]
        try:
            for number, own in enumerate([head, [f"--address={_HOST}:{port}"]]):
                words = [Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats", *own]
                words += [f"--node-ip-address={_HOST}", f"--num-cpus={cpus_each}", "--object-store-memory=100000000"]
                words += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
                variables = os.environ | _QUIET | {"RESIDENTS_HOME": f"{folder}/home{number}", "PYTHONUNBUFFERED": "1"}
                with (log := Path(folder, f"node{number}.txt")).open("w") as output:
                    nodes.append(subprocess.Popen(words, env=variables, stdout=output, stderr=output))
                deadline = time.monotonic() + 120
                while "Ray runtime started" not in log.read_text():
                    assert nodes[-1].poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.2)
            yield f"{_HOST}:{port}", nodes[1]
        finally:
            for node in reversed(nodes):
                kill_all_of(node)
