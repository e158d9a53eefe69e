"""Groups failures that share a cause. A failure with no strong sign is in no theme."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial

from hillgate.reports.themes import against_base, causes
from hillgate.reports.themes.causes import Cause, quoted
from hillgate.reports.themes.failures import Failure, describe, needs_attention
from hillgate.reports.themes.phrases import Text, shared_wording, template
from hillgate.results import CaseResult, Comparison, Theme
from hillgate.results.model import RequestChange

# A group's first failure is its example.
Group = tuple[Cause, list[Failure]]
Finder = Callable[[list[Failure]], Iterable[Group]]
Signs = Callable[[Failure], Iterable[Cause]]

_STATUS_CODE = re.compile(r"(?:status|code|HTTP|signal) (-?\d{1,3})\b", re.IGNORECASE)
# Quoted text and paths, which differ between errors of one kind.
_PARTICULARS = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")|\S*/\S+""")
_FEWEST_WITH_A_TAG = 3
_MOST_TAG_THEMES = 50


def find_themes(
    cases: Sequence[CaseResult], comparison: Comparison | None = None, *, confidential: bool = False
) -> list[Theme]:
    """Largest first. Names quote the cases, so redact and withhold before calling this."""
    failures = [describe(case) for case in cases if needs_attention(case)]
    passing = [case for case in cases if case.status == "pass" and case.change != "regressed"]
    requests = (comparison and comparison.requests) or ()
    captured = sum(bool(c.base and c.trials and c.trials[0].trace.capture) for c in cases)
    everywhere = [change for change in requests if change.cases >= 0.9 * captured]
    finders = _without_texts(passing) if confidential else _with_texts(passing, everywhere)
    # What the base also fails has another cause than what broke now, however alike they look.
    themes = [
        Theme(
            cause.name + note,
            tuple(failure.result.id for failure in group),
            group[0].result.id,
            against_base.undo_advice(everywhere, group[0].result) or cause.remedy,
        )
        for is_old, note in ((False, ""), (True, " (on the base too)"))
        for cause, group in _claimed(finders, [f for f in failures if f.is_old == is_old])
    ]
    return sorted(themes, key=lambda theme: (-len(theme.cases), theme.name))


def _with_texts(passing: Sequence[CaseResult], requests: Sequence[RequestChange]) -> list[Finder]:
    """The surest signs claim their cases first."""
    return [
        _same_error,
        partial(_same_sign, _plain_signs),
        partial(_same_sign, partial(against_base.changed_request, requests)),
        partial(_same_check_or_wording, passing),
        _alike_reasons,
        partial(_same_tag, passing),
        partial(_same_sign, causes.fallen_score),
    ]


def _without_texts(passing: Sequence[CaseResult]) -> list[Finder]:
    return [
        _same_error,
        partial(_same_sign, causes.wrong_step),
        partial(_same_sign, causes.same_hidden_check),
        partial(_same_tag, passing),
        partial(_same_sign, causes.fallen_score),
    ]


def _claimed(finders: Sequence[Finder], failures: list[Failure]) -> Iterator[Group]:
    for finder in finders:
        groups = list(finder(failures)) if failures else []
        yield from groups
        failures = _without(failures, groups)


def _without(failures: list[Failure], groups: Iterable[Group]) -> list[Failure]:
    taken = {failure.result.id for _, group in groups for failure in group}
    return [failure for failure in failures if failure.result.id not in taken]


def _plain_signs(failure: Failure) -> list[Cause]:
    step = list(causes.wrong_step(failure))
    if failure.subject in ("route", "latency"):
        return step
    return [*step, *causes.no_answer(failure), *against_base.changes(failure)]


