"""The findings that blame can explain, and what is known of each before the search."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate.aspects import PASSING, Aspect, Values
from hillgate.gate.assessment import Assessment
from hillgate.gate.draft import Draft
from hillgate.results import CaseResult
from hillgate.results.model import Trial
from hillgate.results.storable import as_json
from hillgate.results.tries import counted
from hillgate.studies.blame.hunks import Hunk
from hillgate.system.statistics import mean

_WORD = re.compile(r"\w+")


class _AllOf(Aspect, frozen=True):
    parts: tuple[Aspect, ...]

    def value(self, trial: Trial) -> float | None:
        values = [value for part in self.parts if (value := part.value(trial)) is not None]
        return min(values) if len(values) == len(self.parts) else None


class Suspect(Struct, frozen=True, eq=False):
    case: CaseResult
    # A try is good if it shows none of the case's findings.
    aspect: Aspect
    # The base's tries and the pull request's.
    good: Values
    bad: Values
    is_about_passing: bool = False
    # The base's recorded try on which it was found, if it needed no model.
    path: Trial | None = None


def suspects_in(draft: Draft) -> list[Suspect]:
    """The cases that regressed. The plainest come first, since they need the fewest tries."""
    assessment, found = Assessment(draft), []
    for case in (case for case in assessment.cases if not case.excused):
        if asked := [r.question for r in assessment.inquiry.falls(case) if r.stands]:
            parts, history = tuple(question.aspect for question in asked), asked[0].subjects[0]
            if suspect := suspect_of(case, _AllOf(parts), history.doubted or history.past):
                found.append(replace(suspect, is_about_passing=PASSING in parts))
    return sorted(found, key=lambda suspect: mean(suspect.bad) - mean(suspect.good))


def suspect_of(case: CaseResult, aspect: Aspect, past: Values) -> Suspect | None:
    """None if the base does no better today. `past` stands in for a control that made no try."""
    good = aspect.values(counted(case, case.control)) or past
    bad = aspect.values(counted(case, case.trials))
    return Suspect(case, aspect, good, bad) if good and bad and mean(good) > mean(bad) else None


def pointed_at(hunks: Sequence[Hunk], case: CaseResult) -> Iterator[Hunk]:
    """Those that add or remove a word that only one side's requests or tool results have."""
    here, there = (_words(_shown_in(side)) for side in (case.trials, case.control))
    for hunk in hunks:
        before, after = (_words(map(bytes.decode, side)) for side in (hunk.before, hunk.after))
        is_shown = (after - before) & (here - there) or (before - after) & (there - here)
        # These are searched only once the code has been ruled out.
        if is_shown or hunk.file.lists_dependencies:
            yield hunk


def _shown_in(trials: Iterable[Trial]) -> Iterator[str]:
    for trace in (trial.trace for trial in trials):
        for setup in trace.capture.setups if trace.capture else ():
            yield from (setup.model, setup.system, setup.tools, setup.parameters)
        yield trace.capture.template if trace.capture else ""
        yield from (as_json(c.result) for reply in trace.replies for c in reply.tool_calls or ())


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in set(texts) for word in _WORD.findall(text)}
