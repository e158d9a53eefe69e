"""Turns an attempt's model calls into what a baseline stores, and stored replies back."""

import contextlib
import re
import sys
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest

import msgspec

from hillgate.agents.relay.calls import ModelCall
from hillgate.agents.relay.keys import key_sources, secrets_in
from hillgate.agents.relay.matching import Identity
from hillgate.results.captures import Clock
from hillgate.results.credentials import without_credentials
from hillgate.results.model import StoredCall
from hillgate.results.storable import Recorder
from hillgate.system import limits
from hillgate.system.redaction import Redactor

_JSON_STRING = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"')
# A string of this length may be a prompt or an answer, which other replies repeat.
_LONG = 200


def stored(
    call: ModelCall, identity: Identity, since: float, clock: Clock, environ: Mapping[str, str]
) -> StoredCall | None:
    """None for a call that cannot stand in for another."""
    body = call.body.decode(errors="replace")
    if not (call.reply and identity.repeatable) or "\0" in body or body.encode() != call.body:
        return None
    texts = []

    def set_aside(string: re.Match[str]) -> str:
        if len(string[0]) >= _LONG:
            with contextlib.suppress(ValueError):
                texts.append(sys.intern(msgspec.json.decode(string[0])))
                return "\0"
        return string[0]

    # A stream repeats its framing for every few letters, so that part packs very small.
    frame = zlib.compress(_JSON_STRING.sub(set_aside, body).encode())
    span = round(call.started - since, 4), round(call.ended - since, 4)
    return StoredCall(
        key=identity.key,
        setup=identity.setup,
        messages=tuple(map(sys.intern, identity.messages)),
        content_type=call.headers.get("content-type", ""),
        frame=sys.intern(b64encode(frame).decode()),
        texts=tuple(texts),
        span=call.stored.span if call.stored else span,
        gist=call.gist,
        rest=identity.rest,
        clock=clock,
        silence=call.stored.silence if call.stored else round(call.silence, 4),
        key_sources=key_sources(call.request, environ),
    )


def reply_body(call: StoredCall) -> bytes | None:
    """None if the recording is damaged."""
    unpacker = zlib.decompressobj()
    try:
        pieces = unpacker.decompress(b64decode(call.frame), limits.HTTP_REPLY_BYTES).split(b"\0")
    except (zlib.error, ValueError):
        return None
    if not unpacker.eof or len(pieces) != len(call.texts) + 1:
        return None
    strings = map(msgspec.json.encode, call.texts)
    return b"".join(chain.from_iterable(zip_longest(pieces, strings, fillvalue=b"")))


def holds_secret(calls: Sequence[tuple[ModelCall, Identity]], redactor: Redactor) -> bool:
    keys = {key for call, _ in calls for key in secrets_in(call.request)}
    contents = [part for call, identity in calls for part in _contents(call, identity)]
    encoded = msgspec.json.encode(contents).decode()
    return any(key in encoded for key in keys) or Recorder(redactor).value(contents) != contents


def _contents(call: ModelCall, identity: Identity) -> Iterator[object]:
    setup = identity.setup
    body, key = call.request.parse(), call.request.api and call.request.api.conversation
    # The conversation is stored as it is, and the rest without its credentials.
    yield from (
        setup.endpoint,
        setup.parameters,
        body.pop(str(key), None),
        without_credentials(body),
    )
    yield call.body.decode(errors="replace")
    # A stream cuts a secret into pieces, which only the whole text shows for what they are.
    if reply := call.reply:
        yield from (
            reply.text,
            reply.refusal,
            reply.other_text,
            [asked.args for asked in reply.calls],
        )
