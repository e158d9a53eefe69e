"""Says when two requests are the same. A miss costs one call, but a false match hides a change."""

import hashlib
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import msgspec

from hillgate.agents.relay import routes
from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.calls import ModelRequest
from hillgate.results.credentials import CREDENTIAL_NAME, credentials_in, without_credentials
from hillgate.results.model import RequestSetup
from hillgate.results.storable import digest
from hillgate.system import limits
from hillgate.system.net.model_replies import SHAPE_ERRORS, Json
from hillgate.system.patterns import compile_pattern

IGNORED = "(ignored)"

# Any other header may change the answer.
_INCIDENTAL_HEADER = re.compile(
    r"accept-(encoding|language)|content-(length|type)|user-agent|sec-fetch-.*|(http-)?referer"
    r"|x-stainless-.*|x-goog-(api-client|user-project)|openai-(organization|project)|x-title"
    r"|x-server-timeout|.*(request|correlation)-id|traceparent|tracestate|baggage|sentry-trace"
    r"|b3|x-b3-.*|x-datadog-.*|x-amzn-trace-id|x-cloud-trace-context|langsmith-trace"
)
_LONG_SEGMENT = re.compile(r"[^/]{20,}")
# The value of any other could be a secret under a name that does not say so.
_SHOWN = {
    *("header accept", "header anthropic-beta", "header anthropic-version", "header openai-beta"),
    *("query alt", "query api-version", "query beta"),
}


class Identity(NamedTuple):
    """A request without what differs by chance. Equal keys mean equal requests."""

    key: str
    setup: RequestSetup
    # As JSON, without the system prompt.
    messages: tuple[str, ...]
    user_text: str
    # False if an equal request need not deserve the same reply.
    repeatable: bool
    cites_earlier_replies: bool
    # A hash of all that `key` covers, and `setup` and `messages` leave out.
    rest: str


def identify(request: ModelRequest, ignore: Sequence[str]) -> Identity | None:
    """None for a request that is not understood."""
    try:
        return _identify(request, request.api, ignore) if request.api else None
    except (*SHAPE_ERRORS, TimeoutError):
        return None


def _identify(request: ModelRequest, api: ModelApi, ignore: Sequence[str]) -> Identity:
    body = request.parse()
    _number_ids(api, body)
    body = _canonical(body, ignore)
    url = urlsplit(routes.target(request.variable, request.upstream, request.path, request.query))
    endpoint = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    # Some gateways take their key as a part of the base URL's path.
    for segment in _LONG_SEGMENT.findall(urlsplit(request.upstream).path):
        endpoint = endpoint.replace(segment, digest(segment))
    outside = {
        name: value if name in _SHOWN else digest(_masked(value, ignore))
        for name, value in _outside_the_body(url.query, request.headers).items()
    }
    whole = _text([endpoint, outside, body, sorted(ignore)])
    key = hashlib.blake2b(whole.encode(), digest_size=16).hexdigest()

    repeatable, model = api.is_self_contained(body), api.model(request.path, body)
    slots = api.texts(body, "system")
    system = "\n".join(slot.get() for slot in slots)
    lines = [slot.get().count("\n") for slot in slots]
    for slot in slots:
        slot.put("")
    tools = {tool.name: tool.declaration for tool in api.tools(body)}
    given = {name: value for name, value in body.items() if name not in api.outlined}
    secrets = list(credentials_in([tools, given]))
    parameters = without_credentials(given) | outside
    setup = RequestSetup(
        *map(
            sys.intern,
            (endpoint, model, system, _text(without_credentials(tools)), _text(parameters)),
        )
    )
    messages = tuple(map(_text, api.messages(body)))
    cites = api.cites_earlier_replies(body)
    user_text = api.text(body, "user")
    for declaration in tools.values():
        declaration.clear()
    outline = {k: v for k, v in body.items() if k in api.outlined and k != api.conversation}
    rest = digest([endpoint, model, outside, sorted(ignore), lines, outline, *secrets])
    return Identity(key, setup, messages, user_text, repeatable, cites, rest)


def _outside_the_body(query: str, headers: Mapping[str, str]) -> dict[str, str]:
    """The query's parameters and the headers that may change an answer."""
    parameters = parse_qs(query, keep_blank_values=True)
    found = {f"query {name}": ",".join(values) for name, values in parameters.items()}
    found |= {f"header {n}": v for n, v in headers.items() if not _INCIDENTAL_HEADER.fullmatch(n)}
    return {name: found[name] for name in sorted(found) if not CREDENTIAL_NAME.search(name)}


def _number_ids(api: ModelApi, body: Json) -> None:
    """An id whose call is not in the request names something at the provider, so it stays."""
    numbers: dict[str, str] = {}
    for step in api.steps(body):
        if step.id and isinstance(id := step.call_id, str) and id:
            if step.kind == "tool_call":
                numbers.setdefault(id, f"(call {len(numbers) + 1})")
            step.id.put(numbers.get(id, id))


def _canonical(value: Any, ignore: Sequence[str], ordered: bool = False) -> Any:
    if isinstance(value, str):
        return _masked(value, ignore)
    if isinstance(value, list):
        return [_canonical(item, ignore) for item in value]
    if isinstance(value, dict):
        # A model fills in a schema's properties in the order given.
        keys = value if ordered else sorted(value)
        return {key: _canonical(value[key], ignore, key == "properties") for key in keys}
    return value


def _masked(text: str, ignore: Sequence[str]) -> str:
    for pattern in ignore:
        text = compile_pattern(pattern).sub(
            lambda match: match[0] and IGNORED, text, timeout=limits.REGEX_SECONDS
        )
    return text


def _text(value: Any) -> str:
    return msgspec.json.encode(value).decode()
