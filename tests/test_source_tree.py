"""One name for one thing, which no linter holds."""

import ast
from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src/hillgate"


def test_no_two_classes_share_a_name():
    nodes = (
        node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
    )
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert names["Run"] == 1
    assert [name for name, count in names.items() if count > 1] == []
