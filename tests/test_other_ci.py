"""Runs the script of the manual's GitLab job, with a stand-in for the package registry."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from tests.support.fake_github_server import Reply, Server

PAGE = Path(__file__).parents[1] / "docs/baselines.md"


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_gitlab_job_stores_a_baseline_and_catches_a_regression(project, tmp_path):
    job = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])["evals"]
    script = job["script"][-1].replace("/tmp/hillgate/bin/", "").replace("/tmp/base", "base")
    stored = []

    def registry(request):
        if request.method == "PUT":
            stored.append(request.body)
        return Reply(200, stored[-1]) if stored else Reply(404)

    def run(branch):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = {"PATH": path, "CI_API_V4_URL": server.url, "CI_DEFAULT_BRANCH": "main"}
        command = ["bash", "-ec", script]
        return subprocess.run(command, cwd=tmp_path, env=env | {"CI_COMMIT_BRANCH": branch})

    project.hillgate("init")
    with closing(Server(registry)) as server:
        assert run("main").returncode == 0
        agent = tmp_path / "evals/agent.py"
        agent.write_text(agent.read_text().replace("Lima", "Cusco"))
        assert (run("").returncode, len(stored)) == (1, 1)
    assert project.cases()["capital"]["change"] == "regressed"
