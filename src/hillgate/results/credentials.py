"""Hides the credentials that a request's body carries for a third party, such as an MCP server."""

import re
from collections.abc import Iterator
from typing import Any

from hillgate.results.storable import digest
from hillgate.system.redaction.shapes import is_opaque

# By a name's last word: x-portkey-provider and x-max-tokens change the answer.
CREDENTIAL_NAME = re.compile(
    r"(auth(orization|entication)?|key|token|secret|passw(or)?d|cookie|sig(nature)?|credentials?)$",
    re.IGNORECASE,
)
_CONNECTION_STRING = re.compile(r"connection_?string$", re.IGNORECASE)
_URL_NAME = re.compile(r"(url|uri|endpoint)$", re.IGNORECASE)
# A login, a query's value, or a part of a path that is long enough to be a key.
_URL_PART = re.compile(r"(?<=//)[^/@]+(?=@)|(?<==)[^&#]{8,}|(?<=[^/]/)[^/?#]{16,}")
_HIDDEN = re.compile(r"\(hidden \w{4}\)")
# Under any other of the names, a plain word is a credential too.
_MAY_NAME_A_FIELD = re.compile(r"(?i)(?<!api)(?<!api[-_])key$")


def without_credentials(value: Any) -> Any:
    """Each gives way to a hash too short to test guesses with, which shows that it changed."""
    if isinstance(value, list):
        return [without_credentials(item) for item in value]
    return _members_hidden(value, "") if isinstance(value, dict) else value


def credentials_in(value: Any) -> Iterator[str]:
    return _differing(value, without_credentials(value))


def _members_hidden(members: dict[str, Any], parent: str) -> dict[str, Any]:
    return {name: _hidden(name, value, parent) for name, value in members.items()}


def _hidden(name: str, value: Any, parent: str) -> Any:
    if isinstance(value, list):
        return [_hidden(name, item, parent) for item in value]
    if isinstance(value, dict):
        # A schema's property that is named like a credential holds none.
        return value if name == "properties" else _members_hidden(value, name)
    if not (isinstance(value, str) and value) or _HIDDEN.fullmatch(value):
        return value
    if _is_credential(name, value, parent):
        return _stand_in(value)
    if _URL_NAME.search(name):
        return _URL_PART.sub(
            lambda part: _stand_in(part[0]) if _is_key(part[0]) else part[0], value
        )
    return value


def _is_credential(name: str, value: str, parent: str) -> bool:
    is_grouped = parent.lower().endswith(("headers", "auth", "authentication", "credentials"))
    if CREDENTIAL_NAME.search(name) or _CONNECTION_STRING.search(name):
        # A search filter's "key" names a field.
        return is_grouped or not _MAY_NAME_A_FIELD.search(name) or _is_key(value)
    return is_grouped and len(value) >= 12 and _is_key(value)


def _is_key(text: str) -> bool:
    return is_opaque(text) and not _HIDDEN.search(text)


def _stand_in(secret: str) -> str:
    return f"(hidden {digest(secret)[:4]})"


def _differing(value: Any, hidden: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value, hidden = list(value.values()), list(hidden.values())
    if isinstance(value, list):
        for pair in zip(value, hidden, strict=True):
            yield from _differing(*pair)
    elif value != hidden:
        yield value
