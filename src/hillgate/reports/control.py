"""What the control showed, what kept it from clearing anything, and how to cure that."""

import re
from collections.abc import Iterator, Sequence

from hillgate.reports.blocks import Notice, Step
from hillgate.reports.themes.failures import changed_results, describe
from hillgate.reports.wording import cases_at_fault, is_unexplained
from hillgate.results import CaseResult, Flaw, Run, Unproved
from hillgate.results.tries import is_pinned
from hillgate.system.text import figure, one_line, plural

_AUTO = "control: auto"
# Why the control may not clear a case, and the cure.
_FLAWS: dict[Flaw, tuple[str, str]] = {
    "cannot start": ("it could not start", "Check control, and what control-setup installs."),
    "not the base": (
        "it is not the base's code",
        "Set control to auto, and merge that setting first.",
    ),
    "shared dependencies": (
        "it shares this run's installed packages",
        "Set control-setup to the commands that install the base's own.",
    ),
    "shared server": (
        "it may share a server with this run",
        "Give the base a server of its own with control-agent-url, and start none in setup.",
    ),
    "workflow edited": (
        "this change edits .github/ or another CI definition, which reaches both sides",
        "Put that edit in a pull request of its own.",
    ),
    "flags edited": (
        "the agent's options differ from the baseline's on both sides",
        "Keep them in a committed config, so that the base has its own.",
    ),
    "incomplete": (
        "its tree lacks a submodule or a Git LFS file that this run has",
        "Fetch that in control-setup, or check the base out whole and name its folder as control.",
    ),
    "set-up reached this side": (
        "cases failed here until control-setup had run",
        "Have control-setup write only inside its own tree.",
    ),
    "does not work": (
        "it passed no case that passes here",
        "If the base's tree lacks a .env, a submodule or a built index, add it in control-setup.",
    ),
}
_UNPROVED: dict[Unproved, tuple[str, str]] = {
    "calls not seen": ("its model calls were not seen", "Set capture to see them."),
    "nothing to compare": (
        "the base has stored no model calls to compare with",
        "Store a baseline with capture.",
    ),
    "not the model": (
        "its requests, tool results or answers changed before the model's replies did",
        "Its tree may lack a built file, which control-setup can make, or it may share a cache or "
        "a port with this run. If the requests hold the time or a random id, set replay.",
    ),
    "replies vary": (
        "the model's early replies differ from try to try, which hides what follows them",
        "Set replay.",
    ),
    "fails on replay": (
        "it fails on the model's recorded replies too",
        "An outside service may have changed, its tree may lack a built file that control-setup "
        "can make, or it may share a cache or a port with this run.",
    ),
}


def _branch(run: Run) -> str:
    """The control's name if it is no path, address or commit, or else the baseline's branch."""
    if run.control and re.fullmatch(r"\w[\w./-]{0,38}", run.control.source):
        return run.control.source
    return one_line((run.comparison and run.comparison.source.branch) or "", 60)


def news(run: Run) -> Iterator[Notice]:
    branch = _branch(run)
    base = branch or "the base"
    if drifted := [case.id for case in run.cases if _fails_there_too(case)]:
        verb = "fails" if len(drifted) == 1 else "fail"
        count = plural(len(drifted), "case")
        yield Notice(
            f"{count} {verb} on {base} too, today, so this change is not why", drifted, branch
        )
    for drop in run.drops:
        if drop.outcome == "drifted" and drop.metric:
            yield Notice(
                f"The mean of {drop.metric} is worse than it used to be on {base} too, today: "
                f"{figure(drop.base)} there, and {figure(drop.here)} here.",
                name=branch,
            )
        elif drop.outcome == "drifted" and not drifted:
            yield Notice(f"The suite fails more than it used to on {base} too, today.", name=branch)
    if (doubts := list(_doubts(run))) and not explains_nothing(run, cases_at_fault(run)):
        yield from doubts


def explains_nothing(run: Run, urgent: Sequence[CaseResult]) -> bool:
    """All that is wrong went wrong on the control too, which may not clear it."""
    return run.verdict == "fail" and bool(urgent) and all(map(is_unexplained, urgent))


def cure(run: Run) -> Iterator[Step]:
    if text := " ".join(doubt.text for doubt in _doubts(run, naming_cases=False)):
        yield Step("Find out why", text)


