import re
import subprocess
from importlib.metadata import requires

import click
import pytest
import yaml
from packaging.requirements import Requirement

from hillgate import cli
from hillgate.github.action.interface import OUTPUTS
from hillgate.run.options import OPTIONS
from scripts.generate import generated
from tests.support.fake_github_step import ROOT


def manifest(name):
    return yaml.safe_load((ROOT / name).read_text())


def flags(name):
    command = cli.main.get_command(click.Context(cli.main), name)
    found = {p.opts[0].removeprefix("--") for p in command.params if isinstance(p, click.Option)}
    # It exits 0 with no verdict, so no input or config key may turn it on.
    return found - {"estimate"}


@pytest.mark.parametrize("name", generated())
def test_generated_files_are_fresh(name):
    assert (ROOT / name).read_text() == generated()[name], "Run python scripts/generate.py"


@pytest.mark.parametrize("name", ["action.yml", "host/action.yml"])
def test_inputs_are_the_flags_of_run(name):
    inputs = manifest(name)["inputs"]
    only = {place: {n for n in OPTIONS if OPTIONS[n].where == place} for place in ("cli", "action")}
    assert inputs.keys() - only["action"] == flags("run") - only["cli"]
    assert [name for name in inputs if "default" in inputs[name]] == ["github-token"]


def test_the_reference_lists_every_flag_of_run():
    listed = re.findall(r"^\| `([\w-]+)`", (ROOT / "docs/options.md").read_text(), re.MULTILINE)
    assert flags("run") <= set(listed)


def test_a_run_sets_exactly_the_declared_outputs(repo):
    assert repo.run(repo.push()).outputs.keys() == OUTPUTS.keys()


def test_the_pins_cover_the_packages_dependencies():
    lines = (ROOT / "requirements-runtime.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    for needed in (Requirement(line) for line in requires("hillgate") if "extra" not in line):
        versions = [
            str(pin.specifier).removeprefix("==") for pin in pins if pin.name == needed.name
        ]
        assert versions, f"{needed.name} is not pinned"
        assert all(version in needed.specifier for version in versions)


def test_a_release_uses_the_prebuilt_image_and_moves_the_major_tag(repo, tmp_path):
    def release(version):
        clone = tmp_path / version
        repo.git("clone", "--branch=main", ".", clone)
        script = ["bash", ROOT / "scripts/tag-release.sh", version, f"registry.example/h:{version}"]
        return subprocess.run(script, cwd=clone, capture_output=True).returncode

    def image(ref):
        return yaml.safe_load(repo.git("show", f"{ref}:action.yml"))["runs"]["image"]

    repo.commit({"action.yml": (ROOT / "action.yml").read_text()})
    assert [release(version) for version in ("1.0.0", "1.1.0", "1.2.0rc1")] == [0, 0, 0]
    assert image("v1.0.0") == "docker://registry.example/h:1.0.0"
    assert image("v1") == "docker://registry.example/h:1.1.0"
    assert image("main") == "Dockerfile"
