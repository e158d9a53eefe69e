"""Groups failures that seem to share a cause. The surest signs claim their cases first."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from hillgate.grading.checks import subject_of
from hillgate.results import CaseResult, Theme
from hillgate.themes import causes
from hillgate.themes.causes import Cause, quoted
from hillgate.themes.failures import Failure, describe, needs_attention
from hillgate.themes.phrases import recurring_phrases
from hillgate.themes.resemblance import clusters, own_words, shared_phrase, spread

# A group's first failure is its example.
Group = tuple[Cause, list[Failure]]
Finder = Callable[[list[Failure]], Iterable[Group]]
Key = TypeVar("Key", bound=Hashable)

_STATUS_CODE = re.compile(r"(?:status|code|HTTP|signal) (-?\d{1,3})\b", re.IGNORECASE)
_UNSOUND = ("regressed", "flaky")
_FIND_THE_SOURCE = "Find where this wording comes from: the prompt, a fallback or a tool's result."
_MOST_TAG_THEMES = 50


def find_themes(cases: Sequence[CaseResult]) -> list[Theme]:
    """Largest first. Names quote the cases, so redact and withhold before calling this."""
    failures = [describe(case) for case in cases if needs_attention(case)]
    if not failures:
        return []
    passing = [case for case in cases if case.status == "pass" and case.change not in _UNSOUND]
    good = [describe(passing[i]) for i in spread(len(passing))]
    finders: list[Finder] = [
        _same_error,
        partial(_same_cause, causes.wrong_step, 1),
        partial(_same_cause, causes.no_answer, 1),
        partial(_same_cause, causes.lost_tool, 2),
        partial(_alike_answers, good),
        partial(_same_phrase, good),
        partial(_same_check, "banned_text"),
        _alike_reasons,
        partial(_same_tag, passing, len(failures)),
        partial(_same_check, None),
        partial(_same_cause, causes.fallen_score, 1),
        _leftovers,
    ]
    groups: dict[Cause, list[str]] = defaultdict(list)
    order = {failure.result.id: position for position, failure in enumerate(failures)}
    for finder in finders:
        taken: set[str] = set()
        for cause, members in finder(failures):
            ids = [failure.result.id for failure in members]
            groups[cause] += ids
            taken.update(ids)
        if taken:
            failures = [failure for failure in failures if failure.result.id not in taken]
    themes = [
        Theme(cause.name, tuple(sorted(ids, key=order.__getitem__)), ids[0], *cause[1:])
        for cause, ids in groups.items()
    ]
    return sorted(themes, key=lambda theme: (-len(theme.cases), theme.name))


def _group(
    failures: Iterable[Failure], key: Callable[[Failure], Key | None]
) -> dict[Key, list[Failure]]:
    groups = defaultdict(list)
    for failure in failures:
        if (value := key(failure)) is not None:
            groups[value].append(failure)
    return groups


def _same_cause(
    cause_of: Callable[[Failure], Cause | None], fewest: int, failures: list[Failure]
) -> list[Group]:
    return [group for group in _group(failures, cause_of).items() if len(group[1]) >= fewest]


def _same_check(only: str | None, failures: list[Failure]) -> list[Group]:
    def demand(failure: Failure) -> tuple[str, str] | None:
        check = failure.check
        if not check or only not in (None, subject_of(check.type)):
            return None
        if subject_of(check.type) == "json":
            return "json", ""
        return (check.type, check.expected) if check.expected else None

    groups = (members for members in _group(failures, demand).values() if len(members) > 1)
    return [(causes.same_check(check), group) for group in groups if (check := group[0].check)]


def _leftovers(failures: list[Failure]) -> list[Group]:
    groups = _group(failures, lambda failure: failure.kind).items()
    return [(causes.leftover(kind), members) for kind, members in groups]


def _same_error(failures: list[Failure]) -> Iterator[Group]:
    """Messages match once ids, numbers other than status codes, and echoes are left out."""
    errors = [(failure, failure.error) for failure in failures if failure.error is not None]
    texts = own_words([(message, failure.turn.prompt) for failure, message in errors])
    patterns = defaultdict(list)
    for position, (text, (_, message)) in enumerate(zip(texts, errors, strict=True)):
        kept = frozenset(filter(str.isalpha, text))
        patterns[kept, tuple(_STATUS_CODE.findall(message))].append(position)
    # An error that has no twin may still resemble others, as when each names another file.
    lone = [group[0] for group in patterns.values() if len(group) == 1]
    alike = [[lone[i] for i in found.members] for found in clusters([texts[i] for i in lone])]
    placed = {position for group in alike for position in group}
    for group in alike + [group for group in patterns.values() if group[0] not in placed]:
        yield causes.error_cause(errors[group[0]][0]), [errors[i][0] for i in group]


def _alike_answers(good: list[Failure], failures: list[Failure]) -> Iterator[Group]:
    bad_words, good_words = (
        own_words([(each.reply.output, each.turn.prompt) for each in side])
        for side in (failures, good)
    )
    found = clusters(bad_words, good_words)
    for cluster in found:
        members = [failures[i] for i in cluster.members]
        phrase = shared_phrase(members[0].reply.output, cluster.words)
        yield Cause(f"Answers like {quoted(phrase)}", _FIND_THE_SOURCE), members


def _same_phrase(good: list[Failure], failures: list[Failure]) -> Iterator[Group]:
    pairs = [(failure.reply.output, failure.turn.prompt) for failure in failures]
    for phrase, members in recurring_phrases(pairs, [each.reply.output for each in good]):
        cause = Cause(f"Answers that say {quoted(phrase)}", _FIND_THE_SOURCE)
        yield cause, [failures[i] for i in members]


def _alike_reasons(failures: list[Failure]) -> Iterator[Group]:
    """Only a scored check explains itself."""
    scored = [
        (failure, failure.check.detail or "")
        for failure in failures
        if failure.check and failure.check.metric
    ]
    texts = own_words([(reason, failure.turn.prompt) for failure, reason in scored])
    for cluster in clusters(texts):
        example, reason = scored[cluster.members[0]]
        phrase = shared_phrase(reason, cluster.words)
        remedy = "Add an instruction to the prompt that answers this complaint."
        cause = Cause(f"{example.kind} finds {quoted(phrase)}", remedy)
        yield cause, [scored[i][0] for i in cluster.members]


def _same_tag(
    passing: Sequence[CaseResult], failed: int, failures: list[Failure]
) -> Iterator[Group]:
    """Takes the tag that best marks out the failures, again and again."""
    if not failures:
        return
    passes = Counter(tag for result in passing for tag in result.case.tags)
    for _ in range(_MOST_TAG_THEMES):
        fails = Counter(tag for failure in failures for tag in failure.result.case.tags)
        usual = len(failures) / (len(failures) + len(passing) or 1)
        merit = {
            tag: count * rate * rate
            for tag, count in fails.items()
            if count > 1
            and count + passes[tag] < 0.9 * (failed + len(passing))
            and (rate := count / (count + passes[tag])) >= min(2 * usual, (1 + usual) / 2)
        }
        if not merit:
            return
        tag = max(merit, key=merit.__getitem__)
        remedy = (
            "Look at what these cases need in common: an instruction, a tool or a source of facts."
        )
        members = [failure for failure in failures if tag in failure.result.case.tags]
        yield Cause(f"Cases tagged {quoted(tag)} fail", remedy), members
        failures = [failure for failure in failures if tag not in failure.result.case.tags]
