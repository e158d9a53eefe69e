"""What an agent's model calls cost, and the interceptors that enter them in the ledger."""

import contextlib
import math
from collections.abc import Generator, Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.relay.calls import ModelCall, ModelRequest, Response
from hillgate.agents.relay.interceptors import Blocked, Send
from hillgate.system import limits
from hillgate.system.net.ledger import Account, CapReached, Line
from hillgate.system.net.model_replies import SHAPE_ERRORS, ModelReply
from hillgate.system.net.prices import Prices, has_price_list, price_of, why_unpriced
from hillgate.system.net.refusals import reported_reason

_UNREAD = "the agent gets model replies that hillgate cannot read, such as audio or images"


class Meter(Struct, frozen=True):
    account: Account

    def replayed(self, request: ModelRequest, send: Send) -> Response:
        response = send(request)
        if response.stored:
            self.account.replayed_call(is_answer=request.wants_answer)
        return response

    def live(self, request: ModelRequest, send: Send) -> Response:
        if not request.is_billed:
            return send(request)
        ledger = self.account.ledger
        # Any price at all may be for the name that the reply will give.
        if ledger.max_usd < math.inf and not (ledger.prices or has_price_list()):
            for model in _asked_for(request):
                ledger.expect(model)
        try:
            line = self.account.model_call(is_answer=request.wants_answer)
        except CapReached as error:
            raise Blocked(error.reason, kind=error.kind) from None
        # Until a reply has come whole, there is nothing to pay for.
        line.usd = 0
        response = send(request)
        if not response.is_ok:
            return response
        chunks = self._priced(response, request, line)
        # An agent may hang up as soon as it has all that it needs.
        request.caller.cleanup.callback(chunks.close)
        return replace(response, chunks=chunks)

    def _priced(
        self, response: Response, request: ModelRequest, line: Line
    ) -> Generator[bytes, None, None]:
        body, length = bytearray(), response.headers.get("content-length")
        try:
            for chunk in response.chunks:
                body += chunk if len(body) <= limits.HTTP_REPLY_BYTES else b""
                # The agent makes its next call as soon as it has the last byte.
                if str(len(body)) == length:
                    self._settle(line, request, bytes(body))
                yield chunk
        finally:
            if str(len(body)) != length:
                self._settle(line, request, bytes(body))

    def _settle(self, line: Line, request: ModelRequest, body: bytes) -> None:
        ledger, reply = self.account.ledger, request.read_reply(body)
        if reply:
            why = why_unpriced(reply.tokens, _names(request, reply))
            ledger.settle(line, _cost(request, reply, ledger.prices), why)
        elif not request.api or _is_answer(body):
            ledger.settle(line, None, _UNREAD)


def _is_answer(body: bytes) -> bool:
    """A whole document that is no error, such as the receipt for a response in the background."""
    try:
        msgspec.json.decode(body)
    except SHAPE_ERRORS:
        return False
    return not reported_reason(body.decode())


def cost_of(calls: Iterable[ModelCall], prices: Prices) -> float | None:
    """In dollars. None unless the tokens and the price of every answered call are known."""
    total = 0.0
    for call in calls:
        if call.request.is_billed and (call.reply or not call.came_to_nothing):
            if not call.reply or (usd := _cost(call.request, call.reply, prices)) is None:
                return None
            total += usd
    return total


def _cost(request: ModelRequest, reply: ModelReply, prices: Prices) -> float | None:
    tokens = reply.tokens
    if request.api and tokens and not (tokens.input or tokens.output or request.api.converses):
        return 0
    return price_of(tokens, _names(request, reply), request.upstream, prices)


def _names(request: ModelRequest, reply: ModelReply) -> list[str]:
    # A reply often names a dated version of the model that was asked for.
    return _asked_for(request) + ([reply.model] if isinstance(reply.model, str) else [])


def _asked_for(request: ModelRequest) -> list[str]:
    with contextlib.suppress(*SHAPE_ERRORS):
        if request.api:
            return [request.api.model(request.path, request.parse())]
    return []
