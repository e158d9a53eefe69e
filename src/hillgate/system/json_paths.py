"""JSONPath, as RFC 9535 has it, but with the leading `$.` optional."""

import functools
import json
from typing import Any


def find(path: str, document: Any) -> list[Any]:
    """The values at a path that has no `fault`."""
    # The library takes text for JSON that it has yet to parse.
    return list(
        _compiled(path).findall(json.dumps(document) if type(document) is str else document)
    )


def finds_one_at_most(path: str) -> bool:
    compiled = _compiled(path)
    return hasattr(compiled, "singular_query") and bool(compiled.singular_query())


def fault(path: str) -> str | None:
    from jsonpath import JSONPathError

    try:
        _compiled(path)
    except JSONPathError as error:
        return f"not a JSONPath ({error.args[0]}). Write it as in $.items[0].name."
    return None


@functools.lru_cache(maxsize=1024)
def _compiled(path: str) -> Any:
    import jsonpath

    return jsonpath.compile(path)
