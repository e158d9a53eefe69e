"""Finds secrets in text."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING
from urllib.parse import unquote

from hillgate.errors import HillgateError
from hillgate.plumbing import limits
from hillgate.plumbing.patterns import compile_pattern

if TYPE_CHECKING:
    import regex

MASK = "[REDACTED]"
SHORTEST_SECRET = 6

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)([_-]|\d|$)"
    r"|(^|[_-])(AUTH|AUTHORIZATION|PASS|PAT|DSN|COOKIE|BEARER)([_-]|$)|_PWD$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(r"[_-](PATH|FILE|DIR|SOCK|TYPE|MODE|METHOD|NAME|ENV)$", re.IGNORECASE)
_KEY_FORMATS = (
    r"sk-[\w-]{20,}",
    r"sk_(?:live|test)_\w{16,}",
    r"rk_live_\w{16,}",
    r"gh[pousr]_\w{20,}",
    r"github_pat_\w{20,}",
    r"glpat-[\w-]{20,}",
    r"gsk_\w{20,}",
    r"A[KS]IA[0-9A-Z]{16}",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w.-]{20,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"xai-\w{30,}",
    r"hf_[A-Za-z0-9]{30,}",
    r"npm_[A-Za-z0-9]{36}",
    r"eyJ[\w-]{8,4096}\.eyJ[\w-]{8,}\.[\w-]*",
)
# Not inside a word such as "task-…", though it may follow an escape such as \n or %20.
_STARTS_A_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
# Here the secret is the group, and the text around it stays.
_IN_CONTEXT = (
    r"://[^\s/:@]{0,256}:([^\s/@]{1,1024})@",
    r"[?&](?i:(?:api[_-]?|access[_-]?)?(?:key|token)|secret|password|sig)=([^\s&\"'\\]{8,})",
    r"Bearer ([\w.~+/=-]{20,})",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([^-]*)",
)
# Any text that a format above matches has one of these. Each starts at its rarest character and
# looks back from there, which makes the search many times quicker.
_CLUE = re.compile(
    r"@|=|-(?<=sk-)|-(?<=pat-)|-(?<=xai-)|_(?<=[kf]_)|_(?<=gh._)|_(?<=pat_)|_(?<=npm_)"
    r"|A[KS]IA|AIza|J(?<=eyJ)|9(?<=ya29)|xox|Bearer |PRIVATE KEY"
)
_ESCAPE_LETTERS = {"\n": "n", "\r": "r", "\t": "t"}


class Redactor:
    def __init__(
        self, environ: Mapping[str, str], patterns: Sequence[str] = (), secrets: Iterable[str] = ()
    ) -> None:
        self._patterns = tuple(patterns)
        self._secrets = {*secrets, *_secrets_in(environ)}
        forms = {form for secret in self._secrets for form in _forms(secret)}
        self._clues = {max(re.split("[^A-Za-z0-9]", form), key=len) for form in forms}
        self._sources = [
            f"{_STARTS_A_WORD}({'|'.join(_KEY_FORMATS)})",
            *_IN_CONTEXT,
            *(f"({''.join(map(_any_spelling, form))})" for form in forms),
        ]
        self._own = [_compile_own(pattern) for pattern in patterns]

    def knowing(self, secrets: Iterable[str]) -> "Redactor":
        return Redactor({}, self._patterns, {*self._secrets, *secrets})

    def may_change(self, text: str) -> bool:
        """False means that neither this text nor any string that it holds as JSON has a secret."""
        return bool(self._own or _CLUE.search(text)) or any(map(text.__contains__, self._clues))

    def text(self, text: str) -> str:
        if not self.may_change(text):
            return text
        spans = [m.span(1) for source in self._sources for m in re.finditer(source, text, re.ASCII)]
        try:
            for pattern in self._own:
                spans += [m.span() for m in pattern.finditer(text, timeout=limits.REGEX_SECONDS)]
        except TimeoutError:
            return f"{MASK} (a redact pattern took too long on this text)"
        return _masked(text, spans)


def secret_arguments(argv: Sequence[str]) -> Iterator[str]:
    """The values in `--api-key VALUE`, `--token=VALUE` and `SECRET=VALUE`."""
    flags = [(flag, value) for flag, value in pairwise(argv) if re.fullmatch(r"-[\w-]+", flag)]
    joined = [(name, value) for name, _, value in (argument.partition("=") for argument in argv)]
    return _secrets_in({name: value for name, value in flags + joined if value[:2] not in "--"})


def _secrets_in(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if _SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name):
            yield value
        if "@" in value and (login := re.search(_IN_CONTEXT[0], value)):
            yield unquote(login[1])


def _forms(secret: str) -> list[str]:
    secret = secret.strip()
    if len(secret) < SHORTEST_SECRET:
        return []
    lines = [line.strip() for line in secret.splitlines() if len(line.strip()) >= 16]
    bare = re.sub(r"^(Bearer|Basic|Token) (?=\S{6})", "", secret)
    encoded = base64.b64encode(secret.encode(errors="replace")).decode().rstrip("=")
    return [secret, bare, encoded, *lines]


def _any_spelling(character: str) -> str:
    """A pattern for the character as it is, escaped for JSON or Python, or encoded for a URL."""
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    units = character.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
    spellings = [rf"\\{{0,7}}{re.escape(character)}", f"(?i:{in_url}|{in_json})"]
    if character in _ESCAPE_LETTERS:
        spellings.append(rf"\\{{1,4}}{_ESCAPE_LETTERS[character]}")
    if character == " ":
        spellings.append(r"\+")
    return f"(?:{'|'.join(spellings)})"


def _compile_own(pattern: str) -> "regex.Pattern[str]":
    import regex

    try:
        return compile_pattern(pattern)
    except (regex.error, ValueError, RecursionError) as error:
        raise HillgateError(
            f"redact: {pattern!r} is not a regular expression ({error}). Correct or escape it."
        ) from None


def _masked(text: str, spans: list[tuple[int, int]]) -> str:
    """Spans are found first and joined, so that masking one secret cannot hide another's shape."""
    parts, done = [], 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])
