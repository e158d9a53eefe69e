"""What the relay saw of an agent's model calls, and what it keeps for replay."""

from typing import Literal

import msgspec

from hillgate.results.record import Record

RequestPart = Literal[
    "model",
    "endpoint",
    "prompt",
    "template",
    "tool",
    "parameter",
    "message",
    "request",
    "patterns",
    "reply",
]
Unrecorded = Literal["redacted", "unrepeatable"]
VaryingKind = Literal["time", "random id", "temporary path"]
# When a try began and when it made a request, in seconds since 1970.
Clock = tuple[float, float]


class RequestSetup(msgspec.Struct, frozen=True, omit_defaults=True):
    """A request to a model, apart from its conversation."""

    endpoint: str
    model: str
    system: str
    # JSON objects: each tool's declaration by its name, and everything else that was sent.
    tools: str
    parameters: str

    @property
    def tool_names(self) -> list[str]:
        return list(msgspec.json.decode(self.tools))


class RequestChange(msgspec.Struct, frozen=True, omit_defaults=True):
    """One difference from the base's requests. None stands for the side that lacks the part."""

    part: RequestPart
    # Of a tool or a parameter.
    name: str = ""
    before: str | None = None
    after: str | None = None
    cases: int = 1


class Varying(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value in a try's requests that differs from try to try by chance."""

    kind: VaryingKind
    part: RequestPart
    # The text just before it.
    place: str
    # The value with signs for the characters that vary.
    form: str
    value: str
    # How many other values the try had in this place before.
    nth: int = 0


class StoredCall(Record):
    """A request that the base made, and the model's reply."""

    key: str
    setup: RequestSetup
    messages: tuple[str, ...]
    content_type: str
    # The reply's body with a NUL in the place of each of `texts`, compressed, in base64.
    frame: str
    texts: tuple[str, ...]
    # When it began and ended, in seconds from the try's first call.
    span: tuple[float, float]
    # A hash of what the model said, without ids. None for an embedding or a worker's start-up.
    gist: str | None = None
    # A hash of all that `key` covers and the texts above leave out.
    rest: str | None = None
    clock: Clock | None = None
    # The longest that the provider sent nothing, in seconds.
    silence: float | None = None
    # By the header or parameter that held a key, the variables that held the same one.
    key_sources: dict[str, tuple[str, ...]] = {}


class Recording(Record):
    calls: tuple[StoredCall, ...]
    # The names of the variables that held the agent's keys.
    key_variables: tuple[str, ...] = ()
    varying: tuple[Varying, ...] = ()


class Spending(Record):
    calls: int = 0
    # None if any call's tokens or price is unknown.
    usd: float | None = 0.0

    def __add__(self, other: "Spending") -> "Spending":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Spending(self.calls + other.calls, usd)


class Capture(Record):
    """What the relay saw of one try."""

    # Whether any request for an answer passed through it.
    seen: bool = False
    # Calls that went to the provider and calls that did not, with those of retried attempts.
    sent: Spending = msgspec.field(default_factory=Spending)
    replayed: Spending = msgspec.field(default_factory=Spending)
    edited_calls: int = 0
    setups: tuple[RequestSetup, ...] = ()
    # The first request's user text, with {{prompt}} in the place of the case's.
    template: str = ""
    # The gists of the replayed replies; whether a later call had no stored reply; and why not.
    served: tuple[str, ...] = ()
    went_live: bool = False
    miss: RequestChange | None = None
    # The recording's values that this try had others for, and that replay ignored.
    ignored: tuple[Varying, ...] = ()
    # A hash of the answers and tool calls, before redaction.
    outcome: str | None = None
    recording: Recording | None = None
    unrecorded: Unrecorded | None = None
    # Why a live call failed, if no later call for an answer in its turn succeeded.
    refused: str | None = None
    # For each answered request, live or replayed, in order: its key, and its reply's gist.
    requests: tuple[str, ...] = ()
    replies: tuple[str, ...] = ()
    # A hash of what the agent made of its model's last text. Empty if it passed that on as it was.
    wrapping: str = ""
    # A live reply was a copy, from a provider's or a gateway's cache.
    cached: bool = False
    # Calls in APIs that the relay does not read. `sent` does not count them, and has no price.
    unread_calls: int = 0
