"""One attempt's way through the relay: its interceptors, in order, and what they saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hillgate.agents.relay.call_log import CallLog
from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.edits import Editor
from hillgate.agents.relay.interceptors import Blocked, Interceptor, Send, chained
from hillgate.agents.relay.keys import require_key
from hillgate.agents.relay.matching import identify
from hillgate.agents.relay.playback import Playback
from hillgate.agents.relay.prices import Prices
from hillgate.agents.relay.replayer import Replayer
from hillgate.agents.workspaces import ANY_PATH
from hillgate.system.net.caches import ReplyIds
from hillgate.system.redaction import Redactor


@dataclass(frozen=True)
class CaptureTerms:
    """What all the attempts of one agent share."""

    prices: Prices
    # Patterns of text that does not count when requests are matched.
    ignore: Sequence[str]
    redactor: Redactor
    environ: Mapping[str, str] = field(repr=False)
    reply_ids: ReplyIds
    workspace: Path | None = None

    def working_in(self, workspace: Path | None) -> "CaptureTerms":
        """The terms of one attempt, which may have a workspace."""
        ignore = (*self.ignore, ANY_PATH) if workspace else self.ignore
        return replace(self, ignore=ignore, workspace=workspace)


class RelayedAttempt:
    """Any thread may send a request."""

    def __init__(self, playback: Playback, terms: CaptureTerms) -> None:
        self.playback, self.terms = playback, terms
        self.log = CallLog()
        self.editor = Editor(playback.edit, self.log)
        self.replayer = Replayer(playback, terms.ignore, terms.workspace)
        # The first reason for which an interceptor ended the attempt.
        self.blocked: Blocked | None = None
        self.has_ended = False
        self._interceptors: list[Interceptor] = [
            *playback.outer,
            self.editor,
            self.log,
            self.replayer,
            require_key,
            *playback.inner,
        ]

    def send(self, request: ModelRequest, provider: Send) -> Response:
        def sending(request: ModelRequest) -> Response:
            self.log.note_sent(request)
            return provider(request)

        if self.blocked:
            raise Blocked(self.blocked.reason)
        try:
            return chained(self._interceptors, sending)(request)
        except Blocked as error:
            error.wait = None
            self.blocked = self.blocked or error
            raise

    @property
    def has_expired(self) -> bool:
        """The provider cannot go on from the replayed replies, so the try must start again."""
        calls, is_swapped = self.log.calls, bool(self.replayer.swaps.used)
        refused = [call for call in calls if call.status in (400, 404) and call.request.api]
        # It may have forgotten a reply that a call cites. If not, its copy has the base's values.
        doubted = [call for call in calls if call.was_sent] if is_swapped else refused
        identities = (identify(call.request, ()) for call in doubted)
        cites = any(identity and identity.cites_earlier_replies for identity in identities)
        # A reply's signature no longer fits once values in it are swapped.
        return any(call.stored for call in calls) and (cites or (is_swapped and bool(refused)))
