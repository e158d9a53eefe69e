import re
from pathlib import Path

import pytest

from tests.support.readers import load

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = [
    pytest.param(syntax, text, id=f"{page}-{n}")
    for page in ("datasets.md", "formats.md", "writing-cases.md")
    for n, (syntax, text) in enumerate(
        re.findall(r"```(json|yaml|csv)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    )
    if not text.startswith("# hillgate.yaml")
]


@pytest.mark.parametrize(("syntax", "text"), EXAMPLES)
def test_each_example_is_a_dataset_with_checks(syntax, text):
    assert all(case.turns[-1].assertions for case in load(text, f"cases.{syntax}").cases)