def _same_sign(signs: Signs, failures: list[Failure]) -> Iterator[Group]:
    """A failure may show several signs. The one that most failures share is the likeliest cause."""
    holders: dict[Hashable, dict[str, tuple[Cause, Failure]]] = defaultdict(dict)
    for failure in failures:
        for cause in signs(failure):
            holders[cause.key or cause.name].setdefault(failure.result.id, (cause, failure))
    taken: set[str] = set()
    for held in sorted(holders.values(), key=len, reverse=True):
        free = [pair for id, pair in held.items() if id not in taken]
        if len(free) > 1 or (free and free[0][0].key is None):
            taken.update(held)
            cause = free[0][0]
            if any(other.name != cause.name for other, _ in free):
                cause = cause._replace(name=f"{cause.name}, or the like")
            yield cause, [failure for _, failure in free]


def _same_error(failures: list[Failure]) -> Iterator[Group]:
    """Messages match once ids, numbers other than status codes, and echoes are left out."""
    groups = defaultdict(list)
    for failure in failures:
        if failure.error is not None:
            shape = template(Text(_PARTICULARS.sub("", failure.error), failure.turn.prompt))
            kind = failure.result.shown_trial.trace.error_kind
            groups[kind, shape, tuple(_STATUS_CODE.findall(failure.error))].append(failure)
    return ((causes.error_cause(group[0]), group) for group in groups.values())


def _same_check_or_wording(passing: Sequence[CaseResult], failures: list[Failure]) -> list[Group]:
    """A shared check comes first, unless most of its cases also say something new in common."""
    good = [reply.output for case in passing for t in case.trials[:1] for reply in t.trace.replies]
    worded = list(_alike_answers(good, failures))
    unworded = {failure.result.id for failure in _without(failures, worded)}
    checked = [
        (cause, group)
        for cause, group in _same_sign(causes.same_check, failures)
        if group[0].subject == "banned_text"
        or 3 * sum(failure.result.id in unworded for failure in group) > len(group)
    ]
    worded = [(cause, rest) for cause, g in worded if len(rest := _without(g, checked)) > 1]
    left = _without(failures, checked + worded)
    return [*checked, *worded, *_same_sign(causes.same_check, left)]


def _alike_answers(good: Sequence[str], failures: list[Failure]) -> Iterator[Group]:
    texts = [
        Text(f.reply.output, f"{f.turn.prompt}\n{f.before.output if f.before else ''}")
        for f in failures
    ]
    for wording, positions in shared_wording(texts, good):
        cause = Cause(f"Answers that say {quoted(wording)}", causes.FIND_THE_SOURCE)
        yield cause, [failures[position] for position in positions]


def _alike_reasons(failures: list[Failure]) -> Iterator[Group]:
    """Only a scored check explains itself."""
    scored = [(f, f.check.detail) for f in failures if f.check and f.check.metric]
    texts = [Text(reason or "", failure.turn.prompt) for failure, reason in scored]
    for wording, positions in shared_wording(texts):
        group = [scored[position][0] for position in positions]
        remedy = "Add an instruction to the prompt that answers this complaint."
        yield Cause(f"{group[0].kind} finds {quoted(wording)}", remedy), group


def _same_tag(passing: Sequence[CaseResult], failures: list[Failure]) -> Iterator[Group]:
    """A tag is a sign if most of its cases fail, and most of the other cases pass."""
    passes = Counter(tag for case in passing for tag in case.case.tags)
    remedy = "Look at what these cases all need: an instruction, a tool or a source of facts."
    for _ in range(_MOST_TAG_THEMES):
        fails = Counter(tag for failure in failures for tag in failure.result.case.tags)
        merit = {
            tag: count * rate * rate
            for tag, count in fails.items()
            if count >= _FEWEST_WITH_A_TAG
            and (rate := count / (count + passes[tag])) >= 0.7
            and len(passing) - passes[tag] > len(failures) - count
        }
        if not merit:
            return
        tag = max(merit, key=merit.__getitem__)
        group = [failure for failure in failures if tag in failure.result.case.tags]
        yield Cause(f"Cases tagged {quoted(tag)} fail", remedy), group
        failures = [failure for failure in failures if tag not in failure.result.case.tags]
