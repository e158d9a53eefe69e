"""Names each broken habit and each shift: what was, what is, its cause, and a check to pin it."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.aspects import Habit, Measure, means
from hillgate.gate.habit_questions import HabitInquiry
from hillgate.gate.habits import live_traits
from hillgate.gate.rulings import Ruling
from hillgate.results import CaseResult
from hillgate.results.habits import Difference, ShiftKind, Traits, hashed
from hillgate.results.model import Reply
from hillgate.system.text import one_line, percent, shorten

_EXCERPT_CHARS, _LEAD_CHARS, _MOST_VALUES = 160, 40, 3
_MEASURES = {
    "length": "the answers' length",
    "steps": "the number of steps",
    "refusals": "the share of refusals",
}


def differences_of(case: CaseResult, inquiry: HabitInquiry) -> list[Difference]:
    if case.replay and case.replay.finding != "live":
        return list(case.replay.differences)
    if not (standing := [ruling for ruling in inquiry.by_case.get(case.id, ()) if ruling.stands]):
        return []
    habits, tries = inquiry.histories[case.id].habits, live_traits(case)
    sides = (case.base and case.base.replies) or (), case.trials[0].trace.replies
    found = (
        replace(
            named(
                cast(Habit, ruling.question.aspect), habits.streaks if habits else (), tries, *sides
            ),
            unconfirmed=ruling.outcome == "open",
        )
        for ruling in standing
    )
    return most_telling(list(found))


def most_telling(found: list[Difference]) -> list[Difference]:
    """That the whole answer changed is news only where nothing else is."""
    specific = [one for one in found if one.kind != "answer"]
    answers = [one for one in found if one.kind == "answer"][:1]
    # What is only suspected does not hide what is confirmed.
    is_told = any(not one.unconfirmed for one in specific) or all(a.unconfirmed for a in answers)
    return specific if specific and is_told else specific + answers


def named(
    habit: Habit,
    known: Collection[str],
    tries: Sequence[Traits],
    base: Sequence[Reply],
    here: Sequence[Reply],
) -> Difference:
    """`known` are the marks of the base's last try."""
    kind, *names, value = habit.mark.split("\t")
    slot = habit.mark.removesuffix(value)
    others = [m.removeprefix(slot) for m in tries[0].marks if m.startswith(slot) and m not in known]
    now = ", ".join(others[:_MOST_VALUES]) or "missing"
    # Sealed traits come with replies that were withheld.
    is_unseen = not tries[0].sealed and any(
        r.tool_calls is None and not r.calls_omitted for r in here
    )
    if kind == "tool" and is_unseen and not habit.is_avoided:
        cause = f"calls of {value} can no longer be seen"
        found = Difference("tool", f"calls {value}", "no calls are reported", cause, value)
    elif kind == "tool":
        found = _tool(value, is_new=habit.is_avoided)
    elif kind == "argument":
        found = _argument(names, value, now, is_sealed=tries[0].sealed)
    elif kind == "fact":
        # A plain 3 is also part of 300 and of 3.5.
        pattern = rf"(?<![\dA-Za-z]){value.replace('.', '[.]').replace('+', '[+]')}(?![.,]?\d)"
        check = {"type": "regex", "value": pattern}
        found = Difference("fact", value, now, f"fact {hashed(value)}", check=check)
    elif kind == "form":
        found = _form(names[0], value, now, is_sealed=tries[0].sealed)
    else:
        before, after = ("\n".join(reply.output for reply in side) for side in (base, here))
        fits = len(base) == 1 and 0 < len(before.strip()) <= _EXCERPT_CHARS
        pin = {"type": "exact_match", "value": before} if fits else None
        found = Difference("answer", *excerpts(before, after), f"answer {value}", check=pin)
    if found.check and len(here) > 1 and kind != "form":
        return replace(found, check=found.check | {"scope": "conversation"})
    return found


def excerpts(before: str, after: str) -> tuple[str, str]:
    """Of each text, the part where they begin to differ."""
    pairs = enumerate(zip(before, after, strict=False))
    same = next((at for at, (old, new) in pairs if old != new), min(len(before), len(after)))
    start = same - _LEAD_CHARS if same > _EXCERPT_CHARS - _LEAD_CHARS else 0
    old, new = ("…" * bool(start) + shorten(t[start:], _EXCERPT_CHARS) for t in (before, after))
    return old, new


def _tool(name: str, *, is_new: bool) -> Difference:
    called, not_called = f"calls {name}", f"does not call {name}"
    if is_new:
        check = {"type": "tool_not_called", "value": name}
        return Difference("tool", not_called, called, f"{name} is now called", name, check)
    check = {"type": "tool_called", "value": name}
    return Difference("tool", called, not_called, f"{name} is no longer called", name, check)


def _argument(names: Sequence[str], value: str, now: str, *, is_sealed: bool) -> Difference:
    tool, *keys = names
    arguments: Any = None if is_sealed else msgspec.json.decode(value)
    for key in reversed(keys):
        arguments = {key: arguments}
    check = {"type": "tool_called", "value": tool, "arguments": arguments} if keys else None
    name = f"{tool}({'.'.join(keys)})"
    return Difference("argument", value, now, f"the argument {name} changed", name, check)


def _form(part: str, value: str, now: str, *, is_sealed: bool) -> Difference:
    check: dict[str, Any] | None
    if part == "keys" and not is_sealed:
        schema = {"type": "object", "required": msgspec.json.decode(value)}
        check = {
            "type": "json_schema",
            "value": schema | {"maxProperties": len(schema["required"])},
        }
    elif part == "shape":
        check = {
            "JSON": {"type": "is_json"},
            "a table": {"type": "regex", "value": r"\| *:?-+"},
            "text": {"type": "regex", "value": r"\A\s*[^\s\[{|]"},
        }.get(value)
    else:
        wanted = f"in {value}" if part == "language" else value.replace("no ", "not a ")
        check = {"type": "rubric", "value": f"The answer is {wanted}."}
    before, after = (one_line(text, _EXCERPT_CHARS) for text in (value, now))
    cause = "whether it refuses changed" if part == "refusal" else f"the answer's {part} changed"
    return Difference("form", before, after, cause, part, check)


def shifts(rulings: Sequence[Ruling], cases: Sequence[CaseResult]) -> Iterator[Difference]:
    """A tool that single cases gained or lost is not told again."""
    told = {one.name for case in cases for one in case.differences if one.kind == "tool"}
    for ruling in rulings:
        measure = cast(Measure, ruling.question.aspect)
        kind, _, tool = measure.metric.partition("\t")
        if ruling.stands and tool not in told:
            before, after = (_amount(kind, tool, mean) for mean in means(ruling.sides))
            what = f"the use of {tool}" if tool else _MEASURES[kind]
            cause = f"{what} {'fell' if measure.sign > 0 else 'rose'}"
            kind = "tools" if tool else kind
            is_open = ruling.outcome == "open"
            yield Difference(cast(ShiftKind, kind), before, after, cause, tool, unconfirmed=is_open)


def _amount(kind: str, tool: str, mean: float) -> str:
    if kind in numbers.SHIFT_OF_ITSELF:
        usual = math.expm1(mean)
        return f"{usual:,.0f} characters" if kind == "length" else f"{usual:.1f} tool calls"
    return f"{tool} in {percent(mean)} of tries" if tool else f"{percent(mean)} of tries"
