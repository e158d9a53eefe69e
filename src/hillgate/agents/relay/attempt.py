"""One attempt's way through the relay: its interceptors, in order, and what they saw."""

from hillgate.agents.relay.call_log import CallLog
from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.edits import Editor
from hillgate.agents.relay.interceptors import Blocked, Interceptor, Send, chained
from hillgate.agents.relay.keys import require_key
from hillgate.agents.relay.matching import identify
from hillgate.agents.relay.metering import Meter
from hillgate.agents.relay.playback import Playback
from hillgate.agents.relay.replayer import Replayer
from hillgate.agents.relay.stubs.interceptor import Stubber
from hillgate.agents.relay.terms import CaptureTerms
from hillgate.system.net.ledger import Account


class RelayedAttempt:
    """Any thread may send a request."""

    def __init__(
        self,
        playback: Playback,
        terms: CaptureTerms,
        stubber: Stubber | None = None,
        account: Account | None = None,
    ) -> None:
        self.playback, self.terms = playback, terms
        self.log = CallLog()
        self.editor = Editor(playback.edit, self.log)
        self.replayer = Replayer(playback, terms)
        # The first reason for which an interceptor ended the attempt.
        self.blocked: Blocked | None = None
        self.has_ended = False
        meter = Meter(account or Account())
        # These keep tool calls from the agent.
        self.guards: list[Interceptor] = [*playback.guards, *filter(None, [stubber])]
        self._interceptors: list[Interceptor] = [
            # Before the editor, so that an edit reaches hidden steps and hides no declaration.
            *self.guards,
            self.editor,
            self.log,
            meter.replayed,
            self.replayer,
            require_key,
            meter.live,
        ]

    def send(self, request: ModelRequest, provider: Send) -> Response:
        def sending(request: ModelRequest) -> Response:
            self.log.note_sent(request)
            return provider(request)

        if self.blocked:
            raise Blocked(self.blocked.reason)
        return chained(self._interceptors, sending)(request)

    def block(self, error: Blocked) -> None:
        self.blocked = self.blocked or error

    def note_waits(self) -> None:
        """The agent has answered, so it was patient enough for the replies that it took."""
        replayed = [call for call in self.log.calls if call.stored]
        if all(call.reply and not call.abandoned for call in replayed):
            self.terms.proven.add([call.stored for call in replayed if call.stored])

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
