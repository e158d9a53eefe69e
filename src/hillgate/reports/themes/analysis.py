"""What `hillgate analyze` works out from a stored run."""

from msgspec import Struct
from msgspec.structs import replace

from hillgate.reports.themes.failures import needs_attention
from hillgate.reports.themes.grouping import find_themes
from hillgate.reports.themes.naming import name_themes
from hillgate.results import CaseResult, Run, Theme
from hillgate.results.storable import Recorder
from hillgate.system.net.chat import ChatModel
from hillgate.system.redaction import Redactor


class Analysis(Struct, frozen=True):
    themes: list[Theme]
    cases: dict[str, CaseResult]
    # How many of the first themes the judge named, and why it named no more.
    named: int = 0
    note: str | None = None

    @property
    def ungrouped(self) -> list[str]:
        grouped = {id for theme in self.themes for id in theme.cases}
        return [id for id in self.cases if id not in grouped]


def analyze(run: Run, judge: ChatModel | None, redactor: Redactor) -> Analysis:
    # This environment may know secrets that the run's did not.
    recorder = Recorder(redactor)
    results = [
        replace(r, case=recorder.case(r.case), trials=list(map(recorder.trial, r.trials)))
        for r in run.cases
    ]
    themes = find_themes(results, run.comparison, confidential=run.source.confidential)
    cases = {result.id: result for result in results if needs_attention(result)}
    if not (judge and themes):
        return Analysis(themes, cases)
    if run.source.confidential:
        return Analysis(themes, cases, note="The run is confidential, so the judge was not asked.")
    named, note = name_themes(themes, cases, judge, redactor)
    return Analysis(named + themes[len(named) :], cases, len(named), note)
