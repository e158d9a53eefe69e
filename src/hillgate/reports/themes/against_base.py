"""Causes that show when a failing answer is set beside the base's passing one."""

import re
from collections.abc import Iterator, Sequence

from hillgate.evals.grading.checks import subject_of
from hillgate.reports.themes.causes import FIND_THE_SOURCE, Cause, missing_tool, quoted
from hillgate.reports.themes.failures import Failure, changed_results, lost_tools
from hillgate.reports.themes.phrases import Text, template, words
from hillgate.results import CaseResult
from hillgate.results.model import Reply, RequestChange
from hillgate.system.text import one_line

_RESTORE = "Find the instruction or the code that used to add this, and restore it."
# A citation such as [returns] or (source: faq), a tag, or a link.
_MARKED = re.compile(r"\[.*\]|\(.*\)|<.*>|【.*】|https?://.*")
_REQUEST_PARTS = {
    "model": "another model",
    "endpoint": "another address for the model",
    "prompt": "an edited system prompt",
    "template": "edited text around the user's prompt",
    "tool": "a change to the tool",
    "parameter": "a change to the parameter",
    "message": "the same change in a message or a tool's result",
}


def changes(failure: Failure) -> Iterator[Cause]:
    """Each way in which the case changed, the most telling first."""
    if failure.before is None:
        return
    yield from map(missing_tool, lost_tools(failure.result))
    yield from _changed_results(failure.before, failure)
    before, now = failure.before.output.strip(), failure.reply.output.strip()
    if not (before and now) or before == now:
        return
    if lost := _only_in(before, now):
        yield Cause(f"The answers lost {quoted(lost)}", _RESTORE, "lost part")
    elif added := _only_in(now, before):
        name = f"The answers gained {quoted(added)}"
        yield Cause(name, FIND_THE_SOURCE, ("gained", re.sub(r"\d+", "0", added)))
    elif not _is_much_the_same(before, now) and (shape := template(Text(now, failure.turn.prompt))):
        yield Cause(f"The agent now answers {quoted(now)}", FIND_THE_SOURCE, shape)
    if mark := _lost_mark(failure):
        yield Cause(f"The answers lost {quoted(mark)}", _RESTORE, ("lost", mark[0]))


def changed_request(everywhere: Sequence[RequestChange], failure: Failure) -> Iterator[Cause]:
    """Where its replay first differed from the base's or, failing that, where all requests did."""
    result = failure.result
    miss = result.replay and result.replay.miss
    changed = [
        change for change in ([miss] if miss else everywhere) if change.part in _REQUEST_PARTS
    ]
    if changed and result.change == "regressed":
        name = f"They broke after {_named(changed)}"
        yield Cause(name, "Undo that change a part at a time, and run these cases.", tuple(changed))


def undo_advice(changes: Sequence[RequestChange], case: CaseResult) -> str:
    """What changed in the requests is a better lead than anything that the answer shows."""
    changed = [change for change in changes if change.part in _REQUEST_PARTS]
    if not changed or case.change != "regressed":
        return ""
    how = "one change at a time" if len(changed) > 1 else "that change"
    return f"This came with {_named(changed)}. Undo {how}, and see whether it passes."


def _named(changes: Sequence[RequestChange]) -> str:
    parts = dict.fromkeys(f"{_REQUEST_PARTS[c.part]} {c.name}".strip() for c in changes)
    return one_line(" and ".join(parts), 120)


def _changed_results(before: Reply, failure: Failure) -> Iterator[Cause]:
    """A result that differs from try to try, such as the time, is no sign."""
    tries = [trial.trace.replies for trial in failure.result.trials if trial.trace.replies]
    for _, new in changed_results(before, failure.reply):
        repeats = sum(any(new in (r.tool_calls or ()) for r in each) for each in tries)
        if repeats == len(tries) > 1:
            tool = one_line(new.name, 80)
            remedy = f"Look at the code of {tool}, and at the data that it reads."
            yield Cause(f"{tool} returns something else", remedy, ("result", tool))


def _only_in(longer: str, shorter: str) -> str:
    """What `longer` has before and after `shorter`, if it holds all of it."""
    start, found, end = longer.partition(shorter.rstrip(".") or shorter)
    return " … ".join(filter(None, [start.strip(), end.lstrip(".").strip()])) if found else ""


def _is_much_the_same(before: str, now: str) -> bool:
    said = set(words(now))
    return len(said.intersection(words(before))) >= 0.6 * len(said)


def _lost_mark(failure: Failure) -> str:
    """The wanted text, if it has a form such as brackets that the answer has dropped altogether."""
    check = failure.check
    wanted = (
        check.expected or ""
        if check and subject_of(check.type, check.negated or check.reads_elsewhere) == "wanted_text"
        else ""
    )
    opening = "http" if wanted.startswith("http") else wanted[:1]
    return wanted if _MARKED.fullmatch(wanted) and opening not in failure.reply.output else ""
