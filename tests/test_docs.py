import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from hillgate.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_readme_alone_leads_to_a_caught_regression(tmp_path):
    guide = (ROOT / "README.md").read_text().partition("## Start in your repository")[2]
    script = "git init -q\n" + "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env={"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stderr
    assert "Failed: 1 regression" in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_use_real_flags(page):
    text = re.sub(r'\\\n|"[^"\n]*"', "", page.read_text())  # joins lines, and drops quoted commands
    context = click.Context(main)
    for name, rest in re.findall(r"(?:^|`|\$ )hillgate ([a-z]+)( [^`\n]*)", text, re.MULTILINE):
        if command := main.get_command(context, name):
            known = {flag for option in command.get_params(context) for flag in option.opts}
            assert set(re.findall(r" (--[\w-]+)", rest.partition(" -- ")[0])) <= known, name


def test_no_message_cites_a_page_that_an_installed_package_lacks():
    for path in (ROOT / "src").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in docstrings:
                assert not re.search(r"docs/[\w-]+\.md", str(node.value)), path
