"""What a model provider means when it does not answer. Each has its own way of saying so."""

import contextlib
import re
import time
from typing import Any, Literal

from msgspec import Struct

from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS
from hillgate.system.net.openings import opening
from hillgate.system.net.replies import HttpReply

# busy: waiting helps. spent, key: every request will be refused. fault: a retry may help.
Cause = Literal["busy", "spent", "key", "fault", "request"]

_BUSY = (429, 503, 529)
# What an error inside a 200 would have had as its status.
_STATUS_OF = {
    "overloaded_error": 529,
    "server_is_overloaded": 503,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
# "You exceeded your current quota" says nothing, because Gemini also says it of a minute's quota.
_SPENT = re.compile(
    r'"insufficient_quota"'  # OpenAI
    r'|"quotaId":\s*"\w*PerDay|, limit: 0\b'  # Gemini
    r"|credit balance is too low|API usage limits|enforced_spend_limit_reached"  # Anthropic
    r"|Key limit exceeded|free-models-per-day"  # OpenRouter
)
# OpenRouter's 402 for credit that is only reserved by the requests under way.
_RESERVED = "in_flight_budget_exhausted"
# OpenAI's 429 for one request that is larger than a whole minute's limit.
_TOO_LARGE = "Request too large"
# Gemini refuses a key with a 400.
_WRONG_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|pass a valid API key")
_WAIT_IN_BODY = re.compile(
    r'(?:"retryDelay":\s*"|(?:try again|retry) (?:in|after) )'
    r"((?:\d+(?:\.\d+)? ?(?:ms|milli|[hms]))+)",
    re.IGNORECASE,
)
_UNIT_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


class Refusal(Struct, frozen=True):
    cause: Cause
    # The error's own code, where it came inside a 200.
    status: int
    # The provider's words; empty if the body is in no known error format.
    reason: str
    # Seconds that the server asked us to wait; 0 if it did not say.
    wait: float


def read_refusal(reply: HttpReply) -> Refusal | None:
    """None for a success."""
    status = reply.status
    if not 200 <= status < 300:
        error = _error(reply.text)
    elif b'"error"' not in reply.body:
        return None
    else:
        # The 200 may be sent before the model fails. An error after some output is no refusal.
        error = _error(opening(reply.text) or "")
        if not (status := _status_of(error)):
            return None
    reason = " ".join(str(error.get("message") or "").split())
    wait = retry_after(reply) or _wait_in_body(reply.text)
    return Refusal(_cause(status, reply.text), status, reason, wait)


def reported_reason(reply_text: str) -> str:
    """The message of an error that came in place of an answer, whatever its code."""
    return str(_error(reply_text).get("message") or "")


def retry_after(reply: HttpReply) -> float:
    """Retry-After is seconds or a date. OpenAI and Azure also give it in milliseconds."""
    header = reply.headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(reply.headers.get("retry-after-ms", "")) / 1000)
    with contextlib.suppress(ValueError):
        return max(0.0, float(header))
    import email.utils

    with contextlib.suppress(ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(header).timestamp() - time.time())
    return 0.0


def _error(body: str) -> dict[str, Any]:
    """It may be in an array, a choice, a response or a stream's event. Ollama's is only text."""
    # Most replies hold none, and are not worth parsing.
    if '"error"' in body:
        with contextlib.suppress(*SHAPE_ERRORS):
            for event in json_events(body):
                for place in (event, event.get("response") or {}, *(event.get("choices") or ())):
                    if error := place.get("error"):
                        return error if isinstance(error, dict) else {"message": error}
                if event.get("type") == "error":
                    return dict(event)
    return {}


def _status_of(error: dict[str, Any]) -> int:
    """0 if the error does not say."""
    code = str(error.get("code"))
    if re.fullmatch(r"[45][0-9][0-9]", code):
        return int(code)
    return _STATUS_OF.get(code) or _STATUS_OF.get(str(error.get("type")), 0)


def _cause(status: int, body: str) -> Cause:
    if status == 402:
        return "busy" if _RESERVED in body else "spent"
    if status < 500 and _SPENT.search(body):
        return "spent"
    if status in _BUSY:
        return "request" if _TOO_LARGE in body else "busy"
    if status in (401, 403) or (status == 400 and _WRONG_KEY.search(body)):
        return "key"
    return "fault" if status == 408 or status >= 500 else "request"


def _wait_in_body(body: str) -> float:
    found = _WAIT_IN_BODY.search(body)
    parts = re.findall(r"([\d.]+) ?(ms|milli|[hms])", found[1].lower()) if found else []
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
