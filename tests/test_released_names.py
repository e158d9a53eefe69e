"""Programs written against a release keep working. Never edit the list of names."""

import inspect
import json
import os
import pkgutil
from contextlib import closing
from pathlib import Path

import pytest

from hillgate import pipeline
from hillgate.agents import open_agent
from hillgate.datasets import load_dataset
from hillgate.grading import build_grader
from hillgate.model import Reply
from hillgate.outputs import write_outputs
from hillgate.redaction import Redactor
from hillgate.settings import load_settings
from hillgate.storage import load_baseline, load_run

NAMES = json.loads((Path(__file__).parent / "fixtures/released/1/python-names.json").read_text())
PERU = {"id": "peru", "prompt": "Peru?", "assertions": [{"type": "contains", "value": "Lima"}]}


def parameters(function):
    """As in the list: `*` marks one that is keyword-only, and `=` one that is optional."""
    return [
        "*" * (each.kind == each.KEYWORD_ONLY) + name + "=" * (each.default is not each.empty)
        for name, each in inspect.signature(function).parameters.items()
        if name != "self"
    ]


@pytest.mark.parametrize("name", NAMES)
def test_a_released_name_keeps_its_signature(name):
    found = pkgutil.resolve_name(f"hillgate.{name}")
    if NAMES[name] is None:
        return
    released, now = NAMES[name].replace(",", "").split(), parameters(found)
    by_position = [each for each in released if not each.startswith("*")]
    assert now[: len(by_position)] == by_position
    assert set(released) <= set(now)
    assert all(each.endswith("=") for each in set(now) - set(released))


def test_a_program_written_for_the_first_release_works(project, monkeypatch):
    class Broken:
        def converse(self, case):
            return (Reply("Cusco"),)

    monkeypatch.chdir(project.root)
    given = {"dataset": project.dataset(PERU), "command": project.agent("print('Lima')")}
    settings, environ = load_settings(given), dict(os.environ)
    context = pipeline.Context(environ, Redactor(environ), "baseline", meanwhile=print)
    paths = write_outputs(pipeline.run(settings, context, pipeline.Baseline()), settings.output)
    dataset, base = load_dataset("cases.json"), load_baseline(paths.results)

    with closing(open_agent(settings.agent, environ)) as agent:
        assert [reply.output for reply in agent.converse(dataset.cases[0])] == ["Lima"]
    with closing(build_grader(settings, environ)) as grader:
        outcome = pipeline.evaluate(
            dataset, Broken(), grader, settings, context, pipeline.Baseline(base)
        )
    compared = pipeline.compare(load_run(paths.results), outcome.run, settings, context)
    assert (compared.run.verdict, compared.run.totals.regressions) == ("fail", 1)
