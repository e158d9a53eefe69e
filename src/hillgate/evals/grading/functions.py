"""Python code that runs in other processes, where it can be stopped."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from hillgate.agents import function_worker
from hillgate.system.errors import AgentError, CheckError, HillgateError
from hillgate.system.processes.workers import WorkerPool
from hillgate.system.resources import Resources

# A short time-out for each call should not make slow imports fail.
_LOAD_SECONDS = 60


@dataclass(frozen=True)
class Code:
    source: str
    file: str
    # Where its imports are looked for first.
    paths: Sequence[str]
    function: str = "evaluate"


def read_code(file: Path, function: str = "evaluate") -> Code:
    """Raises ValueError with the cause."""
    try:
        source = file.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise ValueError(getattr(error, "strerror", "it is not UTF-8 text")) from None
    return Code(source, str(file), [str(file.parent), str(Path.cwd())], function)


class Function:
    """Its errors are CheckErrors that start with `name`."""

    def __init__(
        self,
        name: str,
        code: Code,
        python: Sequence[str],
        environ: Mapping[str, str],
        resources: Resources,
    ) -> None:
        self._name, self._python = name, python
        # The code is this run's, but the files around it are those of the tree that it grades.
        file, paths = resources.relocated(code.file), [*map(resources.relocated, code.paths)]
        code = replace(code, file=file, paths=[*dict.fromkeys([*paths, *code.paths])])
        self._code = {"id": "call", **asdict(code)}
        program = str(Path(python[0]).absolute()) if "/" in python[0] else python[0]
        command, start = [program, *python[1:], function_worker.__file__], resources.processes.start
        self._workers = WorkerPool(lambda: start(command, environ, resources.cwd), name)

    def load(self, user: str) -> None:
        """`user` names the metric or check, for the error."""
        try:
            self._ask((self._code, _LOAD_SECONDS))
        except CheckError as error:
            raise HillgateError(
                f"{user} does not load in {' '.join(self._python)}: {error}. Correct its code, "
                "or set metric-python to a Python that has its dependencies."
            ) from None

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
