import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.fake_github_step import ROOT

WORKFLOWS = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob(".github/workflows/*.yml"))
MANIFESTS = ["action.yml", "host/action.yml"]


def lint(program, *args):
    tools = Path(os.environ["HILLGATE_TEST_CACHE"], "bin")
    done = subprocess.run([tools / program, *args], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["actionlint", *WORKFLOWS],
        ["zizmor", "--offline", "--strict-collection", *WORKFLOWS, *MANIFESTS],
        ["hadolint", "Dockerfile"],
        ["check-jsonschema", "--builtin-schema", "github-actions", *MANIFESTS],
        ["check-jsonschema", "--builtin-schema", "github-workflows", *WORKFLOWS],
    ],
    ids=lambda command: command[0],
)
def test_linters_find_nothing(command):
    lint(*command)


def test_the_manuals_workflows_are_valid_and_use_real_inputs(tmp_path):
    pages = (ROOT / "docs/action.md").read_text() + (ROOT / "README.md").read_text()
    workflows = re.findall(r"```yaml\n(?:# \S+\n)?((?:name|on):.*?)```", pages, re.DOTALL)
    assert workflows
    # actionlint checks the inputs of an action that is in the same repository.
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / ".github/workflows").mkdir(parents=True)
    for name in (*MANIFESTS, "Dockerfile", "host/launch.js"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    for number, workflow in enumerate(workflows):
        path = tmp_path / f".github/workflows/{number}.yml"
        path.write_text(re.sub(r"OWNER/hillgate/?(\w*)@v1", r"./\1", workflow))
        lint("actionlint", path)
