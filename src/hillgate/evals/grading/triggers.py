"""Reads from an answer which route an agent took, or whether it triggered."""

import re

from hillgate.evals.grading.replies import without_reasoning
from hillgate.results.model import Reply
from hillgate.results.routes import route_key
from hillgate.system.json_values import embedded
from hillgate.system.typography import plain
from hillgate.system.words import fold

_ROUTE_KEYS = ("route", "trigger", "triggered", "should_trigger", "activate", "activated")
_WORDS = dict.fromkeys(("true", "trigger", "activate", "yes"), True)
_WORDS |= dict.fromkeys(("false", "no", "none", "skip", "no_trigger", "no-trigger"), False)
_OPENING = re.compile(r"\W*(?:(?P<yes>yes|true)|no|false)(?: *[^\w ]| (?:i|it|this|that|the)\b)")
_LABELLED = re.compile(
    r"\b(?:route|answer|decision|trigger(?:ed)?|activated?)\W{0,3}[:=]\W{0,4}"
    r"(?:(?P<yes>yes|true)|no|false)\b"
)
_DENIED = re.compile(
    r"(?:\b(?:no|not|never|nothing|cannot)|n't)\b(?: \w+){0,3}? (?:trigger|activat)"
)
_AFFIRMED = re.compile(
    r"\b(?:trigger(?:ed|ing)|activat(?:ed|ing)|(?:should|will) (?:trigger|activate))\b"
)


def route_said(reply: Reply) -> str:
    """The reply's own route, the one in a JSON answer, or else the whole answer."""
    if reply.route is not None:
        return str(reply.route).strip()
    answer = without_reasoning(reply).output.strip()
    objects = (value for value in embedded(answer) if isinstance(value, dict))
    routes = (found[key] for found in objects for key in _ROUTE_KEYS if key in found)
    return str(next(routes, answer)).strip()


def has_triggered(said: str) -> bool | None:
    """None for an answer that says neither, or both."""
    if (word := route_key(said, ending="")) in _WORDS:
        return _WORDS[word]
    text = plain(fold(said))
    if label := _LABELLED.search(text):
        return bool(label["yes"])
    readings = {bool(opening["yes"])} if (opening := _OPENING.match(text)) else set()
    if _DENIED.search(text):
        readings.add(False)
    elif _AFFIRMED.search(text):
        readings.add(True)
    return readings.pop() if len(readings) == 1 else None
