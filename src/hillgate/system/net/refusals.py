"""What a model provider means when it does not answer. Each has its own way of saying so."""

import contextlib
import email.utils
import re
import time
from dataclasses import dataclass
from typing import Any, Literal

from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS
from hillgate.system.net.replies import HttpReply

# busy: waiting helps. spent, key: every request will be refused. fault: a retry may help.
Cause = Literal["busy", "spent", "key", "fault", "request"]

BUSY = (429, 503, 529)
# OpenAI, Gemini (twice) and Anthropic. "You exceeded your current quota" says nothing, because
# Gemini also says it of one minute's quota.
_SPENT = re.compile(
    r'"insufficient_quota"|"quotaId":\s*"\w*PerDay|, limit: 0\b|credit balance is too low'
)
# Gemini refuses a key with a 400.
_WRONG_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")
_WAIT_IN_BODY = re.compile(
    r'(?:"retryDelay":\s*"|(?:try again|retry) (?:in|after) )'
    r"((?:\d+(?:\.\d+)? ?(?:ms|milli|[hms]))+)",
    re.IGNORECASE,
)
_UNIT_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Refusal:
    cause: Cause
    # The error's own code, where it came inside a 200.
    status: int
    # The provider's words; empty if the body is in no known error format.
    reason: str
    # Seconds that the server asked us to wait; 0 if it did not say.
    wait: float


def read_refusal(reply: HttpReply) -> Refusal | None:
    """None for a success."""
    error, status = _error(reply), reply.status
    if 200 <= status < 300:
        # OpenRouter has already sent its 200 when the model behind it fails.
        code = error.get("code")
        if not (isinstance(code, int) and 400 <= code < 600):
            return None
        status = code
    reason = " ".join(str(error.get("message") or "").split())
    wait = retry_after(reply) or _wait_in_body(reply.text)
    return Refusal(_cause(status, reply.text), status, reason, wait)


def reported_reason(reply_text: str) -> str:
    """The message of an error that came in place of an answer, whatever its code."""
    return str(_error(HttpReply(200, {}, reply_text.encode())).get("message") or "")


def retry_after(reply: HttpReply) -> float:
    """Retry-After is seconds or a date. OpenAI and Azure also give it in milliseconds."""
    header = reply.headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(reply.headers.get("retry-after-ms", "")) / 1000)
    with contextlib.suppress(ValueError):
        return max(0.0, float(header))
    with contextlib.suppress(ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(header).timestamp() - time.time())
    return 0.0


def _error(reply: HttpReply) -> dict[str, Any]:
    """It may be in an array, a choice, a response or a stream's event. Ollama's is only text."""
    # Most replies hold none, and are not worth parsing.
    if b'"error"' in reply.body:
        with contextlib.suppress(*SHAPE_ERRORS):
            for event in json_events(reply.text):
                for place in (event, event.get("response") or {}, *(event.get("choices") or ())):
                    if error := place.get("error"):
                        return error if isinstance(error, dict) else {"message": error}
                if event.get("type") == "error":
                    return dict(event)
    return {}


def _cause(status: int, body: str) -> Cause:
    if status == 402 or (status < 500 and _SPENT.search(body)):
        return "spent"
    if status in BUSY:
        return "busy"
    if status in (401, 403) or (status == 400 and _WRONG_KEY.search(body)):
        return "key"
    return "fault" if status == 408 or status >= 500 else "request"


def _wait_in_body(body: str) -> float:
    found = _WAIT_IN_BODY.search(body)
    parts = re.findall(r"([\d.]+) ?(ms|milli|[hms])", found[1].lower()) if found else []
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
