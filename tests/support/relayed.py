"""Model calls as the relay holds them, made without a server."""

import json

from hillgate.agents.relay.calls import ModelCall, ModelRequest
from hillgate.agents.relay.terms import CaptureTerms
from hillgate.system.net.caches import ReplyIds
from hillgate.system.redaction import Redactor


def plain_terms():
    return CaptureTerms({}, (), Redactor({}), {}, ReplyIds(), may_be_fork=True)


def request(path, body, headers=(), upstream="http://127.0.0.1:9/v1", query=""):
    raw = json.dumps(body).encode()
    return ModelRequest("POST", "OPENAI_BASE_URL", upstream, path, query, dict(headers), raw)


def stream(*events):
    return b"".join(f"data: {json.dumps(event)}\n\n".encode() for event in events)


def call(path, body, reply, status=200):
    raw = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
    made = ModelCall(request(path, body), 0, status=status, body=bytearray(raw))
    made.done.set()
    return made
