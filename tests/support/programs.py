"""Real servers from the test cache, on loopback."""

import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

import requests

CACHE = Path(os.environ.get("HILLGATE_TEST_CACHE", Path.home() / ".cache/hillgate-tests"))
LOOPBACK_ONLY = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@contextlib.contextmanager
def serving(argv, ready_path):
    """Runs a server that takes --host and --port, and gives its URL once it is ready."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*argv, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            deadline = time.monotonic() + 300
            while not _answers(url + ready_path):
                assert server.poll() is None, f"{argv[0]} exited"
                assert time.monotonic() < deadline, f"{argv[0]} never became ready"
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


def _answers(url):
    try:
        return requests.get(url, timeout=5).ok
    except requests.RequestException:
        return False
