import contextlib
import os
import socket
import sys
import threading
from pathlib import Path

import pytest

from hillgate.control import isolation, servers
from hillgate.control.isolation import Relocation
from hillgate.processes import Processes
from hillgate.processes.installer import Installer


@pytest.mark.parametrize(
    ("written", "moved"),
    [
        ("{checkout}/src:/usr/lib", "{tree}/src:/usr/lib"),
        ("--prompt={checkout}", "--prompt={tree}"),
        ("cd '{checkout}' && make", "cd '{tree}' && make"),
        ("{link}/agent.py", "{tree}/agent.py"),
        ("{checkout}-old/agent.py", "{checkout}-old/agent.py"),
        ("https://example.com/a/", "https://example.com/a/"),
    ],
)
def test_paths_into_the_checkout_lead_to_the_base(tmp_path, written, moved):
    paths = {"checkout": tmp_path / "my app", "tree": tmp_path / "a/tree", "link": tmp_path / "app"}
    paths["checkout"].mkdir()
    paths["link"].symlink_to(paths["checkout"])
    relocation = Relocation(paths["checkout"], paths["tree"])
    assert relocation.text(written.format(**paths)) == moved.format(**paths)


def test_a_fresh_environment_keeps_none_of_the_jobs_packages(tmp_path):
    (tmp_path / "pyvenv.cfg").touch()
    job = {"PATH": f"{tmp_path}/bin:/usr/bin", "PYTHONPATH": "/opt/deps:src:/tree/lib"}
    job |= {"VIRTUAL_ENV": str(tmp_path), "NODE_PATH": "/opt/node", "MODEL": "large"}
    fresh = isolation.without_job_packages(job, Path("/tree"))
    assert fresh == {"PATH": "/usr/bin", "PYTHONPATH": "src:/tree/lib", "MODEL": "large"}


@pytest.mark.parametrize(
    ("command", "reaches"),
    [
        (["sh", "agent.sh"], False),
        (["./agent.sh"], False),
        (["./pinned"], True),
        (["sh", "-c", f"{sys.executable} agent.py"], True),
        (["sh", "../shared.sh"], True),
        (["conda", "run", "python", "agent.py"], True),
    ],
)
def test_a_command_that_runs_code_from_elsewhere_is_found(tmp_path, command, reaches):
    tree = tmp_path / "control"
    tree.mkdir()
    (tree / "agent.sh").write_text("#!/usr/bin/env sh")
    (tree / "pinned").write_text(f"#!{sys.executable}")
    (tmp_path / "shared.sh").touch()
    assert isolation.reaches_outside(command, os.environ, tree, tree) == reaches


def test_only_the_pull_requests_own_server_may_be_left_running(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    listen = f"import socket; s = socket.create_server(('127.0.0.1', {port}))"
    serve = f"{listen}; open('up', 'w'); s.accept()"
    daemon = f'setsid {sys.executable} -c "{serve}" &\nuntil [ -e up ]; do sleep 0.02; done'
    with contextlib.closing(Processes()) as processes:
        stop = threading.Event()
        installer = Installer(dict(os.environ), tmp_path, processes, stop, print, tmp_path)
        installer.run_script("setup", "true")
        assert not servers.could_be_shared("true", installer, None)
        assert servers.could_be_shared("docker compose up -d", installer, None)
        installer.run_script("setup", daemon)
        shared = [servers.could_be_shared(daemon, installer, own) for own in (None, port, port + 1)]
    assert shared == [True, False, True]
