"""Holds a case's stubs against the tools that the agent declares, so that no slip lets one run."""

import difflib
import re
from collections.abc import Sequence

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.calls import ModelRequest
from hillgate.agents.relay.interceptors import Blocked
from hillgate.agents.relay.unseen import are_alike, offer_in
from hillgate.results.model import EVERY_TOOL, Stub
from hillgate.system.net.model_replies import Json, ModelReply

_NEAR = 0.75
_WORD = re.compile(r"[A-Z]?[a-z]{4,}")
# With such a tool, another agent may declare more tools later in the try.
_DELEGATES = re.compile(r"transfer|hand_?off|delegate|agent", re.IGNORECASE)


class Declarations:
    """What one try's requests have declared so far."""

    def __init__(self, stubs: Sequence[Stub]) -> None:
        self._named = list(dict.fromkeys(stub.tool for stub in stubs))
        self._declared: frozenset[str] = frozenset()

    def add(self, api: ModelApi, body: Json) -> None:
        """Raises Blocked if the provider would run a stubbed tool."""
        tools = list(api.tools(body))
        self._declared |= {tool.name for tool in tools if not tool.by_provider}
        hosted = [tool.name for tool in tools if tool.by_provider] + list(api.silent_tools(body))
        hosted += ["mcp"] * bool(body.get("mcp_servers"))
        for name in (name for name in self._named if name not in self._declared):
            # An MCP server's tools are not listed in the request.
            for tool in hosted:
                if name == EVERY_TOOL or are_alike(name, tool) or tool.startswith("mcp"):
                    raise Blocked(
                        f"The stub for {name} cannot be applied, because the provider runs {tool} "
                        "itself. The request was not sent. Remove the stub, or that tool."
                    )

    def check_reply(self, request: ModelRequest, reply: ModelReply) -> None:
        """Raises Blocked if the reply may call what a stub was meant for."""
        missing = [name for name in self._named if name not in self._declared]
        called = [call.name for call in reply.calls if call.name not in self._named]
        for name in missing:
            if name == EVERY_TOOL or name in reply.text:
                offer = offer_in(request, ())
                if offer and offer.has_text_tools:
                    raise Blocked(
                        f"The stub for {name} cannot be applied, because the agent offers its "
                        "tools in the prompt's text. Have it use the API's tool calls."
                    )
            if any(self._may_mean(name, tool) for tool in called):
                raise self._undeclared(name)

    def check_all(self) -> None:
        """Raises Blocked, at the try's end, for a stub whose tool was never declared."""
        for name in self._named:
            if name != EVERY_TOOL and name not in self._declared:
                raise self._undeclared(name)

    def _may_mean(self, name: str, tool: str) -> bool:
        if difflib.SequenceMatcher(None, name.lower(), tool.lower()).ratio() >= _NEAR:
            return True
        ours, theirs = ({word.lower() for word in _WORD.findall(each)} for each in (name, tool))
        return bool(ours & theirs) and not any(map(_DELEGATES.search, self._declared))

    def _undeclared(self, name: str) -> Blocked:
        nearest = difflib.get_close_matches(name, sorted(self._declared), n=1, cutoff=0)
        hint = f"The nearest name is {nearest[0]}." if nearest else "It declared no tool at all."
        return Blocked(f"A stub names {name}, a tool that the agent did not declare. {hint}")
