"""What `hillgate analyze` works out from a stored run, and how it reads in a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from hillgate.net.chat import ChatModel
from hillgate.plumbing.text import one_line, plural
from hillgate.redaction import Redactor
from hillgate.redaction.storable import Recorder
from hillgate.reports.wording import problem
from hillgate.results import CaseResult, Run, Theme
from hillgate.themes.failures import describe, needs_attention
from hillgate.themes.grouping import find_themes
from hillgate.themes.naming import name_themes

_IDS_SHOWN = 20


@dataclass(frozen=True)
class Analysis:
    themes: list[Theme]
    cases: dict[str, CaseResult]
    # How many of the first themes the judge named, and why it named no more.
    named: int = 0
    note: str | None = None


def analyze(run: Run, judge: ChatModel | None, redactor: Redactor) -> Analysis:
    # This environment may know secrets that the run's did not.
    recorder = Recorder(redactor)
    results = [
        replace(r, case=recorder.case(r.case), trials=list(map(recorder.trial, r.trials)))
        for r in run.cases
    ]
    themes = find_themes(results)
    cases = {result.id: result for result in results if needs_attention(result)}
    if not (judge and themes):
        return Analysis(themes, cases)
    if run.source.confidential:
        return Analysis(themes, cases, note="The run is confidential, so the judge was not asked.")
    named, note = name_themes(themes, cases, judge, redactor)
    return Analysis(named + themes[len(named) :], cases, len(named), note)


def render_analysis(analysis: Analysis) -> str:
    if not analysis.themes:
        return "No failures, errors or regressions to explain."
    lines = [
        f"{plural(len(analysis.cases), 'failing case')} in {plural(len(analysis.themes), 'theme')}"
    ]
    for number, theme in enumerate(analysis.themes, 1):
        lines += ["", f"{number}. {one_line(theme.name, 200)} ({plural(len(theme.cases), 'case')})"]
        facts = _facts(theme, analysis.cases[theme.example])
        lines += [f"   {label:9}{one_line(text, 700)}" for label, text in facts if text]
    return "\n".join(lines)


def _facts(theme: Theme, example: CaseResult) -> Iterator[tuple[str, str]]:
    failure = describe(example)
    more = len(theme.cases) - _IDS_SHOWN
    yield "Why", theme.explanation
    yield "Cases", ", ".join(theme.cases[:_IDS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
    yield "Example", f"{example.id}: {one_line(failure.turn.prompt, 200)}"
    yield "Answer", one_line(failure.reply.output, 200)
    yield "Problem", problem(example)
    yield "Remedy", theme.remedy
