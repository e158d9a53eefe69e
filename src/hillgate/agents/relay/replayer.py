"""The interceptor that answers from a recording, for as long as the requests are the base's."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path

from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.interceptors import Send
from hillgate.agents.relay.matching import Identity, identify
from hillgate.agents.relay.playback import Playback
from hillgate.agents.relay.recordings import reply_body
from hillgate.agents.relay.swaps import Swaps
from hillgate.agents.workspaces import with_path
from hillgate.results.captures import StoredCall
from hillgate.results.storable import as_json
from hillgate.results.varying import texts_in, texts_of


class Replayer:
    def __init__(
        self, playback: Playback, ignore: Sequence[str], workspace: Path | None = None
    ) -> None:
        recording = playback.recording
        self.began = time.time()
        self.unserved = list(recording.calls if recording else ())
        self.swaps = Swaps({v.value: v for v in recording.varying} if recording else {})
        # The first request that had no stored reply, after which none is served.
        self.departure: ModelRequest | None = None
        # If that request did match, the text that put the reply out of date.
        self.stale: str | None = None
        self._clock = self.began, self.began
        self._playback, self._ignore, self._workspace = playback, ignore, workspace
        self._lock = threading.Lock()

    def __call__(self, request: ModelRequest, send: Send) -> Response:
        with self._lock:
            if not (self.departure or request.is_incidental):
                self._clock = self.began, time.time()
                if response := self._stored_response(request):
                    return response
                self.departure = request
        return send(request)

    def as_recorded(self, text: str) -> str:
        """A text of the request that had no reply, without what would have been ignored."""
        if not ((recording := self._playback.recording) and recording.varying):
            return text
        return self.swaps.as_recorded(text, recording.calls, self._clock)

    def _stored_response(self, request: ModelRequest) -> Response | None:
        identity = self._playback.recording and identify(request, self._ignore)
        if not identity:
            return None
        stored = self._take(identity) or self._playback.embeddings.get(identity.key)
        body = stored and reply_body(stored)
        if body and self.swaps.used and request.wants_answer:
            body = self._swapped(body, request, identity)
        if not (stored and body):
            return None
        body = with_path(body, self._workspace)
        headers = {"content-type": stored.content_type, "content-length": str(len(body))}
        return Response(200, headers, iter([body]), stored)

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
