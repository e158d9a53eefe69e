"""The secrets in the environment and on a command line, whole and in their parts."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

from hillgate.system.redaction import shapes

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?)([_-]|\d|$)"
    r"|(API|ACCESS|AUTH)[_-]?(KEYS|TOKENS)$"
    r"|(^|[_-])(AUTH|AUTHORIZATION|PASS|PAT|DSN|COOKIE|BEARER|CREDS)([_-]|$)|_PWD$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(r"[_-](PATH|FILE|DIR|SOCK|TYPE|MODE|METHOD|NAME|ENV)$", re.IGNORECASE)
# MAX_TOKENS and SORT_KEYS end so too, so only what looks like a key counts.
_PLURAL_NAME = re.compile(r"(KEYS|TOKENS)([_-]|$)", re.IGNORECASE)
_VARIABLE = re.compile(r"\$([({]|[A-Z_]+$)")
_KEY_LIKE = re.compile(r"(?=.*[A-Za-z])[\w.~+/=-]{12,}")


def secret_arguments(argv: Sequence[str]) -> Iterator[str]:
    """The values in `--api-key VALUE`, `--token=VALUE` and `SECRET=VALUE`, also under `sh -c`."""
    flags = [(flag, value) for flag, value in pairwise(argv) if re.fullmatch(r"-[\w-]+", flag)]
    joined = [(name, value) for name, _, value in (argument.partition("=") for argument in argv)]
    for name, value in flags + joined:
        if value[:2] not in "--" and re.fullmatch(r"[\w.-]+", name) and not _VARIABLE.match(value):
            yield from secrets_in({name: value})
    yield from shapes.secrets_in_context(" ".join(argv))
    for argument in argv:
        if len(words := _words(argument)) > 1:
            yield from secret_arguments(words)


def _words(script: str) -> list[str]:
    words = shlex.shlex(script, posix=True, punctuation_chars=True)
    words.whitespace_split, words.commenters = True, ""
    try:
        return list(words)
    except ValueError:
        return script.split()


def secrets_in(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        secret, plural = _is_secret_name(name), bool(_PLURAL_NAME.search(name))
        if secret:
            yield value
        for inner in shapes.secrets_in_context(value):
            yield from (inner, unquote(inner))
        for field, part in _parts(name, value):
            if field == name or plural:
                # One of a list. A single secret with a comma in it has no parts worth hiding.
                named = secret and name.upper().endswith("S")
            else:
                named = secret and _is_secret_name(field) and not part.startswith("http")
            opaque = (secret or plural) and _KEY_LIKE.fullmatch(part) and shapes.is_opaque(part)
            if named or opaque or shapes.is_secret_field(field, part):
                yield part


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _parts(name: str, value: str) -> list[tuple[str, str]]:
    """The texts in a JSON value or in a plain list, each with the name that it stands under."""
    if value.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return list(_fields(name, json.loads(value, strict=False)))
    items = re.findall(r"[^\s,;|\"'\[\]]+", value)
    # An item may name its owner first.
    items += [found[1] for item in items if (found := re.fullmatch(r"\w+[:=]([^/=].*)", item))]
    return [(name, item) for item in items if item != value]


def _fields(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(name, item)
