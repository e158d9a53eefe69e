"""The interceptor that answers from a recording, for as long as the requests are the base's."""

import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.interceptors import Send
from hillgate.agents.relay.matching import identify
from hillgate.agents.relay.playback import Playback
from hillgate.agents.relay.recordings import reply_body
from hillgate.agents.workspaces import with_path
from hillgate.results.model import StoredCall


class Replayer:
    def __init__(
        self, playback: Playback, ignore: Sequence[str], workspace: Path | None = None
    ) -> None:
        # The first request that had no stored reply, after which none is served.
        self.departure: ModelRequest | None = None
        self._playback, self._ignore, self._workspace = playback, ignore, workspace
        self._lock = threading.Lock()
        self._unserved: dict[str, deque[StoredCall]] = defaultdict(deque)
        for call in playback.recording.calls if playback.recording else ():
            self._unserved[call.key].append(call)

    @property
    def unserved(self) -> list[StoredCall]:
        return [call for calls in self._unserved.values() for call in calls]

    def __call__(self, request: ModelRequest, send: Send) -> Response:
        with self._lock:
            if not (self.departure or request.is_incidental):
                if response := self._stored_response(request):
                    return response
                self.departure = request
        return send(request)

    def _stored_response(self, request: ModelRequest) -> Response | None:
        identity = self._playback.recording and identify(request, self._ignore)
        if not identity:
            return None
        waiting = self._unserved[identity.key]
        stored = waiting.popleft() if waiting else self._playback.embeddings.get(identity.key)
        if not (stored and (body := reply_body(stored))):
            return None
        body = with_path(body, self._workspace)
        headers = {"content-type": stored.content_type, "content-length": str(len(body))}
        return Response(200, headers, iter([body]), stored)
