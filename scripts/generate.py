"""Writes the action manifests, the schemas and the reference tables from the source."""

import itertools
import json
import re
from pathlib import Path

import msgspec

from hillgate.evals.datasets.case_fields import DATASET_SCHEMA
from hillgate.evals.datasets.formats import all_formats
from hillgate.evals.grading.checks import CHECK_TYPES
from hillgate.gate.rules import RULES
from hillgate.github.action.interface import INPUTS, OUTPUTS
from hillgate.results import Run
from hillgate.run.options import OPTIONS
from hillgate.system.options import Option

ROOT = Path(__file__).resolve().parent.parent
NOTICE = (
    "Written by scripts/generate.py from the options in src/hillgate. Edit those, and run it again."
)

DOCKER_ACTION = """\
name: hillgate
description: Catch AI-agent regressions in pull requests.
branding:
  icon: trending-up
  color: green
runs:
  using: docker
  image: Dockerfile
"""
HOST_ACTION = """\
name: hillgate on the host
description: Catch AI-agent regressions in pull requests, with the job's own tools and services.
runs:
  using: node24
  main: launch.js
"""
INTRODUCTION = """\
# Options

An option has one name as a flag (`--retries 1`), an Action input (`retries: 1`) and a key in the
config. A flag or input beats the config, and an empty value means unset.

`./hillgate.yaml` is read only if you give neither `dataset` nor `config`. A config's paths start
from the working directory. Its URLs may name variables, as in `${PREVIEW_URL}/v1`, or with a
default, `${PREVIEW_URL:-http://localhost:8000}`.

An option shown with no value is a switch, which is off unless it says otherwise. It takes `true` or
`false` as an input or key. A *repeatable* option takes its flag several times, one value on each
line of an input, or a list in the config. If you combine `case`, `tag` and `failed`, a case must
meet them all.
"""
HEADINGS = {"config": "Config file", "action": "The Action"}


def shown_default(option: Option) -> str:
    if option.is_switch:
        return str(bool(option.default)).lower()
    return "" if option.default in (None, ()) else str(option.default)


def manifest(head: str) -> str:
    lines = [f"# {NOTICE}", head + "inputs:"]
    for name, option in INPUTS.items():
        # A default here would beat the config file, so defaults are only described.
        default = f" Default: {shown}" if (shown := shown_default(option)) else ""
        each = " One on each line." if option.repeatable else ""
        lines += [f"  {name}:", f"    description: {json.dumps(option.help + each + default)}"]
        if name == "github-token":
            lines.append("    default: ${{ github.token }}")
    lines.append("outputs:")
    for name, description in OUTPUTS.items():
        lines += [f"  {name}:", f"    description: {json.dumps(description)}"]
    return "\n".join(lines) + "\n"


def row(option: Option) -> str:
    places = {"cli": ["CLI only"], "action": ["Action only"], "everywhere": []}
    notes = ["repeatable"] * option.repeatable + places[option.where]
    value = f" `{option.metavar}`" if option.metavar else ""
    shown = shown_default(option)
    default = "" if shown in ("", "false") else f" Default: `{shown}`."
    meaning = option.help + default + "".join(f" *{note}*" for note in notes)
    return f"| `{option.name}`{value} | {meaning} |"


def reference() -> str:
    lines = [f"<!-- {NOTICE} -->", INTRODUCTION]
    ordered = sorted(OPTIONS.values(), key=lambda option: option.group == "action")
    for group, options in itertools.groupby(ordered, key=lambda option: option.group):
        lines += [f"## {HEADINGS.get(group, group.capitalize())}", ""]
        lines += ["| Option | Meaning |", "|---|---|", *map(row, options), ""]
    lines += ["## Action outputs", "", "| Output | Value |", "|---|---|"]
    lines += [f"| `{name}` | {description} |" for name, description in OUTPUTS.items()]
    return "\n".join(lines) + "\n"


def results_schema() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | msgspec.json.schema(Run), indent=1) + "\n"


def laid_out(value: object, indent: str = "") -> str:
    """JSON that keeps each short part on one line."""
    if len(flat := json.dumps(value)) <= 200 or not isinstance(value, dict | list):
        return flat
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + laid_out(item, inner) for item in value) + "]"
    parts = (f"{inner}{json.dumps(key)}: {laid_out(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(parts) + "}"


def with_table(page: str, header: str, rows: list[str]) -> str:
    """The page, with these rows under the table header that starts with `header`."""
    table = re.compile(rf"^({re.escape(header)}.*\n\|[-|]+\n)(?:\|.*\n)*", re.MULTILINE)
    body = "".join(f"{row}\n" for row in rows)
    text, count = table.subn(lambda found: found[1] + body, (ROOT / page).read_text("utf-8"))
    assert count == 1, f"{page} needs one table that starts with {header}"
    return text


def formats_page() -> str:
    rows = [f"| {each.title} | {each.recognised_by} |" for each in all_formats()]
    return with_table("docs/formats.md", "| Format |", rows)


def checks_page() -> str:
    rows = []
    for name, kind in CHECK_TYPES.items():
        value = kind.value.schema["description"] if kind.value else ""
        others = ", ".join(f"`{key}`" for key in kind.fields if key != "value")
        rows.append(f"| `{name}` | {kind.passes_when} | {value} | {others} |")
    return with_table("docs/checks.md", "| Type | Passes when |", rows)


def gate_page() -> str:
    names = {rule: f"`{rule.name}`" if rule.limit else rule.name for rule in RULES}
    rows = [f"| {name} | {rule.met_when} | {rule.in_force} |" for rule, name in names.items()]
    return with_table("docs/gate.md", "| Rule |", rows)


def generated() -> dict[str, str]:
    return {
        "action.yml": manifest(DOCKER_ACTION),
        "host/action.yml": manifest(HOST_ACTION),
        "docs/checks.md": checks_page(),
        "src/hillgate/schemas/dataset.schema.json": laid_out(DATASET_SCHEMA) + "\n",
        "docs/formats.md": formats_page(),
        "docs/gate.md": gate_page(),
        "docs/options.md": reference(),
        "src/hillgate/schemas/results.schema.json": results_schema(),
    }


if __name__ == "__main__":
    for name, content in generated().items():
        (ROOT / name).write_text(content, encoding="utf-8")
