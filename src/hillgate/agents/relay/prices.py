"""What an agent's model calls cost, and the interceptors that enter them in the ledger."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator

from hillgate.agents.relay.calls import ModelCall, ModelRequest, Response
from hillgate.agents.relay.interceptors import Blocked, Send
from hillgate.system import limits
from hillgate.system.net.ledger import Account, CapReached, Line
from hillgate.system.net.model_replies import SHAPE_ERRORS, ModelReply
from hillgate.system.net.prices import Prices, price_of, why_unpriced


@dataclasses.dataclass(frozen=True)
class Meter:
    account: Account

    def replayed(self, request: ModelRequest, send: Send) -> Response:
        response = send(request)
        if response.stored:
            self.account.replayed_call()
        return response

    def live(self, request: ModelRequest, send: Send) -> Response:
        if not (request.api or request.is_unread):
            return send(request)
        try:
            line = self.account.model_call()
        except CapReached as error:
            raise Blocked(error.reason, kind=error.kind) from None
        # Until a reply has come whole, there is nothing to pay for.
        line.usd = 0
        response = send(request)
        if not response.is_ok:
            return response
        return dataclasses.replace(response, chunks=self._priced(response, request, line))

    def _priced(self, response: Response, request: ModelRequest, line: Line) -> Iterator[bytes]:
        body, length = bytearray(), response.headers.get("content-length")
        for chunk in response.chunks:
            body += chunk if len(body) <= limits.HTTP_REPLY_BYTES else b""
            # The agent makes its next call as soon as it has the last byte.
            if str(len(body)) == length:
                self._settle(line, request, bytes(body))
            yield chunk
        if str(len(body)) != length:
            self._settle(line, request, bytes(body))

    def _settle(self, line: Line, request: ModelRequest, body: bytes) -> None:
        ledger, reply = self.account.ledger, request.read_reply(body)
        if reply:
            why = why_unpriced(reply.tokens, _names(request, reply))
            ledger.settle(line, _cost(request, reply, ledger.prices), why)
        elif not request.api:
            ledger.settle(line, None, "the agent calls a model API that hillgate cannot read")


def cost_of(calls: Iterable[ModelCall], prices: Prices) -> float | None:
    """In dollars. None unless the tokens and the price of every answered call are known."""
    total = 0.0
    for call in calls:
        if call.request.api and (call.reply or not call.came_to_nothing):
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
    names = [reply.model] if isinstance(reply.model, str) else []
    with contextlib.suppress(*SHAPE_ERRORS):
        if request.api:
            names.insert(0, request.api.model(request.path, request.parse()))
    return names
