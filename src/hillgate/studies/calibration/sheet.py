"""A CSV of a run's answers for a person to label, and the cases that its rows stand for."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from statistics import median

import msgspec
from msgspec.structs import replace

from hillgate.evals.grading.checks import CHECK_TYPES, assertions_in, calls_model
from hillgate.evals.grading.instances import as_text, reference_of
from hillgate.evals.grading.judge import CONTEXT, context_of
from hillgate.results import CaseResult, Run
from hillgate.results.model import Case, Check, Reply, Trial
from hillgate.results.storable import digest
from hillgate.system.text import printable

# All else that the judge saw, as JSON. The score is nowhere, so that it cannot bias the label.
_DETAILS = "for_hillgate"
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_KEPT_AS_TEXT = re.compile(
    r"'*([=+\-@＝＋－＠]|(true|false)$|(?![1-9]\d{0,9}$|0$)(?=.*\d)[\d\s.,:/%$€£()e+-]+$"
    r"|(\d{1,4}[ -])?(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}[ -]?[\d, ]{0,8}$"
    r"|\d[\d:]* ?[ap]m$)",
    re.IGNORECASE,
)


def choose_borderline(run: Run, count: int) -> list[CaseResult]:
    """The answered cases whose judged scores lie nearest to passing or failing."""
    answered = [case for case in run.cases if _answered(case)]
    scored = [(case.id, check) for case in answered for check in _judged_checks(case)]
    distances = dict.fromkeys((case.id for case in answered), math.inf)
    for name in {check.metric or check.type for _, check in scored}:
        own = [(id, check) for id, check in scored if (check.metric or check.type) == name]
        metric = run.metrics.get(name)
        found = _distances([check for _, check in own], not metric or metric.higher_is_better)
        for (id, _), distance in zip(own, found, strict=True):
            distances[id] = min(distances[id], distance)
    chosen = sorted(answered, key=lambda case: (distances[case.id], digest(case.id)))[:count]
    return sorted(chosen, key=lambda case: digest(case.id))


def _answered(result: CaseResult) -> Trial | None:
    return next((t for t in result.trials if t.trace.replies and not t.trace.error), None)


def _judged_checks(result: CaseResult) -> list[Check]:
    def is_judged(name: str) -> bool:
        service = CHECK_TYPES[name].service if name in CHECK_TYPES else None
        return name not in CHECK_TYPES or bool(service and service.calls_model)

    checks = trial.checks if (trial := _answered(result)) else ()
    return [check for check in checks if check.score is not None and is_judged(check.type)]


def _distances(checks: Sequence[Check], higher_is_better: bool) -> Iterator[float]:
    """From the line between pass and fail, as a share of the scores' spread."""
    scores = [check.score or 0 for check in checks]
    spread, middle = (max(scores) - min(scores)) or 1, median(scores)
    # Among whole scores the line runs between two, as between 3 and a threshold of 4.
    is_whole = all(float(score).is_integer() for score in scores)
    for check, score in zip(checks, scores, strict=True):
        line = middle if check.threshold is None else check.threshold
        if is_whole and check.threshold is not None:
            line = math.ceil(line) - 0.5 if higher_is_better else math.floor(line) + 0.5
        yield abs(score - line) / spread


def render_sheet(results: Sequence[CaseResult]) -> str:
    rows = [_row(result) for result in results]
    needed = ("id", "prompt", "actual", "label")
    columns = [name for name in rows[0] if name in needed or any(row[name] for row in rows)]
    # Without the byte-order mark, Excel misreads every accent.
    sheet = io.StringIO("\ufeff")
    sheet.seek(1)
    writer = csv.writer(sheet, quoting=csv.QUOTE_ALL)
    writer.writerows([columns, *([_guarded(row[name]) for name in columns] for row in rows)])
    return sheet.getvalue()


def _row(result: CaseResult) -> dict[str, str]:
    replies = trial.trace.replies if (trial := _answered(result)) else ()
    case = result.case.played(replies)
    turns = [
        replace(
            turn,
            assertions=tuple(filter(calls_model, turn.assertions)),
            actual=Reply(reply.output, reply.tool_calls),
        )
        for turn, reply in zip(case.turns, replies, strict=False)
    ]
    last, calls = turns[-1], replies[-1].tool_calls
    said = [f"{message['role']}: {message['content']}" for message in case.earlier]
    for turn, reply in zip(turns[:-1], replies, strict=False):
        said += [f"user: {turn.prompt}", f"assistant: {reply.output}"]
    # What has a column of its own is left out, so that an edit to the column counts.
    rest = replace(last, prompt="", expected=None, actual=Reply("", calls))
    details = Case("", (*turns[:-1], rest), case.earlier, extra=case.extra)
    criteria = (a.value for a in assertions_in([details]) if isinstance(a.value, str))
    return {
        "id": result.id,
        "conversation": "\n".join(said),
        CONTEXT: as_text(context_of(case) or ""),
        "prompt": last.prompt,
        "expected": reference_of(case, len(case.turns) - 1) or "",
        "criteria": "\n".join(criteria),
        "tool_calls": "\n".join(f"{call.name} {as_text(call.args)}" for call in calls or ()),
        "actual": replies[-1].output,
        "label": "",
        _DETAILS: msgspec.json.encode(details).decode(),
    }


def restored(row: Case) -> Case:
    """The case that a row of the sheet was made from. Any other case stays as it is."""
    if _DETAILS not in (own := row.extra or {}):
        return row
    try:
        case = msgspec.json.decode(own[_DETAILS], type=Case)
        *earlier, rest = case.turns
        list(assertions_in([case]))
    except (ValueError, TypeError, KeyError):
        raise ValueError(f"{_DETAILS}: this has been changed. Restore it, or empty it.") from None
    shown = row.turns[-1]
    output = _unguarded(shown.actual.output if shown.actual else "")
    last = replace(
        rest,
        prompt=_unguarded(shown.prompt),
        expected=shown.expected and _unguarded(shown.expected),
        actual=replace(rest.actual or Reply(""), output=output),
    )
    return replace(case, id=_unguarded(row.id), turns=(*earlier, last), file=row.file)


def _guarded(text: str) -> str:
    text = printable(text).strip()
    return f"'{text}" if _NOT_KEPT_AS_TEXT.match(text) else text


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _NOT_KEPT_AS_TEXT.match(cell) else cell
