"""The keys in an agent's requests, and stand-ins for those that a fork does not get."""

import re
from collections.abc import Collection, Iterable, Mapping

from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.interceptors import Blocked, Send
from hillgate.agents.relay.matching import credentials
from hillgate.system.redaction import MASK

PLACEHOLDER = "hillgate-has-no-key"

_NO_KEY = (
    "This case needs the model, because the base made no such request or its reply was not "
    "stored, and this run has no API key. A fork's pull request gets no secrets: a maintainer "
    "can push its commits to a branch of this repository."
)
_USUAL = (
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "AZURE_OPENAI_API_KEY",
)
# A shorter key is a dummy, and may well be a word in an answer.
_SHORTEST_KEY = 16
_KEY_NAME = re.compile(r"\w*(KEY|TOKEN|SECRET)\w*", re.IGNORECASE)


def key_variables(requests: Iterable[ModelRequest], environ: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the variables that the agent may need in order to start."""
    sent = {key for request in requests for key in credentials(request)}
    held = (name for name, value in environ.items() if value and (value in sent or name in _USUAL))
    return tuple(sorted(filter(_KEY_NAME.fullmatch, held)))


def placeholders(recorded: Collection[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Only for keys that the base had: an agent may choose its provider by the key that is set.

    With no record of those, an empty variable is the sign of a secret that was withheld.
    """
    wanted = filter(_KEY_NAME.fullmatch, recorded) if recorded else environ.keys() & _USUAL
    return {name: PLACEHOLDER for name in wanted if not environ.get(name)}


def secrets_in(request: ModelRequest) -> list[str]:
    return [key for key in credentials(request) if len(key) >= _SHORTEST_KEY]


def without_keys(text: str, request: ModelRequest) -> str:
    """The redactor does not know a key that the agent loads for itself."""
    for key in secrets_in(request):
        text = text.replace(key, MASK)
    return text


def require_key(request: ModelRequest, send: Send) -> Response:
    """The interceptor that keeps a placeholder from reaching a provider."""
    if any(PLACEHOLDER in value for value in (request.query, *request.headers.values())):
        raise Blocked(_NO_KEY, kind="no_key")
    return send(request)
