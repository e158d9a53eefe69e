import json
import os
import sys
import tempfile
from pathlib import Path

import pytest

import hillgate


class Shop:
    """A project with the workspace evals/shop, run in this process."""

    def __init__(self, root):
        self.root, self.source, self.temp = root, root / "evals/shop", root / "temp"
        (self.source / "notes").mkdir(parents=True)
        (self.source / "notes/a.md").write_text("first\n")
        (self.source / "ledger.json").write_text('{"total": 1}')
        self.temp.mkdir()

    def write(self, *assertions, top=None, **fields):
        case = {"id": "a", "workspace": "shop", "assertions": assertions} | fields
        case = case if "turns" in case else {"prompt": "Go"} | case
        (self.root / "evals/cases.json").write_text(json.dumps({"cases": [case], **(top or {})}))

    def run(self, work=None, **options):
        """`work` gets the workspace as a Path, and may return the reply."""

        def agent(prompt, workspace):
            reply = work(Path(workspace or "."))
            return reply if isinstance(reply, str | dict) else "Done."

        return hillgate.evaluate("evals/cases.json", work and agent, **{"retries": 0} | options)

    def checks(self, work, *assertions, **options):
        self.write(*assertions)
        [case] = self.run(work, **options).cases
        assert not case.trials[0].trace.error
        return case.trials[0].checks

    def statuses(self, work, *assertions):
        return [check.status for check in self.checks(work, *assertions)]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shop = Shop(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(shop.temp))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(tempfile, "tempdir", None)
    return shop
