"""Lays out a long list of options in groups, with those that a newcomer needs first."""

import click

_FIRST = "Start with these"
_FOR_A_START = (
    *("config", "dataset", "command", "agent-function", "agent-url"),
    *("baseline", "as-baseline", "case", "failed", "out"),
)
# By the group in which an option is declared. Any other group goes by its own name.
_TITLES = {
    "dataset": "Cases",
    "agent": "The agent",
    "grading": "Grading",
    "sampling": "Tries",
    "baseline": "The baseline",
    "control": "The control",
    "gate": "The gate",
    "output": "Output",
    "action": "Baselines on GitHub",
}
_MOST_IN_ONE_LIST = 15


def format_options(
    command: click.Command, ctx: click.Context, formatter: click.HelpFormatter
) -> None:
    from hillgate.run.options import OPTIONS

    params = (param for param in command.get_params(ctx) if isinstance(param, click.Option))
    rows = {p.opts[-1].lstrip("-"): row for p in params if (row := p.get_help_record(ctx))}
    groups = {"Options": [row for name, row in rows.items() if name not in OPTIONS]}
    if len(rows) <= _MOST_IN_ONE_LIST:
        groups["Options"] = list(rows.values())
    else:
        groups[_FIRST] = [rows.pop(name) for name in _FOR_A_START if name in rows]
        groups |= {title: [] for title in _TITLES.values()}
        for name in filter(OPTIONS.__contains__, rows):
            group = OPTIONS[name].group
            groups.setdefault(_TITLES.get(group, group.capitalize()), []).append(rows[name])
    for title, members in groups.items():
        if members:
            with formatter.section(title):
                formatter.write_dl(members)
