"""promptfoo's JavaScript and Python, inline or in a file, and the processes that run them."""

import ast
import re
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hillgate.agents import function_worker
from hillgate.evals.grading.findings import Service, quoted
from hillgate.evals.grading.functions import Code, Interpreter, letters_digest, read_code
from hillgate.evals.options import EvalSettings
from hillgate.results.model import Assertion, Case
from hillgate.system.errors import CheckError, HillgateError
from hillgate.system.resources import Resources

SCRIPT_FILE = re.compile(r"file://(?P<path>.+\.(?P<suffix>[cm]?[jt]s|py))(:(?P<function>\w+))?")
_JAVASCRIPT_WORKER = str(Path(__file__).with_name("javascript_worker.cjs"))


class Script(NamedTuple):
    # As it was written, for messages.
    name: str
    is_python: bool
    code: Code


def read_script(written: str, folder: Path, function: str, *, is_python: bool = False) -> Script:
    """`function` is called in a Python file that names none. Raises ValueError with a cure."""
    if not written.startswith("file://"):
        source = _python_function(written) if is_python else written
        return Script(quoted(written), is_python, Code(source, "", [str(Path.cwd())], "main"))
    if not (named := SCRIPT_FILE.fullmatch(written)):
        raise ValueError(f"{written} is no JavaScript or Python file. Name a .js or .py file.")
    is_python, file = named["suffix"] == "py", (folder / named["path"]).resolve()
    try:
        code = read_code(file, named["function"] or (function if is_python else ""))
    except ValueError as problem:
        raise ValueError(f"cannot read {named['path']}: {problem}. Check its path.") from None
    return Script(written.removeprefix("file://"), is_python, code)


def _python_function(written: str) -> str:
    body = textwrap.dedent(written).strip()
    try:
        ast.parse(body, mode="eval")
        body = f"return (\n{body}\n)"
    except (SyntaxError, ValueError):
        pass
    return f"import json, math\ndef main(output, context):\n{textwrap.indent(body, '    ')}\n"


def scripts_of(check: Assertion, case: Case) -> list[Script]:
    """A check's transforms in order, and then its own code, if it has any."""
    folder = Path(case.file).parent
    transforms = check.options.get("transforms", ())
    scripts = [read_script(written, folder, "get_transform") for written in transforms]
    if isinstance(check.value, str):
        is_python = check.type == "promptfoo_python"
        scripts.append(read_script(check.value, folder, "get_assert", is_python=is_python))
    return scripts


def sources_digest(scripts: Sequence[Script]) -> str:
    return letters_digest([script.code.source for script in scripts])


class Scripts(Service):
    """All scripts of a language share its workers, since a config may hold hundreds."""

    runs_users_code = True

    def __init__(self, settings: EvalSettings, resources: Resources) -> None:
        python = [*(settings.grading.metric_python or ["python3"]), function_worker.__file__]
        self._environ = resources.environ
        self._python = Interpreter("Python", python, self._environ, resources)
        self._node = Interpreter("Node", ["node", _JAVASCRIPT_WORKER], self._environ, resources)
        self._seconds = settings.agent.timeout_seconds
        self._loaded: set[tuple[str, str, str]] = set()

    def prepare(self, case: Case, assertion: Assertion) -> None:
        user = f"The code of case '{case.id}'"
        try:
            scripts = scripts_of(assertion, case)
        except ValueError as error:
            raise HillgateError(f"{user}: {error}") from None
        if assertion.options.get("source") not in (None, sources_digest(scripts)):
            raise HillgateError(
                f"{user} has been edited since the case was recorded. Give the dataset too, so "
                "that this counts as an edit of its checks."
            )
        for script in scripts:
            self.load(script, user)

    def load(self, script: Script, user: str) -> None:
        if (key := (script.code.file, script.code.source, script.code.function)) in self._loaded:
            return
        if not (script.is_python or shutil.which("node", path=self._environ.get("PATH"))):
            raise HillgateError(
                f"{user} is JavaScript, and node is not on the PATH. Install Node.js. The Action's "
                "image has none: use actions/setup-node, and then OWNER/hillgate/host."
            )
        try:
            self.call(script, None)
        except CheckError as error:
            other = "set metric-python to a Python that has" if script.is_python else "install"
            cure = f"Correct it, or {other} its dependencies."
            raise HillgateError(f"{user} does not load: {error}. {cure}") from None
        self._loaded.add(key)

    def call(self, script: Script, arguments: Sequence[Any] | None) -> Any:
        interpreter = self._python if script.is_python else self._node
        return interpreter.call(script.name, script.code, arguments, self._seconds)

    def close(self) -> None:
        self._python.close()
        self._node.close()
