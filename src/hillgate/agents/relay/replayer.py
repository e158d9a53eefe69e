"""The interceptor that answers from a recording, for as long as the requests are the base's."""

import threading
import time

from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.interceptors import Send
from hillgate.agents.relay.keys import has_keys
from hillgate.agents.relay.matching import Identity, identify
from hillgate.agents.relay.playback import Playback
from hillgate.agents.relay.recordings import reply_body
from hillgate.agents.relay.swaps import Swaps
from hillgate.agents.relay.terms import CaptureTerms
from hillgate.agents.relay.timing import in_real_time
from hillgate.agents.workspaces import with_path
from hillgate.results.captures import StoredCall
from hillgate.results.storable import as_json
from hillgate.results.varying import texts_in, texts_of


class Replayer:
    def __init__(self, playback: Playback, terms: CaptureTerms) -> None:
        recording = playback.recording
        self.began = time.time()
        self.unserved = list(recording.calls if recording else ())
        self.swaps = Swaps({v.value: v for v in recording.varying} if recording else {})
        # The first request that had no stored reply, after which none is served.
        self.departure: ModelRequest | None = None
        # If that request did match, the text that put the reply out of date.
        self.stale: str | None = None
        # Or whether it lacked a key that the base's had.
        self.lost_key = False
        self._clock = self.began, self.began
        self._playback, self._terms = playback, terms
        self._hurries = terms.proven.cover(self.unserved)
        self._lock = threading.Lock()

    def __call__(self, request: ModelRequest, send: Send) -> Response:
        with self._lock:
            if not (self.departure or request.is_incidental):
                self._clock = self.began, time.time()
                if response := self._stored_response(request):
                    return response
                # Which case a worker starts in is chance.
                if not request.caller.is_starting:
                    self.departure = request
        return send(request)

    def as_recorded(self, text: str) -> str:
        """A text of the request that had no reply, without what would have been ignored."""
        if not ((recording := self._playback.recording) and recording.varying):
            return text
        return self.swaps.as_recorded(text, recording.calls, self._clock)

    def _stored_response(self, request: ModelRequest) -> Response | None:
        has_source = self._playback.recording or request.caller.is_starting
        identity = has_source and identify(request, self._terms.ignore)
        if not identity:
            return None
        stored = self._take(identity) or self._playback.embeddings.get(identity.key)
        if stored and not has_keys(request, stored.key_sources, self._terms.environ):
            self.lost_key = True
            return None
        body = stored and reply_body(stored)
        if body and self.swaps.used and request.wants_answer:
            body = self._swapped(body, request, identity)
        if not (stored and body):
            return None
        body = with_path(body, self._terms.workspace)
        headers = {"content-type": stored.content_type, "content-length": str(len(body))}
        chunks = iter([body]) if self._hurries else in_real_time(body, stored, request.caller)
        return Response(200, headers, chunks, stored)

    def _take(self, identity: Identity) -> StoredCall | None:
        """An equal request's call, or else that of one which differs only by chance."""
        for n, stored in enumerate(self.unserved):
            if stored.key == identity.key and not self.swaps.ids:
                return self.unserved.pop(n)
        for n, stored in enumerate(self.unserved if self.swaps.varying else ()):
            if stored.rest == identity.rest and stored.clock:
                old, new = texts_in([stored]), _texts(identity)
                if swaps := self.swaps.extended(old, stored.clock, new, self._clock):
                    self.swaps = swaps
                    return self.unserved.pop(n)
        return None

    def _swapped(self, body: bytes, request: ModelRequest, identity: Identity) -> bytes | None:
        swapped = self.swaps.in_reply(body.decode(errors="replace")).encode()
        replies = filter(None, map(request.read_reply, (body, swapped)))
        said = [f"{r.text}\n{as_json([call.args for call in r.calls])}" for r in replies]
        if len(said) < 2:
            return None
        self.stale = self.swaps.stale_text(said[0], said[1], _texts(identity))
        return None if self.stale else swapped


def _texts(identity: Identity) -> list[str]:
    return [text for _, text in texts_of(identity.setup, identity.messages)]
