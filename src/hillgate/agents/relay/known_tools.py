"""The interceptor that ends a try before the agent can call a tool that is not on a list."""

from collections.abc import Collection

from msgspec import Struct

from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.holding import held_reply
from hillgate.agents.relay.interceptors import Blocked, Send
from hillgate.agents.relay.unseen import are_alike, offer_in


class KnownTools(Struct):
    names: Collection[str]
    # A request may pass even if its calls could not be held back.
    is_sandboxed: bool
    # Some request was refused for that reason.
    needs_sandbox: bool = False

    def __call__(self, request: ModelRequest, send: Send) -> Response:
        if not (self.is_sandboxed or self._can_hold_back(request)):
            self.needs_sandbox = True
            raise Blocked("The request offers tools whose calls cannot be held back.")
        response = send(request)
        if not (request.api and request.api.converses):
            return response
        body, reply = held_reply(request, response, lambda tool: tool not in self.names)
        for call in reply.calls if reply else ():
            if not (call.by_provider or call.name in self.names):
                raise Blocked(f"The model called {call.name}, which was held back.")
        return response.with_body(body)

    def _can_hold_back(self, request: ModelRequest) -> bool:
        if not (request.api and request.api.converses):
            return not request.may_hide_tools
        if not (offer := offer_in(request, ())) or offer.has_text_tools or offer.silent:
            return False
        body = request.parse()
        # The provider has run its own tools by the time that its reply arrives.
        theirs = (tool.name for tool in request.api.tools(body) if tool.by_provider)
        return all(any(are_alike(tool, name) for name in self.names) for tool in theirs)
