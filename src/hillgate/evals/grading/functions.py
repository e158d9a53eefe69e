"""The user's code, run in other processes, where it can be stopped."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from hillgate.agents import function_worker
from hillgate.system.errors import AgentError, CheckError, HillgateError
from hillgate.system.processes.workers import WorkerPool
from hillgate.system.resources import Resources

# A short time-out for each call should not make slow imports fail.
_LOAD_SECONDS = 60


class Code(Struct, frozen=True):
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


class Interpreter:
    """Workers that `command` starts. Its errors are CheckErrors that start with a name."""

    def __init__(
        self, name: str, command: Sequence[str], environ: Mapping[str, str], resources: Resources
    ) -> None:
        if "/" in command[0]:
            command = [str(Path(command[0]).absolute()), *command[1:]]
        start, self._relocated = resources.processes.start, resources.relocated
        self._workers = WorkerPool(lambda: start(command, environ, resources.cwd), name)

    def call(self, name: str, code: Code, arguments: Sequence[Any] | None, seconds: float) -> Any:
        """Without arguments, it only loads the code."""
        # The code is this run's, but the files around it are those of the tree that it grades.
        paths = [*dict.fromkeys([*map(self._relocated, code.paths), *code.paths])]
        load = {"id": "call", **asdict(replace(code, file=self._relocated(code.file), paths=paths))}
        calls = [] if arguments is None else [(load | {"arguments": arguments}, seconds)]
        try:
            with self._workers.lease() as worker:
                for request, limit in [(load, _LOAD_SECONDS), *calls]:
                    reply = worker.ask(request, limit).message
                    if "error" in reply:
                        raise CheckError(f"{name} raised {reply['error']}")
        except AgentError as error:
            raise CheckError(error.reason.removesuffix(".")) from None
        except HillgateError as error:
            raise CheckError(str(error).removesuffix(".")) from None
        return reply["output"]

    def close(self) -> None:
        self._workers.close()


class Function:
    """One Python function, with workers of its own."""

    def __init__(
        self,
        name: str,
        code: Code,
        python: Sequence[str],
        environ: Mapping[str, str],
        resources: Resources,
    ) -> None:
        self._name, self._code, self._python = name, code, python
        self._workers = Interpreter(name, [*python, function_worker.__file__], environ, resources)

    def load(self, user: str) -> None:
        """`user` names the metric or check, for the error."""
        try:
            self.call(None, 0)
        except CheckError as error:
            raise HillgateError(
                f"{user} does not load in {' '.join(self._python)}: {error}. Correct its code, "
                "or set metric-python to a Python that has its dependencies."
            ) from None

    def call(self, arguments: Sequence[Any] | None, seconds: float) -> Any:
        return self._workers.call(self._name, self._code, arguments, seconds)

    def close(self) -> None:
        self._workers.close()


def letters_digest(value: Any) -> str:
    # Letters only: once stored, digits could be redacted as a card or phone number.
    hexadecimal = hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
    return hexadecimal[:16].translate(str.maketrans("0123456789", "ghijklmnop"))
