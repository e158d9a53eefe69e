"""A check that is a program. It runs during the try, and this reads how it ended."""

import re
from pathlib import Path

from hillgate.evals.grading.declaration import Written, declare
from hillgate.evals.grading.findings import Exchange, Finding, Service
from hillgate.evals.grading.functions import letters_digest
from hillgate.results.model import Assertion, Case, Scope
from hillgate.system import values
from hillgate.system.documents import fields

_SCRIPT = re.compile(r"\./.+|.+\.(py|[cm]?[jt]s|rb|sh)")
_SHELL_SYNTAX = re.compile(r"&&|\|\|?|;|<|[12&]?>>?(&[12]|/dev/null)?")


def _pinned(written: Written, case: Case) -> Written:
    try:
        words = values.argv(written["value"])
    except ValueError as wanted:
        raise ValueError(f"this will not do. Give {wanted}.") from None
    if not words:
        raise ValueError("empty. Give a program, such as pytest.")
    # As arguments, these would be ignored, and the second program would never run.
    for word in filter(_SHELL_SYNTAX.fullmatch, words if isinstance(written["value"], str) else ()):
        raise ValueError(f"no shell reads its '{word}'. Write it as sh -c '…'.")
    scripts = ((case.workspace_folder or Path()) / w for w in words if _SCRIPT.fullmatch(w))
    try:
        sources = [script.read_bytes() for script in scripts if script.is_file()]
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}. Correct that.") from None
    return written | {"source": letters_digest(sources)}


def reading_key(assertion: Assertion, scope: Scope | None) -> str:
    """Covers all that decides the outcome, so that no other command's can stand in for it."""
    decisive = assertion.value, assertion.options.get("source"), scope == "conversation"
    return f"command:{letters_digest(decisive)}"


@declare(
    "The program exits with status 0.",
    value=fields.one_or_more(
        "A program and its arguments, as text or as a list.", fields.text("A word, as text.")
    ),
    pin=_pinned,
    remedy="Read the end of the program's output, and the files that the agent changed.",
    # It needs only that cases are tried side by side.
    service=Service,
)
def command(assertion: Assertion, exchange: Exchange) -> Finding:
    name = assertion.value if isinstance(assertion.value, str) else " ".join(assertion.value)
    reading = exchange.reading(reading_key(assertion, exchange.scope), name)
    reason = f"{name} {reading.failure or 'exited with status 0'}"
    if not (reading.failure and reading.text):
        return Finding(not reading.failure, reason, name)
    last = reading.text.rpartition("\n")[2].strip()
    more = f"\n{reading.text}" * ("\n" in reading.text)
    return Finding(False, f"{reason}: {last}{more}", name, detail=reading.text)
