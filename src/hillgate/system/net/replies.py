"""How a request can end: with a reply, or with an error that says whether to try again."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from hillgate.system.errors import AttemptError


class HttpReply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes
    # Of this request alone, without any wait for a busy server.
    seconds: float = 0

    @property
    def text(self) -> str:
        return self.body.decode("utf-8-sig", errors="replace")


class StreamedReply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    # The body as it arrives, without its Content-Encoding. Raises NetworkError if it breaks off.
    chunks: Iterator[bytes]


class RequestError(AttemptError):
    """The message never holds the URL, which may carry a key."""


class NetworkError(RequestError):
    """No whole reply arrived."""


class TimedOut(NetworkError):
    kind = "timeout"

    def __init__(self, seconds: float) -> None:
        super().__init__(f"timed out after {seconds:.3g} s", wait=0)


class Cancelled(NetworkError):
    kind = "not_run"

    def __init__(self) -> None:
        super().__init__("the job was cancelled")
