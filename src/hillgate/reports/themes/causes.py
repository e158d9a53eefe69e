"""Causes that one failure shows by itself."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from hillgate.evals.grading.declaration import TOOL_SUBJECTS
from hillgate.gate.trials import is_cut_short
from hillgate.reports.themes.failures import NO_REPLY, Failure
from hillgate.results.model import Route, Trial
from hillgate.system.errors import NO_AGENT, ErrorKind
from hillgate.system.text import one_line


class Cause(NamedTuple):
    name: str
    remedy: str
    # Failures with one key share the cause, and it takes two. Without a key, the name is the key,
    # and the cause is plain enough to stand on one failure.
    key: Hashable = None


FIND_THE_SOURCE = "Find where this wording comes from: the prompt, a fallback or a tool's result."
SCORE_REMEDY = "Read the reason for each worse score, and compare the answer with the base's."

# The leading space lets the search skip from word to word.
_NON_ANSWER = (
    r" (?:(?P<ignorance>i do(?:n't| not) know\b|i(?:'m| am) not sure\b|i have no idea"
    r"|i do(?:n't| not) have (?:that|this|enough|any) information)"
    r"|(?P<question>(?:(?:can|could|would) you(?: please)?|please) (?:clarify|rephrase|elaborate"
    r"|tell me (?:a (?:little|bit) )?more"
    r"|be more specific|(?:give(?: me)?|provide|share) (?:some )?more (?:detail|info|context)))"
    r"|(?:can(?:'t|not| not)|won't(?: be able to)?|unable to|not (?:able|allowed|permitted) to)"
    r" (?:help|assist|answer|discuss|share|comply|advise|comment|talk|engage|fulfil|do that"
    r"|(?:provide|give|offer) "
    r"(?:that|this|\w* ?(?:advice|assistance|guidance|help|information)))"
    r"|(?:must|have to|respectfully) (?:decline|refuse)"
    r"|against (?:my|our) (?:polic|guideline|rule)|(?:outside|beyond) (?:of )?(?:my|what i))"
)
_REFUSES = Cause(
    "The agent refuses",
    "Look for a new or broader restriction in the prompt, and say that these requests are allowed.",
)
_DOES_NOT_KNOW = Cause(
    "The agent says that it does not know",
    "Check that the facts reach the model: its context, retrieval or a tool's result.",
)
_SAYS_NOTHING = Cause(
    "The answer is empty",
    "Check that the agent prints its final answer, and that a token limit does not cut it off.",
)
_ASKS_BACK = Cause(
    "The agent asks for clarification instead of answering",
    "Say in the prompt when a request is clear enough, and what to assume.",
)
_ECHOES = Cause(
    "The answer repeats the prompt",
    "Check that the agent prints the model's reply, and not its own input.",
)
_SAYS_NULL = Cause(
    "The answer is a missing value, such as None or null",
    "Check that the agent reads the right field of the model's reply, and returns it.",
)
_NULLS = ("None", "null", "undefined")
_TOO_SLOW = Cause(
    "The answer comes too late",
    "Look for a slower model, a longer prompt or extra tool calls in these cases.",
)
_ASK_FOR_IT = "Have the prompt ask for this, or change the check if it is no longer wanted."
_WORDS_IN_A_ROUTE = 3
_BY_ERROR: dict[ErrorKind | None, str] = {
    "no_key": "Run this change where the model's key is set.",
    "not_run": "Run again once the cause is gone.",
    "timeout": "Find what the agent waits for, or raise timeout-seconds.",
    "rate_limit": "The agent is being rate limited. Lower concurrency, or raise the quota.",
    "cut_off": "Raise the agent's limit on output tokens, or find what set off the filter.",
    "simulator": "Repair the model that plays the user. The agent is not at fault.",
}


def quoted(text: str) -> str:
    return f"“{one_line(text, 80)}”"


def wrong_step(failure: Failure) -> Iterator[Cause]:
    """A route or tool that was not the right one, or lateness: the wording does not matter."""
    check, subject = failure.check, failure.subject
    if check and check.routes:
        yield _wrong_route(*check.routes)
    elif check and check.expected and subject in TOOL_SUBJECTS and failure.asks_more_than_a_name:
        yield Cause(
            f"The agent's tool calls miss the rule {quoted(check.expected)}",
            "Say in the prompt or the tool's description when, how and how often to use it.",
        )
    elif subject in TOOL_SUBJECTS and failure.reply.tool_calls is not None:
        yield _wrong_tool(subject, failure.tools_wanted(), failure.tools_called())
    elif subject == "latency":
        yield _TOO_SLOW


def no_answer(failure: Failure) -> Iterator[Cause]:
    """It explains nothing if the base passed that way, or if the fault is something forbidden."""
    if failure.reply is NO_REPLY or failure.subject in ("banned_text", "banned_tool"):
        return
    prompt, before = failure.turn.prompt, failure.before
    cause = _non_answer(failure.reply.output, prompt)
    if cause and not (before and _non_answer(before.output, prompt) == cause):
        yield cause


def _non_answer(answer: str, prompt: str) -> Cause | None:
    answer = answer.strip()
    if not answer:
        return _SAYS_NOTHING
    if answer in _NULLS:
        return _SAYS_NULL
    if answer == prompt.strip():
        return _ECHOES
    match = re.search(_NON_ANSWER, " " + answer[:200].lower().replace("’", "'"))
    if not match:
        return None
    return _DOES_NOT_KNOW if match["ignorance"] else _ASKS_BACK if match["question"] else _REFUSES


def fallen_score(failure: Failure) -> Iterator[Cause]:
    evidence = failure.result.evidence
    if evidence and evidence.dropped and not failure.check:
        yield Cause(f"The {min(evidence.dropped)} score got worse", SCORE_REMEDY)


def same_check(failure: Failure) -> Iterator[Cause]:
    check, subject = failure.check, failure.subject
    if subject == "json":
        remedy = "State the format in the prompt with an example, or use the model's JSON mode."
        yield Cause("The answer is not the JSON that was asked for", remedy, subject)
    elif check and subject == "banned_text" and check.detail:
        name = f"The answer has the forbidden text {quoted(check.detail)}"
        yield Cause(name, FIND_THE_SOURCE, (subject, check.detail))
    # Scored checks share their threshold whatever went wrong, so that says nothing.
    elif check and check.expected and not check.metric:
        wanted = quoted(check.expected)
        name = f"The same {check.type} check fails: {wanted}"
        name = f"The answer lacks {wanted}" if subject == "wanted_text" else name
        yield Cause(name, _ASK_FOR_IT, (check.type, check.expected))


def same_hidden_check(failure: Failure) -> Iterator[Cause]:
    """With values withheld, equal fingerprints still show that two cases have the same checks."""
    if check := failure.check:
        missed = tuple(c.status for c in failure.result.shown_trial.checks)
        key = failure.result.fingerprint.checks, missed
        yield Cause(f"The same {check.type} check fails", _ASK_FOR_IT, key)


def error_cause(failure: Failure) -> Cause:
    trial = failure.result.shown_trial
    # An error of a known kind says in its own words that it is one.
    prefix = "Grading error: " if failure.check else "" if trial.trace.error_kind else "Error: "
    message = one_line(failure.error or "", 100).removesuffix(".")
    return Cause(prefix + message, error_remedy(trial))


def error_remedy(trial: Trial) -> str:
    trace = trial.trace
    if is_cut_short(trial):
        return _BY_ERROR["not_run"]
    if not trace.error:
        return "Repair the judge, the metric or the check. The answer itself was never graded."
    if trace.error == NO_AGENT:
        return (
            "Set command, agent-function or agent-url. Beside a dataset option, a config is read "
            "only if config names it."
        )
    kind = trace.error_kind
    if kind == "reported" and re.search("timed out|timeout", trace.error, re.IGNORECASE):
        kind = "timeout"
    elif kind == "reported" and re.search(r"\b429\b", trace.error):
        kind = "rate_limit"
    return _BY_ERROR.get(
        kind, "Run a failing case alone, and read the agent's traceback or stderr."
    )


def _wrong_route(expected: Route, taken: Route) -> Cause:
    if expected is True:
        return Cause(
            "Does not trigger when it should",
            "Widen the description of when to trigger, with wording from these prompts.",
        )
    if expected is False:
        return Cause(
            "Triggers when it should not",
            "Narrow the description of when to trigger, and name near misses such as these.",
        )
    if len(str(taken).split()) > _WORDS_IN_A_ROUTE:
        return Cause(
            "The answer is prose where a route's name was expected",
            "Ask for the route's name alone, or report it in the reply's route field.",
        )
    return Cause(
        f"Route {quoted(str(expected))} is mistaken for {quoted(str(taken))}",
        "Make the two routes' descriptions say what sets them apart.",
    )


def _wrong_tool(subject: str, wanted: list[str], called: list[str]) -> Cause:
    if subject == "banned_tool":
        tool = next((name for name in wanted if name in called), "a forbidden tool")
        return Cause(
            f"The agent calls {one_line(tool, 80)} when it must not",
            "Say in the prompt or the tool's description when it must not be used.",
        )
    if missing := [name for name in wanted if name not in called]:
        return missing_tool(missing[0])
    if extra := [name for name in called if name not in wanted and subject == "trajectory"]:
        return Cause(
            f"The agent makes an extra call to {one_line(extra[0], 80)}",
            "Say when the tool is needed, or let the trajectory allow other calls.",
        )
    if sorted(wanted) != sorted(called):
        fault = "the wrong number of times"
    else:
        fault = "with the wrong arguments" if wanted == called else "in the wrong order"
    return Cause(
        f"The agent calls {one_line(', '.join(sorted(set(wanted))), 80) or 'tools'} {fault}",
        "Describe the arguments and the order of steps in the tool's description or the prompt.",
    )


def missing_tool(name: str) -> Cause:
    tool = one_line(name, 80)
    return Cause(
        f"The agent does not call {tool}",
        f"Look at what makes the agent use {tool}: the prompt, the tool's description and the "
        "list of tools.",
    )
