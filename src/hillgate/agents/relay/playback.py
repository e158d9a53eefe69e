"""What a caller asks of the relay for one attempt, beyond watching it."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from hillgate.results.model import Recording, Reply, StoredCall, Trace

if TYPE_CHECKING:
    from hillgate.agents.relay.interceptors import Interceptor


class RequestEdit(Struct, frozen=True):
    """Changes to make in every request on its way to the model, except those for embeddings."""

    # Maps the whole system prompt, as `RequestSetup.system` has it, to the one to send.
    system: Callable[[str], str] | None = None
    dropped_tools: frozenset[str] = frozenset()
    # The model sees nothing of these tools' results.
    emptied_tools: frozenset[str] = frozenset()
    model: str | None = None


class Playback(Struct, frozen=True):
    # The path to follow for as long as the requests are the same, and the base's answers on it.
    recording: Recording | None = None
    replies: Sequence[Reply] = ()
    # Every case's embeddings, by key: a worker asks for some once, in whichever case comes first.
    embeddings: Mapping[str, StoredCall] = {}
    # In a run that replays, the variables that held the base's keys.
    key_variables: frozenset[str] | None = None
    # Keep the replies, for a baseline.
    records: bool = False
    edit: RequestEdit | None = None
    # The caller's own interceptors. They are next to the agent, and see each reply that it gets.
    guards: "tuple[Interceptor, ...]" = ()

    def following(self, path: Trace | None) -> "Playback":
        recording = path.capture.recording if path and path.capture else None
        return replace(
            self, recording=recording, replies=path.replies if path and recording else ()
        )
