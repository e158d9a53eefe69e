"""What the control showed, what kept it from clearing anything, and how to cure that."""

import re
from collections.abc import Iterator

from hillgate.reports.notice import Notice
from hillgate.results import CaseResult, Control, Flaw, Run, Unproved
from hillgate.results.tries import counted, is_pinned
from hillgate.system.text import figure, one_line, plural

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
    "calls not seen": (
        "its model calls were not seen",
        "Have the base's agent take its model's address from the environment.",
    ),
    "errors": (
        "its tries ended in errors",
        "Use control-setup to give the base's tree whatever it lacks.",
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
    convicted = (case for case in run.cases if case.evidence and case.evidence.by_control)
    if broken := [case.id for case in convicted if case.change == "regressed" and not case.excused]:
        culprit = "pull request" if run.source.role == "pull_request" else "change"
        count, them = plural(len(broken), "case"), "it" if len(broken) == 1 else "them"
        text = f"{count} did better on {base} today, so this {culprit} broke {them}"
        yield Notice(text, broken, branch)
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
    # Without the budget to try it, a control is not shown to work, and that is no fault of its own.
    flaws = set(run.control.flaws if run.control else ())
    is_flawed = flaws - {"does not work"} if run.sampling.exhausted else flaws
    if run.control and is_flawed and _history_decided(run):
        yield _cleared_nothing(run.control, run)
    elif run.control and not run.control.trusted and (found := list(_not_proved(run, base))):
        yield from found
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


def _cleared_nothing(control: Control, run: Run) -> Notice:
    whys, cures = zip(*(_FLAWS[flaw] for flaw in control.flaws), strict=True)
    detail = f" ({one_line(control.detail, 300).rstrip('.')})" if control.detail else ""
    both = sum(map(_fails_on_control, run.cases))
    showed = f"It failed {plural(both, 'case')} too, but this change may have reached it."
    why = (
        "The control, which runs the base's code today, cannot rule out this change, because "
        f"{' and '.join(whys)}{detail}."
    )
    return Notice(" ".join([why, *[showed] * bool(both), *cures]))


def _fails_on_control(case: CaseResult) -> bool:
    statuses = [trial.status for trial in counted(case, case.control)]
    return case.status == "fail" and statuses.count("fail") > statuses.count("pass")


def _not_proved(run: Run, base: str) -> Iterator[Notice]:
    """The control failed too, but nothing shows that the model is why."""
    is_wide = any(drop.outcome == "dropped" and drop.against != "control" for drop in run.drops)
    standing = [c for c in run.cases if c.unproved and (is_wide or _stands_on_history(c))]
    for unproved, (why, cure) in _UNPROVED.items():
        if ids := [case.id for case in standing if case.unproved == unproved and not case.excused]:
            yield Notice(
                f"The code on {base} did badly too, today, but that does not rule out this change, "
                f"because {why}. {cure} If the control is sound, vouch for it with trust-control. "
                f"This affects {plural(len(ids), 'case')}",
                ids,
                _branch(run),
            )


def could_be_drift(run: Run) -> bool:
    """The run is red on history's word alone, and a control could have been asked."""
    if run.control or run.source.on_base_branch or not (run.source.agent and run.comparison):
        return False
    dropped = any(drop.outcome == "dropped" for drop in run.drops)
    # A case that broke on replayed replies owes nothing to the model.
    live = sum(c.change == "regressed" and not is_pinned(c) for c in run.cases)
    return run.verdict == "fail" and (dropped or live > run.gate.max_regressions)
