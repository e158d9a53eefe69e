"""A request passes down a list of interceptors to the provider, and its response passes back up.

An interceptor may change the request, answer it itself, send it more than once, hold the response
back to read it, or raise `Blocked`.
"""

from collections.abc import Callable, Sequence

from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.system.errors import AgentError, ErrorKind

Send = Callable[[ModelRequest], Response]
# Several threads may be in one at the same time.
Interceptor = Callable[[ModelRequest, Send], Response]


class Blocked(AgentError):
    """Ends the try with this error, whatever the agent makes of the refusal that it gets."""

    def __init__(self, reason: str, kind: ErrorKind | None = None) -> None:
        super().__init__(reason, retryable=False, kind=kind)


def chained(interceptors: Sequence[Interceptor], provider: Send) -> Send:
    if not interceptors:
        return provider
    return lambda request: interceptors[0](request, chained(interceptors[1:], provider))
