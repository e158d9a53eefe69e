"""What `analyze` prints."""

from collections.abc import Iterator

from hillgate.reports.terminal import some_ids
from hillgate.reports.themes.analysis import Analysis
from hillgate.reports.themes.failures import describe
from hillgate.reports.wording import problem
from hillgate.results import CaseResult, Theme
from hillgate.system.text import one_line, plural

_IDS_SHOWN = 20


def render_analysis(analysis: Analysis) -> str:
    if not analysis.cases:
        return "No failures, errors or regressions to explain."
    lines = [
        f"{plural(len(analysis.cases), 'failing case')}, {plural(len(analysis.themes), 'theme')}"
    ]
    for number, theme in enumerate(analysis.themes, 1):
        lines += ["", f"{number}. {one_line(theme.name, 200)} ({plural(len(theme.cases), 'case')})"]
        facts = _facts(theme, analysis.cases[theme.example])
        lines += [f"   {label:9}{one_line(text, 700)}" for label, text in facts if text]
    if alone := analysis.ungrouped:
        lines += ["", f"No shared cause was found for {plural(len(alone), 'case')}:"]
        lines += [
            f"   {one_line(id, 80)}: {problem(analysis.cases[id])}" for id in alone[:_IDS_SHOWN]
        ]
        lines += [f"   and {len(alone) - _IDS_SHOWN:,} more"] * (len(alone) > _IDS_SHOWN)
    return "\n".join(lines)


def _facts(theme: Theme, example: CaseResult) -> Iterator[tuple[str, str]]:
    failure = describe(example)
    yield "Why", theme.explanation
    yield "Cases", some_ids(theme.cases, _IDS_SHOWN)
    yield "Example", f"{example.id}: {one_line(failure.turn.prompt, 200)}"
    yield "Answer", one_line(failure.reply.output, 200)
    yield "Problem", problem(example)
    yield "Remedy", theme.remedy
