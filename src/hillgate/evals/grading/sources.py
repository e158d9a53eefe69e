"""`of`: what a text or JSON check reads in place of the answer."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from hillgate.agents.replies import as_text
from hillgate.evals.grading.checks.tools import calls_made, names_of
from hillgate.evals.grading.declaration import CheckType, Faults
from hillgate.evals.grading.findings import Exchange, Finding
from hillgate.results.model import Assertion, Case
from hillgate.system.documents.spelling import unpacked
from hillgate.system.errors import CheckError


def source_faults(source: str, case: Case) -> Faults:
    kind, _, name = source.partition(":")
    if kind != "file":
        return
    path = PurePosixPath(name.strip())
    if not case.workspace:
        yield "of", "the case has no workspace to read a file from. Give it one."
    elif path.is_absolute() or ".." in path.parts:
        yield "of", "this is outside the workspace. Give the path from the workspace's folder."


def find_in_source(kind: CheckType, assertion: Assertion, exchange: Exchange) -> Finding | str:
    """A text says why there is nothing to read, which fails the check even if it is inverted."""
    source = assertion.options["of"]
    origin, _, name = source.partition(":")
    if origin == "file":
        reading = exchange.reading(source, name)
        if reading.failure:
            return f"{name} {reading.failure}"
        label, texts, parts = name, [reading.text], []
    else:
        calls = calls_made(exchange)
        results = [call.result for call in calls if call.name == name]
        if not results:
            return f"never called {name}; called {names_of(calls)}"
        if None in results:
            raise CheckError(
                f'the result of {name} is not known; report each call with its "result", or leave '
                "the calls to capture"
            )
        label, texts = f"the result of {name}", list(map(as_text, results))
        parts = [text for result in results for text in _strings(unpacked(result))]

    def read(text: str, searched: list[str]) -> Finding:
        reply = replace(exchange.reply, output=text)
        return kind.check(assertion, replace(exchange, reply=reply, texts=searched))

    if kind.looks_for:
        found = read("\n".join(texts), list(dict.fromkeys(texts + parts)))
    else:
        # Every result must satisfy the check, so the worst one decides.
        worst = max if exchange.is_inverted else min
        found = worst((read(t, [t]) for t in texts), key=lambda f: (f.passed, f.score or 0))
    actual = found.actual if found.passed or found.actual else "\n".join(texts)
    reason = found.reason.removeprefix(f"{kind.name} ")
    return replace(found, reason=f"{label}: {reason}", actual=actual)


def _strings(value: Any) -> Iterator[str]:
    """JSON escapes quotes and line breaks, which would hide a text from a search."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
