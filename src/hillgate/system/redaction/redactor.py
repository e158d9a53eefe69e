"""Finds secrets in text."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from hillgate.system import limits
from hillgate.system.errors import HillgateError
from hillgate.system.patterns import compile_pattern
from hillgate.system.redaction import shapes
from hillgate.system.redaction.variables import secrets_in

if TYPE_CHECKING:
    import regex

MASK = "[REDACTED]"
SHORTEST_SECRET = 6
_ESCAPE_LETTERS = {"\n": "n", "\r": "r", "\t": "t"}


class Redactor:
    def __init__(
        self, environ: Mapping[str, str], patterns: Sequence[str] = (), secrets: Iterable[str] = ()
    ) -> None:
        self._patterns = tuple(patterns)
        self._secrets = {*secrets, *secrets_in(environ)}
        forms = {form for secret in self._secrets for form in _forms(secret)}
        # Each form's pattern, and its longest run of characters that no escaping changes.
        self._known = {
            "".join(map(_any_spelling, form)): max(re.split("[^A-Za-z0-9]", form), key=len)
            for form in forms
        }
        self._own = [_compile_own(pattern) for pattern in patterns]

    def knowing(self, secrets: Iterable[str]) -> "Redactor":
        return Redactor({}, self._patterns, {*self._secrets, *secrets})

    def may_change(self, text: str) -> bool:
        """False means that neither this text nor any string that it holds as JSON has a secret."""
        known = any(map(text.__contains__, self._known.values()))
        return bool(self._own) or known or shapes.may_hold_secret(text)

    def text(self, text: str) -> str:
        if not self.may_change(text):
            return text
        spans = list(shapes.secret_spans(text))
        for source, clue in self._known.items():
            if clue in text:
                spans += [found.span() for found in re.finditer(source, text, re.ASCII)]
        try:
            for pattern in self._own:
                spans += [m.span() for m in pattern.finditer(text, timeout=limits.REGEX_SECONDS)]
        except TimeoutError:
            return f"{MASK} (a redact pattern took too long on this text)"
        return _masked(text, spans)


def _forms(secret: str) -> list[str]:
    secret = secret.strip()
    if len(secret) < SHORTEST_SECRET:
        return []
    lines = [line.strip() for line in secret.splitlines() if len(line.strip()) >= 16]
    bare = re.sub(r"^(Bearer|Basic|Token) (?=\S{6})", "", secret)
    encoded = base64.b64encode(secret.encode(errors="replace")).decode().rstrip("=")
    return [secret, bare, encoded, *lines]


def _any_spelling(character: str) -> str:
    """A pattern for the character as it is, or escaped for JSON, Python, HTML or a URL."""
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    units = character.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
    code = ord(character)
    in_html = f"&(?:amp;)?(?:#0*{code}|#x0*{code:x}|[a-z]{{2,8}}\\d{{0,2}});"
    spellings = [f"(?i:{in_url}|{in_json}|{in_html})", rf"\\{{0,7}}{re.escape(character)}"]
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
