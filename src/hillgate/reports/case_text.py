"""What `show CASE` prints: one case beside the base's, with no text cut."""

from collections.abc import Iterable, Iterator

from hillgate.reports import wording
from hillgate.reports.page_cases import AnswerView, CaseView, TurnView, views
from hillgate.reports.tables import side_names
from hillgate.results import CaseResult, Run
from hillgate.system.text import escaped, log_safe

_LABEL_CHARS = 8


def render_case(case: CaseResult, run: Run, stderr: str | None = None) -> str:
    (shown,) = views(run, [case])
    tried = shown.tries[shown.shown] if shown.tries else None
    turns = tried.turns if tried else [TurnView(turn.prompt) for turn in case.case.turns]
    paragraphs = [_heading(case, shown), _labelled("Earlier", shown.earlier or None)]
    for number, turn in enumerate(turns):
        paragraphs += [[f"Turn {number + 1}"]] * (len(turns) > 1)
        paragraphs += _turn(turn, shown.base[number : number + 1], shown, run)
    if tried:
        paragraphs.append(_labelled("Error", tried.error))
        paragraphs += (
            _labelled("Retried", error) for error in tried.retried if error != tried.error
        )
    paragraphs.append(_labelled("Stderr", stderr))
    if shown.command:
        paragraphs.append(["To run it again:", f"  {escaped(shown.command)}"])
    return log_safe("\n\n".join(filter(None, map("\n".join, paragraphs))))


def _heading(case: CaseResult, shown: CaseView) -> Iterable[str]:
    label = wording.classification(case) if wording.has_fault(case) else shown.label
    place = case.case.file + f":{case.case.line}" * bool(case.case.line)
    lines = [f"{case.id}: {label}", place, *shown.record, *shown.notes]
    return [escaped(line).replace("\n", " ") for line in lines if line]


def _turn(
    turn: TurnView, base: Iterable[AnswerView], shown: CaseView, run: Run
) -> Iterator[Iterable[str]]:
    there, here = side_names(run)
    yield _labelled("User", turn.prompt)
    for answer in base:
        yield [there, *_answer(answer)]
    if turn.answer:
        yield [here + ", the same as the base" * shown.same_as_base, *_answer(turn.answer)]
    if turn.checks:
        lines = ["Checks"]
        for check in turn.checks:
            text = f"{check.name}: {check.reason}" + f" ({check.note})" * bool(check.note)
            lines += _labelled(f"  {check.outcome}", text)
        yield lines


def _answer(answer: AnswerView) -> Iterator[str]:
    for call in answer.calls or ():
        yield from _labelled("  call", call.call)
        yield from _labelled("  result", call.result)
    yield from _labelled("  answer", answer.text)
    yield from _labelled("  note", answer.note or None)


def _labelled(label: str, text: str | None) -> list[str]:
    """A bar marks each line of the text, so that none can pass for one of ours."""
    lines = [] if text is None else escaped(text).split("\n")
    return [
        f"{'' if number else label:<{_LABEL_CHARS}} | {line}".rstrip()
        for number, line in enumerate(lines)
    ]
