"""Past a limit comes a refusal, from a process whose memory and processor time are capped."""

import json
import os
import resource

import pytest

from hillgate.system import limits
from tests.support.readers import load


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (400 * limits.MIB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def aliased(seed, levels, copies):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * copies)}]" for n in range(1, levels)]
    return "\n".join([f"a0: &a0 {seed}", *lines])


REPEATS = {"type": "regex", "value": "((a{1000}){1000}){1000}"}
EXCESSES = {
    "deep.json": ("[" * 1_000_000, "limit of 64 levels"),
    "just-too-deep.json": ("[" * 65 + "]" * 65, "limit of 64 levels"),
    "deep.yaml": ("[" * 1_000_000, "limit of 64 levels"),
    "deep-blocks.yaml": ("- " * 100_000, "limit of 64 levels"),
    "deep-aliases.yaml": (aliased("x", 100, 1), "limit of 64 levels"),
    "many-aliases.yaml": (aliased("x", 12, 10), "aliases expand past the limit"),
    "long-aliases.yaml": (aliased("x" * 1_000_000, 4, 20), "aliases expand past the limit"),
    "repeats.json": (json.dumps([{"prompt": "x", "assertions": [REPEATS]}]), "100,000"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_an_excessive_dataset_is_refused(project, name):
    content, message = EXCESSES[name]
    done = project.hillgate("validate", project.write(name, content), preexec_fn=capped)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_config_has_the_same_limits(project):
    config = project.write("c.yaml", aliased("x", 12, 10))
    done = project.hillgate("validate", "--config", config, preexec_fn=capped)
    assert (done.returncode, "aliases expand" in done.stderr) == (2, True)


def test_an_oversized_file_is_refused_unread(project):
    os.truncate(project.root / project.write("huge.json", ""), 4 * limits.DATASET_BYTES)
    done = project.hillgate("validate", "huge.json", preexec_fn=capped)
    assert (done.returncode, "limit of 256 MiB" in done.stderr) == (2, True)


@pytest.mark.parametrize("name", ["cases.json", "cases.yaml"])
def test_nesting_up_to_the_limit_is_read(name):
    assert load('[{"prompt": "x", "own": ' + "[" * 62 + "]" * 62 + "}]", name).cases[0].extra


def test_a_cell_may_be_long():
    (case,) = load("prompt\n" + "x" * 1_000_000, "t.csv").cases
    assert len(case.turns[0].prompt) == 1_000_000