def _doubts(run: Run, *, naming_cases: bool = True) -> Iterator[Notice]:
    """Why the control did not clear what history holds against this run, and the cure."""
    if run.control is None:
        return
    flaws = [flaw for flaw in run.control.flaws if flaw in _FLAWS]
    # Without the budget to try it, a control is not shown to work, and that is no fault of its own.
    is_flawed = set(flaws) - {"does not work"} if run.sampling.exhausted else flaws
    if is_flawed and _history_decided(run):
        yield _cleared_nothing(flaws, run.control.detail, run)
    elif not run.control.trusted and (found := list(_not_proved(run))):
        for text, ids in found:
            affects = f" This affects {plural(len(ids), 'case')}"
            yield Notice(text + affects, ids) if naming_cases else Notice(text)
    elif run.sampling.exhausted and _history_decided(run):
        budget = plural(run.sampling.rerun_budget, "re-run")
        yield Notice(
            f"The budget of {budget} ran out before the base's code had all its tries, so "
            "drift is not ruled out. max-reruns raises the budget."
        )


def _fails_there_too(case: CaseResult) -> bool:
    """Without a history, nothing can have drifted, but the control's word is still news."""
    if case.change == "unchanged" and case.base is None:
        return case.status == "fail" and bool(case.control) and not case.excused
    return case.change == "drifted"


def _history_decided(run: Run) -> bool:
    """Something stands against this run that a sound control might have cleared."""
    drops = (drop.outcome != "held" and drop.against != "control" for drop in run.drops)
    never_ran = run.control is not None and "cannot start" in run.control.flaws
    return never_ran or any(drops) or any(map(_stands_on_history, run.cases))


def _stands_on_history(case: CaseResult) -> bool:
    if seen := case.evidence:
        return not seen.by_control and case.change == "regressed"
    return case.status == "fail" and case.change is None


def _cleared_nothing(flaws: Sequence[Flaw], detail: str, run: Run) -> Notice:
    whys, cures = zip(*(_FLAWS[flaw] for flaw in flaws), strict=True)
    detail = detail and f" ({one_line(detail, 300).rstrip('.')})"
    both = sum(map(is_unexplained, run.cases))
    showed = f" failed {plural(both, 'case')} too, but" if both else ""
    why = (
        f"The control, which runs the base's code today,{showed} cannot rule out this change, "
        f"because {' and '.join(whys)}{detail}."
    )
    return Notice(" ".join([why, *cures]))


def _not_proved(run: Run) -> Iterator[tuple[str, list[str]]]:
    """The control failed too, but nothing shows that the model is why."""
    is_wide = any(drop.outcome == "dropped" and drop.against != "control" for drop in run.drops)
    standing = [c for c in run.cases if c.unproved and (is_wide or _stands_on_history(c))]
    for unproved, (why, cure) in _UNPROVED.items():
        if ids := [case.id for case in standing if case.unproved == unproved and not case.excused]:
            text = (
                f"The code on {_branch(run) or 'the base'} did badly too, today, but that does not "
                f"rule out this change, because {why}. {cure} If the control is sound, vouch for "
                "it with trust-control."
            )
            yield text, ids


def offers(run: Run) -> Iterator[Step]:
    """What a control would have added to a red run that had none."""
    source = run.source
    if run.control or not source.agent or source.on_base_branch or run.verdict != "fail":
        return
    if any(r.name == "failing-without-baseline" and r.outcome == "not met" for r in run.rules):
        yield Step("Compare", f"To see which failures are new, {_how_to_compare(run)}.", name=_AUTO)
    if not source.agent_is_callable and _could_be_drift(run):
        how = f"Set {_AUTO} to run the base again beside this change."
        if source.role == "local" and run.comparison and not run.comparison.source.commit:
            how = f"To rule it out, {_AUTO} needs a baseline that was stored at a git commit."
        text = f"The model may have changed since the base ran, so drift is possible. {how}"
        yield Step("Rule out drift", text, name=_AUTO)


def _how_to_compare(run: Run) -> str:
    """Outside the Action, `auto` needs a baseline too."""
    if run.source.role == "pull_request":
        return f"set {_AUTO} and the base will run beside this change"
    stored = "run the base's code with --as-baseline and give its results as --baseline"
    can_name_a_branch = run.source.commit and not run.source.agent_is_callable
    return f"name the base branch with --control, or {stored}" if can_name_a_branch else stored


def _could_be_drift(run: Run) -> bool:
    """The run is red on history's word alone, and saw no change on the agent's own side."""
    if not run.comparison or run.comparison.requests:
        return False
    dropped = any(drop.outcome == "dropped" for drop in run.drops)
    regressed = (case for case in run.cases if case.change == "regressed" and not case.excused)
    return dropped or sum(not _changed_by_itself(c) for c in regressed) > run.gate.max_regressions


def _changed_by_itself(case: CaseResult) -> bool:
    """On the same replies it failed or asked something else, or a tool's result changed."""
    if is_pinned(case) or (case.replay and case.replay.miss and case.replay.miss.part != "reply"):
        return True
    failure = describe(case)
    return bool(failure.before and any(changed_results(failure.before, failure.reply)))
