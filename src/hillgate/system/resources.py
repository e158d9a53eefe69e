"""The one owner of what a run uses and must give back."""

import threading
from collections.abc import Mapping

from hillgate.system.net.caches import ReplyIds
from hillgate.system.net.client import HttpClient
from hillgate.system.processes import Processes
from hillgate.system.redaction import Redactor


class Resources:
    """Nothing starts before it is needed, and `close` ends only what was started through these."""

    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        stop: threading.Event | None = None,
        redactor: Redactor | None = None,
    ) -> None:
        self.environ = environ
        self.redactor = redactor or Redactor(environ)
        self.stop = stop or threading.Event()
        self.processes = Processes()
        self.http = HttpClient(environ, self.stop)
        self.reply_ids = ReplyIds()

    def __enter__(self) -> "Resources":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.processes.close()
        self.http.close()
