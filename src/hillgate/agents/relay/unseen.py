"""Says when a turn may have used tools that its model calls do not show."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, NamedTuple

from hillgate.agents.relay.calls import ModelCall, ModelRequest
from hillgate.results.model import Case
from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS, ModelReply

_COUNTING_CHECKS = ("max_tool_calls", "tool_trajectory")
# A ReAct or code agent tells the model how to write a call, or lists what it may call.
_TEXT_PROTOCOL = re.compile(r"Observation:|Action Input:|<tool_call>|<tools>")
_TOOL_LIST = re.compile(r"\b(tools|functions)\b[^.\n]{0,60}:|^\s*def \w+\(", re.I | re.M)
_WRITTEN_CALL = re.compile(
    r'"name"\s*:\s*"([\w.-]+)"\s*,\s*"parameters"'
    r"|<function=([\w.-]+)|Action: *([\w.-]+)\s+Action Input"
)
_NAME_KEY = re.compile(r'"name"\s*:\s*"([\w.-]+)"')
_ARGUMENTS_KEY = re.compile(r'"arguments"\s*:')
# It ends the turn, and runs none of the user's tools.
_SMOLAGENTS_ANSWER = "final_answer"
_WORD = re.compile(r"\w+(?:[.-]\w+)*")
_IN_TEXT = "in the prompt's text, where a call cannot be seen"
_CURE = 'Have the agent reply with "tool_calls", under protocol jsonl'


class Offer(NamedTuple):
    """What one request offers the model."""

    declared: set[str]
    system: str
    # The prompt without the user's own words, and the descriptions of the declared tools.
    text: str
    has_text_tools: bool
    # Tools that the provider runs and leaves no sign of.
    silent: list[str]


def why_unseen(calls: Sequence[ModelCall], case: Case, prompt: str) -> str | None:
    """None if the calls show all that the case's checks could ask about."""
    checks = [check for turn in case.turns for check in turn.assertions]
    counts = any(check.type in _COUNTING_CHECKS for check in checks)
    named = [set(_names(check.value)) for check in checks if check.type.startswith("tool_")]
    for call in calls:
        for tool in written_calls(call.request, call.reply, bytes(call.body)):
            if counts or any(fnmatchcase(tool, name) for names in named for name in names):
                return f"the model wrote a call of {tool} as text, which may have run. {_CURE}"
    answered = [call for call in calls if not call.came_to_nothing]
    earlier = (str(message["content"]) for message in case.earlier)
    own_words = (prompt, *(turn.prompt for turn in case.turns), *earlier)
    return next(_reasons(answered, own_words, counts, named), None)


def _reasons(
    calls: Sequence[ModelCall], own_words: Sequence[str], counts: bool, named: Sequence[set[str]]
) -> Iterator[str]:
    """`counts` says that some check counts calls, and `named` has each tool check's names."""
    for call in calls:
        if call.request.may_hide_tools:
            yield f"a model call went to {call.request.path}, which hillgate cannot read. {_CURE}"
    offers = [offer for call in calls if (offer := offer_in(call.request, own_words))]
    for offer in offers:
        for name in offer.silent:
            yield f"the provider runs {name}, and its reply shows no call. {_CURE}"
    if counts and any(offer.has_text_tools for offer in offers):
        yield f"the agent's tools are offered {_IN_TEXT}. {_CURE}"
    declared = {name for offer in offers for name in offer.declared}
    built_in = {c.name for call in calls if call.reply for c in call.reply.calls if c.by_provider}
    for names in named:
        yield from _misnamed(names, built_in)
        for word in sorted({word for offer in offers for word in _tool_names_in(offer)}):
            if word not in declared and any(fnmatchcase(word, name) for name in names):
                yield f"{word} is offered only {_IN_TEXT}. {_CURE}"


def forbidden_call(calls: Sequence[ModelCall], case: Case) -> str | None:
    """A tool that was called, and that a check of that turn or of a later one forbids by name."""
    for call in calls:
        turns = case.turns[call.turn :] or case.turns[-1:]
        checks = (check for turn in turns for check in turn.assertions)
        bans = (c for c in checks if c.type == ("tool_called" if c.negated else "tool_not_called"))
        names = [name for check in bans for name in _names(check.value)]
        for asked in call.reply.calls if names and call.reply else ():
            if any(fnmatchcase(asked.name, name) for name in names):
                return asked.name
    return None


def written_calls(request: ModelRequest, reply: ModelReply | None, body: bytes) -> list[str]:
    """The declared tools that a response calls only in its text, which some frameworks run.

    smolagents looks in a reply that has no calls, and pydantic-ai in what Groq's error quotes.
    """
    text = reply.text if reply and not reply.calls else ""
    if not reply and b"failed_generation" in body:
        with contextlib.suppress(*SHAPE_ERRORS):
            text = str(json_events(body.decode())[-1]["error"]["failed_generation"])
    names = ["".join(groups) for groups in _WRITTEN_CALL.findall(text)]
    keyed = _NAME_KEY.findall(text)
    if not (offer := offer_in(request, ()) if names or keyed else None):
        return []
    # A record may have a name too. But smolagents, which answers by a call, needs no more.
    if _ARGUMENTS_KEY.search(text) or _SMOLAGENTS_ANSWER in offer.declared:
        names += keyed
    return [name for name in names if name in offer.declared - {_SMOLAGENTS_ANSWER}]


def are_alike(name: str, other: str) -> bool:
    """Whether two names may stand for the same one of a provider's own tools."""
    one, two = (re.sub("[_ ]", "", each.lower()) for each in (name, other))
    return one in two or two in one


def _misnamed(names: set[str], built_in: set[str]) -> Iterator[str]:
    for name, shown in product(names, built_in) if names.isdisjoint(built_in) else ():
        if are_alike(name, shown):
            yield f"the provider's own tool {name} shows as {shown}. Use that name in the check"


def offer_in(request: ModelRequest, own_words: Sequence[str]) -> Offer | None:
    with contextlib.suppress(*SHAPE_ERRORS):
        if (api := request.api) and api.converses:
            body = request.parse()
            tools = list(api.tools(body))
            system, user = api.text(body, "system"), api.text(body, "user")
            for own in own_words:
                user = user.replace(own.strip(), "")
            text = f"{system}\n{user}"
            told = _TEXT_PROTOCOL.search(f"{text}{body.get('stop')}") or _TOOL_LIST.search(text)
            # A tool that runs code lists the functions which that code may call.
            listed = re.findall(r"def \w+\(", str([tool.declaration for tool in tools]))
            return Offer(
                {tool.name for tool in tools},
                system,
                "\n".join([text, *listed]),
                bool(listed or (told and not tools)),
                list(api.silent_tools(body)),
            )
    return None


def _tool_names_in(offer: Offer) -> set[str]:
    """A plain word, such as "search", counts only where tools are offered as text."""
    words = {part for word in _WORD.findall(offer.text) for part in (word, *word.split("."))}
    return {word for word in words if offer.has_text_tools or re.search(r"_|[a-z][A-Z]", word)}


def _names(value: Any) -> Iterator[str]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(name := item.get("name") if isinstance(item, dict) else item, str):
            yield name
