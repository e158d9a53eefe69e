"""Python code that runs in other processes, where it can be stopped."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hillgate.errors import AgentError, CheckError, HillgateError
from hillgate.processes import Processes
from hillgate.processes.workers import WorkerPool

_WORKER = str(Path(__file__).with_name("function_worker.py"))
# A short time-out for each call should not make slow imports fail.
_LOAD_SECONDS = 60


@dataclass(frozen=True)
class Code:
    source: str
    file: str
    # Where its imports are looked for first.
    paths: Sequence[str]
    function: str = "evaluate"


class Function:
    """Its errors are CheckErrors that start with `name`."""

    def __init__(
        self,
        name: str,
        code: Code,
        python: Sequence[str],
        environ: Mapping[str, str],
        processes: Processes,
    ) -> None:
        self._name = name
        self._code = {"id": "call", **asdict(code)}
        self._workers = WorkerPool(lambda: processes.start([*python, _WORKER], environ), name)

    def load(self) -> None:
        self._ask((self._code, _LOAD_SECONDS))

    def call(self, arguments: Sequence[Any], seconds: float) -> Any:
        return self._ask(
            (self._code, _LOAD_SECONDS), (self._code | {"arguments": arguments}, seconds)
        )

    def close(self) -> None:
        self._workers.close()

    def _ask(self, *requests: tuple[dict[str, Any], float]) -> Any:
        try:
            with self._workers.lease() as worker:
                for request, seconds in requests:
                    reply = worker.ask(request, seconds).message
                    if "error" in reply:
                        raise CheckError(f"{self._name} raised {reply['error']}")
        except AgentError as error:
            raise CheckError(error.reason.removesuffix(".")) from None
        except HillgateError as error:
            raise CheckError(str(error).removesuffix(".")) from None
        return reply["output"]
