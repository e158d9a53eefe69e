"""What to copy in order to guard a line: a check, or the command that drafts cases."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from hillgate.results.model import Reply, Trial
from hillgate.run.options import Settings
from hillgate.system.reasoning import after_reasoning
from hillgate.system.redaction.redactor import MASK
from hillgate.system.words import fold, words

# A shorter word, such as "the", is too likely to come and go by chance.
_SHORTEST_WORD = 4


def telling_check(
    rule: str, before: Sequence[Trial], after: Sequence[Trial]
) -> dict[str, str | bool] | None:
    """An assertion that every try before meets, and none after. It is about the last turn.

    Only the rule's own words are used, because a check of any other would pin a mere wording.
    """
    old, new = ([trial.trace.replies[-1] for trial in side] for side in (before, after))
    for kind, value in _candidates(rule, [*old, *new]):
        was, now = ({_meets(kind, value, reply) for reply in side} for side in (old, new))
        if (was, now) == ({True}, {False}):
            return {"type": kind, "value": value}
        if (was, now) == ({False}, {True}):
            if kind == "tool_called":
                return {"type": "tool_not_called", "value": value}
            return {"type": kind, "value": value, "not": True}
    return None


def _candidates(rule: str, replies: Sequence[Reply]) -> Iterator[tuple[str, str]]:
    tools = {call.name for reply in replies for call in reply.tool_calls or ()}
    yield from (("tool_called", name) for name in sorted(tools))
    for word in sorted(
        words(rule.replace(MASK, " ")), key=lambda word: (not word.isdigit(), -len(word))
    ):
        if word.isdigit() or len(word) >= _SHORTEST_WORD:
            yield "icontains", word


def _meets(kind: str, value: str, reply: Reply) -> bool:
    if kind == "tool_called":
        return any(call.name == value for call in reply.tool_calls or ())
    return value in fold(after_reasoning(reply.output))


def draft_command(run_command: str, settings: Settings, prompt_file: Path | None) -> str:
    """With the audit's own options. URL and NAME stand for a model that it was not given."""
    flags = ["--to", "drafted.yaml"]
    flags += ["--prompt-file", str(prompt_file)] * bool(prompt_file)
    flags += ["--confidential"] * settings.privacy.confidential
    flags += ["--judge-url", "URL"] * (not settings.grading.judge_url)
    flags += ["--judge-model", "NAME"] * (not settings.grading.judge_model)
    return f"{run_command.replace('hillgate run', 'hillgate draft', 1)} {shlex.join(flags)}"
