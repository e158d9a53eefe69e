"""A project that runs in this process, with a scripted agent and a base branch."""

import json
from pathlib import Path

from click.testing import CliRunner

import hillgate
from hillgate import cli


def case(id, *words, **more):
    checks = [{"type": "contains", "value": word} for word in words or ["ok"]]
    return {"id": id, "prompt": id, "assertions": checks, **more}


class Team:
    """It works in the current folder. An answer is text, or a function that gives one."""

    def __init__(self, **options):
        self.cases, self.answers = [case(id) for id in "abcd"], {}
        self.options = {"concurrency": 1, "retries": 0, **options}

    def _answer(self, prompt):
        answer = self.answers.get(prompt, "ok fine")
        return answer() if callable(answer) else answer

    def run(self, out="hillgate-results", **options):
        Path("cases.json").write_text(json.dumps({"version": "1", "cases": self.cases}))
        baseline = {"baseline": "base.json"} if Path("base.json").exists() else {}
        given = baseline | self.options | options
        return hillgate.evaluate("cases.json", self._answer, out=out, **given)

    def push(self, **options):
        run = self.run("base", as_baseline=True, **options)
        Path("base/results.json").replace("base.json")
        return run

    def hillgate(self, *words):
        done = CliRunner().invoke(cli.main, words)
        assert "hillgate has a bug" not in done.output, done.output
        return done

    def accept(self, *flags, **options):
        assert self.run(**options).verdict != "pass"
        before = set(Path().glob("**/*.yaml"))
        done = self.hillgate("accept", "hillgate-results", "--reason", "Intended", *flags)
        assert done.exit_code == 0, done.output
        [file] = set(Path().glob("**/*.yaml")) - before
        return file

    def read(self, name):
        return Path("hillgate-results", name).read_text()


def crash():
    raise RuntimeError("down")
