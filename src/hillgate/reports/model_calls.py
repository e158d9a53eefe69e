"""What capture saw of the agent's requests to its model, and what replay made of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hillgate.reports.blocks import Block, Code, Notice, Section, Table, Verbatim
from hillgate.reports.tables import side_names
from hillgate.results import CaseResult, Run
from hillgate.results.model import RequestChange
from hillgate.results.requests import shared_start
from hillgate.system.text import dollars, one_line, plural

_PLACES = {
    "model": "the model",
    "endpoint": "the address",
    "prompt": "the system prompt",
    "template": "the text around the user's prompt",
    "tool": "a tool's declaration",
    "parameter": "a parameter",
    "message": "the conversation",
    "request": "a request",
    "patterns": "replay-ignore",
    "reply": "a reply",
}
_UNLIKE = {
    "model": "the agent asks for another model",
    "request": "the agent made a request that the base never did",
    "reply": "a stored reply depends on an ignored time or id",
}
_SETUP = {"model", "endpoint", "prompt", "tool", "parameter"}


def changed_requests(run: Run) -> Section:
    """Each change stands once, however many cases it touches, and not at all if blame shows it."""
    changes = (run.comparison and run.comparison.requests) or ()
    everywhere = max((change.cases for change in changes), default=0)
    blamed = {line[:1] + line[1:].strip() for hunk in run.blame for line in hunk.diff.split("\n")}
    rows = [_row(c, everywhere) for c in changes if c.part not in ("prompt", "template")]
    blocks: list[Block] = [Table(["", *side_names(run)], rows)] if rows else []
    what = "What"
    for part in ("prompt", "template"):
        edits = [
            (sign, text)
            for change in changes
            if change.part == part
            for sign, text in (("-", change.before), ("+", change.after))
            if text is not None
        ]
        lines = [
            f"{s} {one_line(text, 1000)}" for s, text in edits if s + text.strip() not in blamed
        ]
        if len(lines) < len(edits):
            what = "What else"
        if lines:
            blocks += [f"In {_PLACES[part]}:", Code("\n".join(lines), "diff")]
    return Section(f"{what} changed in the requests to the model", blocks)


def _row(change: RequestChange, everywhere: int) -> list[str | Verbatim]:
    subject = "Address" if change.part == "endpoint" else change.part.capitalize()
    reach = f"(in {plural(change.cases, 'case')})" if change.cases < everywhere else ""
    sides = (Verbatim(text) if text else "none" for text in (change.before, change.after))
    return [" ".join(filter(None, [subject, change.name, reach])), *sides]


def warnings(run: Run) -> Iterator[Notice]:
    """What keeps capture or replay from working."""
    if run.totals.errors or any(case.replay for case in run.cases):
        yield from _not_captured(run)
    for part, cases in _misses(run).items() if _recorded(run) else ():
        yield Notice(
            f"Ever-changing text in {_PLACES[part]} spoils replay{_example(cases)}. If it cannot "
            "change an answer, add a pattern for it to replay-ignore. It affects "
            f"{plural(len(cases), 'case')}",
            [case.id for case in cases],
        )


def facts(run: Run) -> Iterator[Notice]:
    if not (run.totals.errors or any(case.replay for case in run.cases)):
        yield from _not_captured(run)
    if run.cost.model_calls is None:
        return
    unseen = [c.id for c in run.cases if c.status in ("pass", "fail") and not _was_seen(c)]
    if unseen:
        count = plural(len(unseen), "case")
        yield Notice(f"No model call was seen, so calls are not captured, for {count}", unseen)
    replays = [case.replay for case in run.cases if case.replay]
    if replays and not (_recorded(run) or any(replay.paths for replay in replays)):
        yield Notice(
            "Nothing was replayed, because the baseline holds no replies for these cases. "
            "A base-branch run with replay stores them, unless it is confidential."
        )
    for part, cases in () if _recorded(run) else _misses(run).items():
        # The diff of requests leaves out the conversation, and the values that vary by chance.
        is_in_diff = part in _SETUP and run.comparison and run.comparison.requests
        why = _UNLIKE.get(part, f"{_PLACES[part]} changed") + (
            "" if is_in_diff else _example(cases)
        )
        ids = [case.id for case in cases]
        yield Notice(
            f"{plural(len(ids), 'case')} could not be replayed to the end, because {why}", ids
        )
    for reason, text in (
        ("redacted", "redaction would change the requests or replies"),
        ("unrepeatable", "a reply was cut short, unreadable or tied to the provider's state"),
    ):
        if ids := [c.id for c in run.cases if c.replay and c.replay.unrecorded == reason]:
            yield Notice(f"No replies are stored for replay, because {text}", ids)


def _not_captured(run: Run) -> Iterator[Notice]:
    if _saw_no_call(run):
        yield Notice("No model call was captured. If the agent makes any, report.md has the cure.")


def _saw_no_call(run: Run) -> bool:
    firsts = (case.trials[0].trace for case in run.cases if case.trials)
    return any(t.capture and not t.error for t in firsts) and not any(map(_was_seen, run.cases))


def routine(run: Run) -> Iterator[Notice]:
    if _saw_no_call(run):
        yield Notice(
            "For its model calls to be captured, the agent's SDK must run in a process that "
            "hillgate starts, and take its address from a variable such as OPENAI_BASE_URL. If a "
            ".env file sets that variable, export it first. Bedrock cannot be captured: have the "
            'agent reply with "tool_calls" and "usage".'
        )
    if run.cost.model_calls is None:
        return
    if not _recorded(run) and any(c.replay and c.replay.finding != "live" for c in run.cases):
        yield Notice("Replay does not test whether the provider still takes the key and the model.")
    has_changes = (run.comparison and run.comparison.requests) or _SETUP & _misses(run).keys()
    if run.comparison and not run.source.confidential and not has_changes:
        same = "Their prompts, model, parameters and tools are the base's."
        unknown = "The base's were not captured, so they cannot be compared."
        outcome = unknown if run.comparison.requests is None else same
        yield Notice(f"The agent's requests were captured. {outcome}")
    yield from _ignored(run)


def savings(run: Run) -> str:
    """Empty unless the baseline held replies to replay, and this run's calls were seen."""
    cost, replays = run.cost, [case.replay for case in run.cases if case.replay]
    if cost.model_calls is None or not any(replay.paths for replay in replays):
        return ""
    whole = sum(replay.finding != "live" for replay in replays)
    saved = plural(cost.saved_calls, "model call")
    saved += f" and {dollars(cost.saved_usd)}" if cost.saved_usd else ""
    replayed = f"Replayed {whole:,} of {plural(run.totals.total - run.totals.skipped, 'case')}"
    if not cost.saved_calls:
        return f"{replayed}, and made {plural(cost.model_calls, 'model call')}."
    return f"{replayed}, which saved {saved}."


