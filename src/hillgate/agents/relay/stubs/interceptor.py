"""The interceptor that keeps a stubbed call from the agent, and gives the model its result."""

import threading
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.holding import held_reply
from hillgate.agents.relay.interceptors import Blocked, Send
from hillgate.agents.relay.stubs.choosing import stub_for
from hillgate.agents.relay.stubs.declarations import Declarations
from hillgate.agents.relay.stubs.history import Delivery, call_steps, last_step, restore
from hillgate.agents.relay.stubs.planting import plant
from hillgate.results.model import Stub
from hillgate.system.net.events import json_events, written_like
from hillgate.system.net.model_replies import SHAPE_ERRORS, Json, ModelToolCall
from hillgate.system.net.replies import Cancelled, NetworkError

# Replies in a row that call only stubs. The agent's own limit on steps never sees them.
MOST_HIDDEN_REPLIES = 20


class Stubber:
    def __init__(self, stubs: Sequence[Stub], on_request: Callable[[], None]) -> None:
        self._declarations = Declarations(stubs)
        self._stubs, self._on_request = stubs, on_request
        self._lock = threading.Lock()
        self._deliveries: list[Delivery] = []
        self._planted: list[Stub] = []

    def __call__(self, request: ModelRequest, send: Send) -> Response:
        if request.may_hide_tools and not request.caller.is_starting:
            raise _cannot_apply(f"the API at {request.path}")
        if not (request.api and request.wants_answer):
            return send(request)
        self._on_request()
        try:
            return self._answer(request, request.api, send)
        except NetworkError:
            request.caller.got_error = True
            raise
        except SHAPE_ERRORS:
            raise _cannot_apply("this request or its reply") from None

    def require_applied(self) -> None:
        """Raises Blocked, at the try's end, for a stub that it passed by."""
        self._declarations.check_all()
        for call in (call for delivery in self._deliveries for call in delivery.calls):
            stub = stub_for(self._stubs, call.name, call.args)
            if stub and stub.append and stub not in self._planted:
                raise Blocked(
                    f"The stub's text for {call.name} never reached the model, because the agent "
                    "did not send it that tool's result as one. Give the stub a result instead."
                )

    def _answer(self, request: ModelRequest, api: ModelApi, send: Send) -> Response:
        body = request.parse()
        self._declarations.add(api, body)
        delivery = Delivery(api, last_step(api, api.messages(body)))
        with self._lock:
            earlier = [each for each in self._deliveries if each.api is api]
        made = [call for each in earlier for call in each.calls]
        self._planted += plant(api, body, self._stubs, made)
        restore(api, body, earlier)
        for _ in range(MOST_HIDDEN_REPLIES):
            if request.caller.has_hung_up():
                raise Cancelled
            is_changed = body != request.parse()
            sent = replace(request, body=msgspec.json.encode(body))
            response = send(sent if is_changed else request)
            if delivered := self._delivered(response, request, body, delivery):
                return delivered
        raise Blocked(
            f"The model called only stubbed tools {MOST_HIDDEN_REPLIES} times in a row, so it "
            "was stopped. Give the stub a result that lets it finish."
        )

    def _delivered(
        self, response: Response, request: ModelRequest, body: Json, delivery: Delivery
    ) -> Response | None:
        """None if the model called only stubs, whose results are then added to `body`."""
        api, (raw, reply) = delivery.api, held_reply(request, response, self._may_answer)
        if not reply:
            request.caller.got_error = True
            return response.with_body(raw)
        self._declarations.check_reply(request, reply)
        calls = [call for call in reply.calls if not call.by_provider]
        found = enumerate(stub_for(self._stubs, call.name, call.args) for call in calls)
        stubs = {n: stub for n, stub in found if stub and stub.answers}
        kept = [call for n, call in enumerate(calls) if n not in stubs]
        if stubs:
            turn = api.model_turn(json_events(raw.decode()), body)
            steps = [s for s in call_steps(api, turn) if any(s.name == c.name for c in calls)]
            results = {n: api.result_item(steps[n], stub) for n, stub in stubs.items()}
            if not kept:
                api.add_results(turn, len(turn), results)
                delivery.hidden += turn
                api.continue_with(body, turn, reply)
                return None
            delivery.whole_turn, delivery.results = turn, results
            raw = _with_only(
                kept, request, api.without_calls(json_events(raw.decode()), stubs), raw
            )
        delivery.text, delivery.calls = reply.text, kept
        if not request.caller.has_hung_up():
            with self._lock:
                self._deliveries.append(delivery)
        return response.with_body(raw)

    def _may_answer(self, tool: str) -> bool:
        """Whether a stub takes the real tool's place, for some arguments."""
        return bool((stub := stub_for(self._stubs, tool, None)) and stub.answers)


def _with_only(
    kept: Sequence[ModelToolCall], request: ModelRequest, events: list[Json], raw: bytes
) -> bytes:
    """Reads the edited reply again, since a call that is left in it would run."""
    body = written_like(raw.decode(), events).encode()
    reply = request.read_reply(body)
    if not (reply and [call for call in reply.calls if not call.by_provider] == kept):
        raise ValueError("a stubbed call could not be taken out")
    return body


def _cannot_apply(what: str) -> Blocked:
    return Blocked(
        f"The case's stubs cannot be applied to {what}, so the agent got no reply. "
        "Use an API that capture reads, and ask it for one choice."
    )
