"""The one owner of what a run uses and must give back."""

import re
import threading
from collections.abc import Mapping

from hillgate.run.options import Settings
from hillgate.system.net.client import HttpClient
from hillgate.system.processes import Processes
from hillgate.system.redaction import Redactor, secret_arguments


def redactor_for(
    environ: Mapping[str, str], settings: Settings | None = None, known: Redactor | None = None
) -> Redactor:
    """A caller's `known` redactor takes the place of the environment's secrets and of `redact`."""
    settings = settings or Settings()
    # Keys on the agent's command line, in its headers or in its body are secret too.
    secrets = [environ.get(name, "") for name in (settings.agent.agent_header or {}).values()]
    secrets += secret_arguments(settings.agent.command)
    in_body = re.findall(r'"([\w-]+)"\s*:\s*"([^"{]+)"', settings.agent.agent_body or "")
    secrets += secret_arguments([f"{name}={value}" for name, value in in_body])
    return (known or Redactor(environ, settings.privacy.redact)).knowing(secrets)


class Resources:
    """Nothing starts before it is needed, and `close` ends only what was started through these."""

    def __init__(
        self,
        environ: Mapping[str, str],
        settings: Settings | None = None,
        *,
        stop: threading.Event | None = None,
        redactor: Redactor | None = None,
    ) -> None:
        self.environ = environ
        self.redactor = redactor_for(environ, settings, redactor)
        self.stop = stop or threading.Event()
        self.processes = Processes()
        self.http = HttpClient(environ, self.stop)

    def __enter__(self) -> "Resources":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.processes.close()
        self.http.close()
