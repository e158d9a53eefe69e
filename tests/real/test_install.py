"""hillgate installed outside the checkout, with its core dependencies only."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.datasets import ECHO, echo_case

ROOT = Path(__file__).parents[2]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_hillgate_runs(project, tmp_path_factory, source):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    subprocess.run([folder / "env/bin/pip", "install", "--quiet", source(folder)], check=True)

    def hillgate(*arguments):
        command = [folder / "env/bin/hillgate", *arguments]
        return subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)

    assert "optimize" in hillgate("--help").stdout
    assert "Failed: 1 regression" in hillgate("demo", "--out", "demo").stdout
    hillgate("run", "--dataset", project.dataset(echo_case("a")), "--command", ECHO)
    assert project.results()["verdict"] == "pass"


def test_uvx_starts_it_from_a_git_url(tmp_path):
    uvx = Path(sys.executable).with_name("uvx")
    command = [uvx, "--python", sys.executable, "--from", git_url(tmp_path), "hillgate", "demo"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Failed: 1 regression" in done.stdout
