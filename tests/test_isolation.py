"""The ways in which the job's code can reach a control, on real files."""

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from hillgate.run.control import isolation, servers
from hillgate.system.processes import Processes
from hillgate.system.processes.installer import Installer
from hillgate.system.relocation import Relocation, without_job_packages


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def moved(tmp_path):
    made = Relocation(tmp_path / "checkout", tmp_path / "control/tree")
    for folder in (made.checkout, made.tree):
        write(folder / "agent.py")
    return made


@pytest.mark.parametrize(
    ("written", "moved"),
    [
        ("{checkout}/src:/usr/lib", "{tree}/src:/usr/lib"),
        ("--prompt={checkout}", "--prompt={tree}"),
        ("cd '{checkout}' && make", "cd '{tree}' && make"),
        ("file://{checkout}/a", "file://{tree}/a"),
        ("sqlite:///{checkout}/a", "sqlite:///{tree}/a"),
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
    fresh = without_job_packages(job, Path("/tree"), Path("/own"))
    kept = {name: value for name, value in fresh.items() if name in job}
    assert kept == {"PATH": "/usr/bin", "PYTHONPATH": "src:/tree/lib", "MODEL": "large"}


def test_a_file_that_a_login_left_in_the_checkout_is_found_there(moved):
    names = ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONFIG_FILE", "AZURE_FEDERATED_TOKEN_FILE"]
    names += ["ANTHROPIC_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR", "GOOGLE_GHA_CREDS_PATH"]
    left = dict.fromkeys(names, f"{moved.checkout}/login")
    assert moved.variables(left) == left
    # Neither the pull request's new files, nor its copy of one that the base has too.
    moved.tree.mkdir(parents=True, exist_ok=True)
    (moved.tree / "aws.ini").touch()
    for name, file in [("PROMPT_FILE", "new.txt"), ("AWS_CONFIG_FILE", "aws.ini")]:
        assert moved.variables({name: f"{moved.checkout}/{file}"}) == {name: f"{moved.tree}/{file}"}


def test_addresses_and_credentials_stay_as_they_are(moved):
    kept = {"URL": f"http://host{moved.checkout}", "SSL_CERT_FILE": f"{moved.checkout}/ca"}
    given = kept | {"CONCERT_LIST": str(moved.checkout)}
    assert moved.variables(given) == kept | {"CONCERT_LIST": str(moved.tree)}


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_global_install_goes_to_the_controls_own_folder(moved, tmp_path):
    job = {"PATH": shutil.which("npm").removesuffix("/npm"), "NPM_CONFIG_PREFIX": str(tmp_path)}
    write(tmp_path / "etc/npmrc", "tag=the-machines")
    fresh = without_job_packages(job, moved.tree, tmp_path / "own")
    said = subprocess.check_output(["npm", "config", "get", "prefix", "tag"], env=fresh, text=True)
    assert said.split() == [f"prefix={tmp_path}/own", "tag=the-machines"]


@pytest.mark.parametrize(
    ("command", "is_shared"),
    [
        ("python agent.py --sandbox docker", False),
        ("env A=1 python agent.py", False),
        ("./plain.sh", False),
        ("tool", False),
        ("env A=1 python3.99 agent.py", True),
        ("sh -c 'docker run agent'", True),
        ("sh -c '$HOME/venv/bin/agent'", True),
        ("./activating.sh", True),
        ("linked", True),
        ("./pinned", True),
        ("sh ../../shared.sh", True),
        ("conda run python agent.py", True),
    ],
)
def test_a_command_that_runs_the_jobs_code(moved, tmp_path, command, is_shared):
    own, system = moved.tree.parent / "bin", tmp_path / "bin"
    for program in (own / "python", system / "python3.99", system / "tool"):
        write(program)
    for name in ("pyvenv.cfg", "bin/activate", "bin/agent"):
        write(tmp_path / "venv" / name)
    write(moved.tree / "plain.sh", "#!/bin/sh\nexec python agent.py 2>/dev/null")
    write(moved.tree / "activating.sh", "#!/bin/sh\n. ~/venv/bin/activate\nexec python agent.py")
    write(moved.tree / "pinned", f"#!{system}/python3.99")
    write(tmp_path / "shared.sh")
    (system / "linked").symlink_to(moved.checkout / "agent.py")
    environ = {"PATH": f"{own}:{system}", "HOME": str(tmp_path)}
    argv = shlex.split(command)
    assert isolation.runs_shared_code(argv, environ, moved.tree, moved, time.time()) == is_shared


def test_a_program_that_the_jobs_setup_built_is_the_jobs(moved, tmp_path):
    built = [str(write(tmp_path / "bin/agent"))]
    assert isolation.runs_shared_code(built, {"PATH": ""}, moved.tree, moved, since=0)


@pytest.mark.parametrize(
    ("name", "text", "leaks"),
    [
        ("lib/python3/site-packages/agent.pth", "{tree}/src", False),
        ("lib/python3/site-packages/agent.pth", "{checkout}/src", True),
        ("lib/python3/site-packages/a.dist-info/direct_url.json", '"file://{checkout}"', True),
        ("pyvenv.cfg", "include-system-site-packages = true", True),
    ],
)
def test_an_environment_in_the_tree_is_looked_at_too(moved, name, text, leaks):
    write(moved.tree / ".venv" / name, text.format(tree=moved.tree, checkout=moved.checkout))
    assert isolation.sees_the_job(moved) == leaks


def test_a_temporary_folder_inside_the_checkout_would_find_its_node_modules(moved):
    assert isolation.sees_the_job(Relocation(moved.checkout, moved.checkout / "tmp/control/tree"))


def test_a_tree_is_incomplete_without_a_submodule_or_a_large_file(moved):
    def lacks():
        return isolation.lacks_files(moved.checkout, moved.tree)

    (moved.tree / "prompts").mkdir()
    assert not lacks()
    write(moved.checkout / "prompts/.git")
    assert lacks()
    write(moved.tree / "prompts/system.txt")
    for root in (moved.tree, moved.checkout):
        write(root / "index.bin", "version https://git-lfs.github.com/spec/v1\n")
    assert not lacks()
    write(moved.checkout / "index.bin", "vectors")
    assert lacks()


@pytest.mark.parametrize(
    ("pattern", "lacks"),
    [("/docs", True), ("docs/**", True), ("*.txt", True), (".github/", False), ("*.log", False)],
)
def test_a_tree_is_incomplete_without_what_export_ignore_left_out(moved, pattern, lacks):
    write(moved.checkout / ".gitattributes", f"* text=auto\n\n{pattern} export-ignore\n")
    for name in ("docs/faq.md", "notes.txt", ".github/CODEOWNERS"):
        write(moved.checkout / name)
    assert isolation.lacks_files(moved.checkout, moved.tree) == lacks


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
