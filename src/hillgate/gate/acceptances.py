"""Applies acceptances. One covers only what it names, and only until a baseline has seen it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate import concerns, levels
from hillgate.gate.draft import Draft
from hillgate.gate.rulings import Ruling
from hillgate.gate.trials import breaks_critical, is_known_failure
from hillgate.results import (
    Acceptance,
    AcceptanceFile,
    CaseResult,
    Concern,
    Gate,
    Level,
    Run,
    Seen,
)
from hillgate.results.habits import Difference
from hillgate.results.tries import counted, is_live, is_pinned, missed_checks

# Deleted files are remembered too, in case a revert brings one back.
_MOST_FORGOTTEN = 200


class Allowance(Struct, frozen=True, dict=True):
    """What a draft's acceptances let through."""

    draft: Draft

    @cached_property
    def files(self) -> list[AcceptanceFile]:
        """Each with only what it can still cover."""
        seen = _seen_before(self.draft)
        return [_as_it_stands(file, seen) for file in self.draft.acceptances]

    @cached_property
    def _waiting(self) -> dict[str, set[str] | None]:
        seen = _seen_before(self.draft)
        return {file.name: _waiting_for(file, seen) for file in self.draft.acceptances}

    @cached_property
    def counted(self) -> list[CaseResult]:
        return [case for case in self.draft.cases if not is_known_failure(case, self.draft.source)]

    @cached_property
    def holding(self) -> list[tuple[AcceptanceFile, Level]]:
        """The files made with `--all` whose run this one does as well as."""
        wide = ((file, level) for file in self.files if (level := file.content.all))
        return [
            (file, level)
            for file, level in wide
            if any(_reaches(self._waiting[file.name], case.id) for case in self.counted)
            and levels.passes_as_often(level, self.counted)
        ]

    def file_for(self, concern: Concern) -> AcceptanceFile | None:
        for file, named in self._named.get((concern.kind, concern.case), ()):
            if concerns.includes(named, concern):
                return file
        return None

    def file_for_difference(self, difference: Difference) -> AcceptanceFile | None:
        wide = (file for file, _ in self.holding)
        return self.file_for(concerns.difference(difference)) or next(wide, None)

    def file_for_failure(self, case: CaseResult) -> AcceptanceFile | None:
        if not (self.files and _has_missed(case)) or breaks_critical(case):
            return None
        named = self._naming(case)
        if named and _misses_only(case, {check for _, c in named for check in c.checks}):
            return named[-1][0]
        for file, level in self._holding_for(case):
            if not any(ruling.stands for ruling in levels.newly_broken(level, case, self.draft)):
                return file
        return None

    def _naming(self, case: CaseResult) -> list[tuple[AcceptanceFile, Concern]]:
        named = self._named.get(("failure", case.id), ())
        return [pair for pair in named if pair[1].value == concerns.version(case)]

    def _holding_for(self, case: CaseResult) -> list[tuple[AcceptanceFile, Level]]:
        return [pair for pair in self.holding if _reaches(self._waiting[pair[0].name], case.id)]

    def excused(self, cases: Sequence[CaseResult]) -> list[CaseResult]:
        """The cases, each marked if the gate is not to hold it against the change."""

        def marked(case: CaseResult) -> CaseResult:
            if is_known_failure(case, self.draft.source):
                return replace(case, excused="known failure")
            if self.file_for_failure(case):
                return replace(case, excused="accepted")
            return replace(case, excused=None) if case.excused else case

        return [marked(case) for case in cases]

    def covers(self, wide: Ruling) -> bool:
        """Whether a fall of the whole suite is one that was accepted."""
        further = (levels.beyond(level, wide) for _, level in self.holding)
        return any(not (ruling and ruling.stands) for ruling in further)

    def rulings(self, wide: Sequence[Ruling]) -> list[Ruling]:
        """On whether this run is worse than an accepted one. They may want tries too."""
        accepted = [level for _, level in self.holding]
        asked = [levels.beyond(level, one) for level in accepted for one in wide if one.stands]
        for level, case in product(accepted, self.counted):
            asked += levels.newly_broken(level, case, self.draft)
        return list(filter(None, asked))

    def restarting(self) -> set[str]:
        """Accepted cases. Their history restarts, or the next run would flag them again."""
        cases = filter(is_live, self.draft.cases if self.files else ())
        return {case.id for case in cases if self._holding_for(case) or self._naming(case)}

    def used(self, run: Run, findings: Iterable[Concern]) -> tuple[AcceptanceFile, ...]:
        """The files, each with what it covered."""
        accepted = (case for case in run.cases if case.excused == "accepted")
        uses = [(self.file_for_failure(case), concerns.failure(case)) for case in accepted]
        uses += [(self.file_for(finding), finding) for finding in dict.fromkeys(findings)]
        differences = {one.cause: one for one in run.all_differences}.values()
        uses += [(self.file_for_difference(d), concerns.difference(d)) for d in differences]
        uses += [
            (self.holding[0][0], Concern("suite-drop", value=drop.metric or ""))
            for drop in run.drops
            if drop.outcome == "accepted"
        ]
        return tuple(
            replace(file, used=tuple(concern for user, concern in uses if user is file))
            for file in self.files
        )

    @cached_property
    def _named(self) -> dict[tuple[str, str], list[tuple[AcceptanceFile, Concern]]]:
        named: dict[tuple[str, str], list[tuple[AcceptanceFile, Concern]]] = {}
        for file in self.files:
            for concern in file.content.accepts:
                named.setdefault((concern.kind, concern.case), []).append((file, concern))
        return named


