"""A check that the user writes as a Python function."""

import threading
from pathlib import Path
from typing import Any

from hillgate.evals.grading.declaration import Scale, Written, declare
from hillgate.evals.grading.findings import Exchange, Finding, Service, explanation_in, quoted
from hillgate.evals.grading.functions import Code, Function, letters_digest, read_code
from hillgate.evals.grading.instances import own_fields, plain_reply
from hillgate.evals.options import EvalSettings
from hillgate.results.model import Assertion, Case
from hillgate.system.documents import fields
from hillgate.system.errors import CheckError, HillgateError
from hillgate.system.resources import Resources


def _code(value: str, dataset: str) -> Code:
    """Raises ValueError with the cause and the cure."""
    name, _, function = value.rpartition(":")
    if not (name and function.isidentifier()):
        raise ValueError(f"'{value}' names no function. Write it as checks.py:name.")
    beside = Path(dataset).parent / name
    file = (beside if beside.exists() else Path(name)).absolute()
    try:
        return read_code(file, function)
    except ValueError as problem:
        cure = "Give its path from the dataset's folder or the working directory."
        raise ValueError(f"cannot read {name}: {problem}. {cure}") from None


def _pinned(written: Written, case: Case) -> Written:
    source = _code(written["value"], case.file).source
    return written | {"source": letters_digest(source), "reads": letters_digest(own_fields(case))}


class PythonChecks(Service):
    runs_users_code = True

    def __init__(self, settings: EvalSettings, resources: Resources) -> None:
        self._python = settings.grading.metric_python or ("python3",)
        self._resources = resources
        self._functions: dict[tuple[str, str], Function] = {}
        self._lock = threading.Lock()
        self.seconds = settings.agent.timeout_seconds

    def prepare(self, case: Case, assertion: Assertion) -> None:
        self.function(case, assertion)

    def function(self, case: Case, assertion: Assertion) -> Function:
        key = (assertion.value, case.file)
        with self._lock:
            if key not in self._functions:
                self._functions[key] = self._loaded(case, assertion)
            return self._functions[key]

    def close(self) -> None:
        for function in self._functions.values():
            function.close()

    def _loaded(self, case: Case, assertion: Assertion) -> Function:
        try:
            code = _code(assertion.value, case.file)
        except ValueError as error:
            raise HillgateError(f"The python check of case '{case.id}': {error}") from None
        if assertion.options.get("source") not in (None, letters_digest(code.source)):
            raise HillgateError(
                f"{assertion.value} has been edited since case '{case.id}' was recorded. "
                "Give the dataset too, so that this counts as an edit of its checks."
            )
        function = Function(
            assertion.value, code, self._python, self._resources.environ, self._resources
        )
        function.load(f"The python check of case '{case.id}'")
        return function


@declare(
    "Your function says so.",
    value=fields.name("A file and a function in it, such as checks.py:name."),
    pin=_pinned,
    names_file=True,
    scale=Scale("The score that a python check returns.", None, needs_name=True),
    service=PythonChecks,
)
def python(assertion: Assertion, exchange: Exchange) -> Finding:
    checks, answer = exchange.service(PythonChecks), plain_reply(exchange.reply, exchange.so_far)
    function = checks.function(exchange.case, assertion)
    result = function.call([_plain_case(exchange), answer], checks.seconds)
    verdict = result if isinstance(result, dict) else {"pass": result}
    passed, score = verdict.get("pass"), verdict.get("score")
    if not (isinstance(passed, bool) and isinstance(score, int | float | None)):
        raise CheckError(
            f'{assertion.value} must return True, False or {{"pass": bool, "score": number, '
            f'"reason": text}}, but returned {quoted(result)}'
        )
    why = explanation_in(verdict)
    reason = f"{assertion.value}: {why}" if why else f"{assertion.value} returned {passed}"
    if score is None and assertion.name:
        score = passed
    score = None if score is None else float(score)
    return Finding(passed, reason, assertion.value, score=score, detail=why or None)


def _plain_case(exchange: Exchange) -> dict[str, Any]:
    case, turn = exchange.case, exchange.turn
    return own_fields(case) | {
        "id": case.id,
        "prompt": turn.prompt,
        "expected": turn.expected,
        "expected_route": turn.expected_route,
        "messages": case.earlier,
        "state": case.state,
        "tags": case.tags,
        "critical": case.critical,
    }