def _recorded(run: Run) -> bool:
    return run.source.on_base_branch or run.comparison is None


def _was_seen(case: CaseResult) -> bool:
    return any(trial.trace.capture and trial.trace.capture.seen for trial in case.trials)


def _misses(run: Run) -> dict[str, list[CaseResult]]:
    """By the part of the request that differs."""
    groups: dict[str, list[CaseResult]] = defaultdict(list)
    for case in run.cases:
        if miss := case.replay and case.replay.miss:
            groups[miss.part].append(case)
    return groups


def _ignored(run: Run) -> Iterator[Notice]:
    """What a base run has learned to vary, or what a replay has passed over."""
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for case in run.cases:
        for capture in filter(None, (trial.trace.capture for trial in case.trials)):
            for each in capture.recording.varying if capture.recording else capture.ignored:
                groups[each.kind, each.part].setdefault(case.id, each.value)
    verb = "will ignore" if _recorded(run) else "ignored"
    for (kind, part), values in groups.items():
        example = one_line(next(iter(values.values())), 60)
        yield Notice(
            f"Replay {verb} a {kind} in {_PLACES[part]}, such as {example} on the base. It varies "
            f"from try to try in {plural(len(values), 'case')}",
            list(values),
        )


def _example(cases: Sequence[CaseResult]) -> str:
    miss = cases[0].replay and cases[0].replay.miss
    sides = [text for text in (miss.before, miss.after) if text] if miss else []
    # From shortly before the two part, or the cut could leave out what differs.
    start = max(0, shared_start(*sides) - 60) if sides[1:] else 0
    sides = [one_line("…" * bool(start) + text[start:], 150) for text in sides]
    if miss and miss.part in (*_SETUP, "message") and len(sides) == 1:
        sides.insert(bool(miss.before), "nothing")
    name = f"{one_line(miss.name, 60)}: " if miss and miss.name else ""
    return f" ({name}{' → '.join(sides)})" if sides else ""