def _has_missed(case: CaseResult) -> bool:
    missed = any(trial.status == "fail" for trial in case.trials) or concerns.collapsed_scores(case)
    return bool(missed) and (is_live(case) or is_pinned(case))


def _misses_only(case: CaseResult, checks: set[str]) -> bool:
    """Another check may miss now and then, as it may in a case that nobody accepted."""
    tries = counted(case, case.trials)
    within = sum(missed_checks(trial) <= checks for trial in tries)
    return concerns.collapsed_scores(case) <= checks and 2 * within > len(tries)


def _seen_before(draft: Draft) -> Sequence[Seen] | None:
    """None where nothing can tell a new file from a spent one."""
    if draft.comparison:
        return draft.comparison.seen
    return draft.control.seen if draft.control else None


def _waiting_for(file: AcceptanceFile, seen: Sequence[Seen] | None) -> set[str] | None:
    """The cases that a file still covers after a baseline has seen it. None if it is new."""
    if seen is not None and not any(s.name == file.name or s.key == file.key for s in seen):
        return None
    return {id for each in seen or () if each.key == file.key for id in each.waiting}


def _reaches(waiting: Collection[str] | None, id: str) -> bool:
    return waiting is None or id in waiting


def _as_it_stands(file: AcceptanceFile, seen: Sequence[Seen] | None) -> AcceptanceFile:
    if (waiting := _waiting_for(file, seen)) is None:
        return replace(file, used=())
    was = file.content
    left = tuple(concern for concern in was.accepts if concern.case in waiting)
    is_open = bool(left or (waiting and was.all))
    content = Acceptance(was.reason, was.run, left, was.all) if is_open else Acceptance("", was.run)
    spent = file.spent or (seen is not None and not is_open)
    return replace(file, content=content, spent=spent, used=())


def may_cover(files: Iterable[AcceptanceFile], seen: Sequence[Seen]) -> Callable[[str], bool]:
    """Whether an acceptance that is not yet spent reaches a case, before the case is tried."""
    ids: set[str] = set()
    for file in files:
        if (waiting := _waiting_for(file, seen)) is None and file.content.all:
            return lambda _: True
        ids |= {concern.case for concern in file.content.accepts} if waiting is None else waiting
    return ids.__contains__


def seen_after(run: Run) -> tuple[Seen, ...]:
    """What is spent for any run that is compared with this one."""
    before = run.comparison.seen if run.comparison else ()
    # A run that stopped early has left the histories as they were.
    if run.stopped and run.comparison:
        return before
    left_out = {case.id for case in run.carried}
    unmeasured = left_out | {case.id for case in run.cases if case.status == "error"}

    def still_waiting(file: AcceptanceFile) -> tuple[str, ...]:
        ids = unmeasured.intersection(concern.case for concern in file.content.accepts)
        ids |= left_out if file.content.all else set()
        waiting = _waiting_for(file, before)
        return tuple(sorted(id for id in ids if _reaches(waiting, id)))

    now = [Seen(file.name, file.key, still_waiting(file)) for file in run.acceptances]
    present = {(seen.name, seen.key) for seen in now}
    gone = [Seen(s.name, s.key) for s in before if (s.name, s.key) not in present]
    return (*gone[-_MOST_FORGOTTEN:], *now)


def is_trusted(run: Run) -> bool:
    """A change cannot vouch for itself, so the baseline must trust the same folder."""
    gates: list[Gate] = [run.gate, run.comparison.gate] if run.comparison else []
    trusting = [gate.accepted_folder for gate in gates if gate.limit("trust-accepted")]
    return len(trusting) == 2 and trusting[0] == trusting[1]
