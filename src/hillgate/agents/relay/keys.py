"""The keys in an agent's requests, and stand-ins for those that a fork does not get."""

import contextlib
import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import parse_qsl

from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.interceptors import Blocked, Send
from hillgate.results.credentials import CREDENTIAL_NAME, credentials_in
from hillgate.system.net.model_replies import SHAPE_ERRORS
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
_USUAL_PLACES = ("authorization", "x-api-key", "api-key", "x-goog-api-key", "key")
# What a client sends in place of a variable that is unset.
_MISSING = ("", "None", "null", "undefined")
# A shorter key is a dummy, and may well be a word in an answer.
_SHORTEST_KEY = 16
_KEY_NAME = re.compile(r"\w*(KEY|TOKEN|SECRET)\w*", re.IGNORECASE)


def keys_in(headers: Mapping[str, str], query: str) -> dict[str, str]:
    """By the header or the parameter that holds each."""
    named = [
        pair for pair in (*headers.items(), *parse_qsl(query)) if CREDENTIAL_NAME.search(pair[0])
    ]
    keys = {name: value.removeprefix("Bearer").strip() for name, value in named}
    return {name: key for name, key in keys.items() if key not in _MISSING}


def key_sources(request: ModelRequest, environ: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """By each place where the request has a key, the variables that hold it, if any do."""
    sources = {}
    for place, key in keys_in(request.headers, request.query).items():
        holders = (name for name, value in environ.items() if value.strip() == key)
        names = tuple(sorted(filter(_KEY_NAME.fullmatch, holders)))
        if names or place in _USUAL_PLACES:
            sources[place] = names
    return sources


def has_keys(
    request: ModelRequest, sources: Mapping[str, Collection[str]], environ: Mapping[str, str]
) -> bool:
    """Whether it has a key wherever the base's request did, and from the same variable."""
    sent = keys_in(request.headers, request.query)
    for place, names in sources.items():
        if not (key := sent.get(place)):
            return False
        held = [value.strip() for value in map(environ.get, names) if value]
        # Where the variable is unset, the agent may load its key in some other way.
        is_own = not held and not (names and PLACEHOLDER in key)
        if not (is_own or key in held or key in map(_placeholder, names)):
            return False
    return True


def key_variables(requests: Iterable[ModelRequest], environ: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the variables that the agent may need in order to start."""
    sources = (key_sources(request, environ) for request in requests)
    sent = {name for each in sources for names in each.values() for name in names}
    return tuple(sorted(sent.union(filter(environ.get, _USUAL))))


def placeholders(recorded: Collection[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Only for keys that the base had: an agent may choose its provider by the key that is set.

    With no record of those, an empty variable is the sign of a secret that was withheld.
    """
    wanted = set(filter(_KEY_NAME.fullmatch, recorded) if recorded else environ.keys() & _USUAL)
    if environ.get("ANTHROPIC_FEDERATION_RULE_ID"):
        # A key would outrank Anthropic's keyless sign-in.
        wanted -= {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}
    return {name: _placeholder(name) for name in wanted if not environ.get(name)}


def _placeholder(variable: str) -> str:
    return f"{PLACEHOLDER}-{variable}"


def secrets_in(request: ModelRequest) -> list[str]:
    found = list(keys_in(request.headers, request.query).values())
    with contextlib.suppress(*SHAPE_ERRORS):
        if api := request.api:
            found += credentials_in(request.parse() | {api.conversation: None})
    return [key.removeprefix("Bearer ") for key in found if len(key) >= _SHORTEST_KEY]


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
