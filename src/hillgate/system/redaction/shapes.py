"""Secrets that can be told by their own form, or by the words before them."""

import re
import string
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hillgate.system.redaction import cards

Span = tuple[int, int]

_PLACEHOLDER = re.compile(
    r"(\$[({]|[<{\[]|&lt;|%[(s]).*|\$([A-Z_\d]+|[A-Za-z_.:>-]+\d?)"
    r"|(?i:your[\w-]*|password)|[xX*.…•]+|[A-Z]+(_[A-Z]+)+",
    re.DOTALL,
)
_BETWEEN_WORDS = re.compile(
    r"[-_./:+,]|%20|(?<=[a-z]{3})(?=[A-Z][A-Za-z]{2})|(?<=[A-Z]{2})(?=[A-Z][a-z]{3})"
)
# Of six letters or more, it has a vowel.
_WORD = re.compile(
    r"(?!(?i:[b-df-hj-np-tv-xz]{6,})\d*$)(?:[^\W\d_][^\W\d_A-Z]{0,13}|[A-Z]{1,13})?\d{0,2}|\d{1,8}"
    r"|(?![a-z]*[b-df-hj-np-tv-xz]{4})[a-z]{15,22}"
)
_ABOUT_A_PASSWORD = re.compile(
    r"(?i)\b(passwords?|passphrases?|required|invalid|characters|must (be|not|have)|too short)\b"
)


def is_given(value: str) -> bool:
    """False for what documentation writes in a secret's place, such as YOUR_KEY or <token>."""
    return not _PLACEHOLDER.fullmatch(value)


def is_opaque(value: str) -> bool:
    """False also for words and short numbers, such as getting-started or settings.apiKey."""
    words = _BETWEEN_WORDS.split(value.rstrip("!?`*"))
    return is_given(value) and not all(map(_WORD.fullmatch, words))


def _is_key(value: str) -> bool:
    """False also for a name with a short code in it, such as k8s-deployment or gpt-4o."""
    is_name = re.search(r"(?<![^\W_])[a-z]{3,}(?![^\W_])", value)
    return is_opaque(re.sub(r"\b[a-z\d]{1,4}\b", "", value) if is_name else value)


def _is_password(value: str) -> bool:
    return is_opaque(value) or (is_given(value) and bool(re.search(r"[A-Za-z].*\d", value)))


def _is_token(value: str) -> bool:
    """False for a coin's name or address, which markets call a token too."""
    has_digit = is_given(value) and re.search(r"\d", value)
    return bool(has_digit or is_opaque(value)) and not re.fullmatch(r"0x[\da-fA-F]{40}", value)


def _is_passphrase(value: str) -> bool:
    """False for what a form or a schema says about a password."""
    return " " in value.strip() and is_given(value) and not _ABOUT_A_PASSWORD.search(value)


class _Shape(NamedTuple):
    # In lower case. The pattern is tried only where one of these stands, which a plain search
    # finds many times sooner than the pattern would.
    starts: tuple[str, ...]
    # Its last group is the secret, and the text around that stays.
    pattern: str
    is_secret: Callable[[str], object] = bool


# Not inside a word such as "task-…", though it may follow an escape such as \n or %20.
_STARTS_A_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
_KEY_FORMATS = {
    "sk-": r"[\w-]{20,}",
    "sk_": r"(?:live|test)_\w{16,}",
    "rk_live_": r"\w{16,}",
    "whsec_": r"[\w+/]{24,}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghr_", "github_pat_", "gsk_"), r"\w{20,}"),
    # An app's token may hold the app's id and a JWT.
    "ghs_": r"[\w.-]{19,}[\w-]",
    "glpat-": r"[\w-]{20,}",
    **dict.fromkeys(("AKIA", "ASIA"), r"[0-9A-Z]{16}"),
    "AIza": r"[\w-]{30,}",
    "GOCSPX-": r"[\w-]{20,}",
    "ya29.": r"[\w.-]{20,}",
    "xox": r"[abeprs]-[\w-]{10,}",
    "xai-": r"\w{30,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "npm_": r"[A-Za-z0-9]{36}",
    "eyJ": r"[\w-]{8,4096}\.eyJ[\w-]{8,}\.[\w-]*",
}
_PASSWORDS = ("password", "passwd", "passphrase")
_PASSWORD = f"(?i:{'|'.join(_PASSWORDS)})"
_FIELDS = (
    *("secret", "accountkey", *_PASSWORDS),
    *(f"api{joint}key" for joint in ("_", "-", " ", "")),
    *("access_key", "accesskey", "private_key_id", "private_key", "subscription-key"),
    *("auth_token", "api_token", "id_token", "bot_token"),
    *("access_token", "accesstoken", "refresh_token", "refreshtoken", "session_token"),
)
_FIELD = f"(?i:(?:{'|'.join(_FIELDS)})(?:[_-]?key)?s?)"
_FIELD_NAME = re.compile(f"{_FIELD}$")
# In HTML, an ampersand that starts no further parameter is a part of the value.
_ENTITY = r"&(?:amp;(?!\w+=)|lt;|gt;)"
_PARAMETER = rf"((?:[^\s&;\"'\\<>)`]|{_ENTITY}){{6,}})"
_QUOTE = r"(?:\\{0,3}[\"'`]|&(?:quot|apos|#3[49]|#x2[27]);)"
# What stands between a name and its value, in code, in data and in Markdown.
_IS = rf"(?:{_QUOTE}|\*\*)? {{0,16}}(?:=>|[:=])(?:\*\*(?= ))? {{0,16}}"
_QUOTED = rf"{_QUOTE}([^\s\"'\\`]{{6,4096}}?){_QUOTE}"
# Up to the same quote again. A quote that ends a string, as in input("Password: "), starts none.
_PHRASE = (
    rf"(?P<quote>{_QUOTE})(?![\s,;)\]}}]|{_QUOTE})"
    r"([^\n]{6,256}?)(?<!\\)(?P=quote)(?!\w)"
)
# JSON may escape a slash or an ampersand.
_SLASHES = r":(?:\\{0,3}/){2}"
_URL = ("://", ":\\")
_STARTS_A_PARAMETER = r"(?<=[?&])|(?<=&amp;)|(?<=\\u0026)"
# Not "--" alone, which every Markdown table has.
_FLAG_STARTS = tuple(f"--{letter}" for letter in string.ascii_lowercase)
_FLAG = rf"--(?:[a-z]+[-_]){{0,3}}(?:{_FIELD}|token|pass|pwd)"
_ARGUMENT = rf"{_QUOTE}?((?!-)[^\s\"'\\`]{{6,4096}}?)(?=[\s\"'\\`]|{_QUOTE}|$)"
# On a command line, or in a list of its words.
_THEN = rf"(?:=| {{1,4}}|{_QUOTE}, ?)"
_IN_CONTEXT = (
    _Shape(_URL, rf"{_SLASHES}[^\s/:@\"]{{0,256}}:([^\s/\"]{{1,1024}})@(?!sha256:)", is_given),
    # With a slash it could also be a port and a path, as in host:8080/@name.
    _Shape(
        _URL,
        rf"(?:(?<!http)(?<!https)|(?!{_SLASHES}[^/:]{{0,256}}:\d{{1,5}}\W)){_SLASHES}"
        r"[^\s/:\"\[]{0,256}:(?!\d{1,5}\\*/@)([^\s@\"]{1,256})@(?!sha256:)[\w\[]",
        is_given,
    ),
    _Shape(("bearer",), rf"(?i:bearer):?(?:\s+|%20){_QUOTE}?([\w.~+/=-]{{16,}})", is_opaque),
    _Shape(
        ("authorization",),
        rf"(?i:authorization{_IS}{_QUOTE}?(?:bearer|basic|token)) ([\w.~+/=-]{{8,}})",
        lambda value: is_opaque(value) or (is_given(value) and len(value) >= 20),
    ),
    # The parameters of a URL, a form or a connection string. A `key` is often just a name.
    _Shape(
        ("key=", "sig=", "signature="),
        rf"(?:{_STARTS_A_PARAMETER}|(?<=-Amz-)|(?<=-Goog-))\w+=(?=[^\s&]{{8}}){_PARAMETER}",
        _is_key,
    ),
    _Shape(
        ("pwd=", *_FIELDS),
        rf"(?:{_STARTS_A_PARAMETER}|(?<=;)|(?<=[?&;]client_)|(?<=; )(?=[A-Z]))"
        rf"(?:{_FIELD}|(?i:pwd))={_PARAMETER}",
        is_given,
    ),
    _Shape(
        ("token=",),
        rf"(?:{_STARTS_A_PARAMETER}|(?<=;)|(?<=-Security-)|(?<=; )(?=[A-Z]))\w+={_PARAMETER}",
        _is_token,
    ),
    # A command line. In prose, a plain word follows the flag: "the --password option".
    _Shape(_FLAG_STARTS, f"{_FLAG}{_THEN}{_ARGUMENT}", _is_password),
    _Shape(_FLAG_STARTS, f"{_FLAG}{_THEN}{_PHRASE}", is_given),
    _Shape(("curl ",), rf"[^\n]{{0,512}}? (?:-u ?|--user[ =])[^\s:]*:{_ARGUMENT}", is_given),
    _Shape(("mysql", "mariadb"), rf"\w+ [^\n]{{0,256}}?(?<= )-p{_ARGUMENT}", _is_password),
    _Shape(("sshpass ", "docker login "), rf"[^\n]{{0,256}}? -p ?{_ARGUMENT}", is_given),
    # A field of JSON, YAML or a header. In code, its value is often a variable or a call.
    _Shape(_FIELDS, f"{_FIELD}{_IS}{_QUOTED}", _is_password),
    _Shape(_PASSWORDS, f"{_PASSWORD}{_IS}{_PHRASE}", _is_passphrase),
    _Shape(_FIELDS, rf"{_FIELD}>([^\s<>]{{6,4096}})</", _is_password),
    _Shape(
        _FIELDS,
        rf"{_FIELD}(?:{_IS}|%3D)((?:[^\s\"'\\`&,;<>()\[\]{{}}]|{_ENTITY}){{8,}}[(\[{{]?)",
        lambda value: value[-1] not in "([{" and is_opaque(value),
    ),
    # Most tokens are no secret, such as a page's.
    _Shape(
        ("token=", 'token"', "token\\"),
        rf"(?:(?<=[A-Z]_)(?<!PAGE_)TOKEN|(?<=\")token){_IS}{_QUOTE}?(?!0x)([\w.~+/=-]{{20,}})",
        is_opaque,
    ),
    # Prose about keys names the first line too, but goes on with words.
    _Shape(
        ("----begin ", "---- begin "),
        r"(?s)---- ?BEGIN [A-Z0-9 ]{0,20}(?:PRIVATE|SECRET) KEY(?: BLOCK)? ?-{4,5}"
        r"(?=[\r\n]|\\+[rn]|.{0,300}?[A-Za-z0-9+/]{20})(.*?)(?=-{4,5} ?(?:END|BEGIN) |\Z)",
    ),
)
# In brackets, in quotes, in YAML's lines, or with commas.
_ITEMS = (
    r"\[[^\]]{8,4096}|\"[^\"\n]{8,4096}|(?:\s+- \S+)+"
    r"|\S{8,4096}(?:(?<=[,;]) [\w.~+/-]+=*(?:[,;]|(?![\w=(.])))*"
)
_LIST = _Shape(_FIELDS, f"{_FIELD}(?<=[sS]){_IS}({_ITEMS})")
_SHAPES = (
    *(
        _Shape((start.lower(),), f"{_STARTS_A_WORD}({re.escape(start)}{rest})")
        for start, rest in _KEY_FORMATS.items()
    ),
    *_IN_CONTEXT,
)
# Most of what is searched is JSON, which is full of quotes.
_RAREST_FIRST = '@=_-92.\\zjqxkvbwypgfmuchldrsnioate "'


def _any_of(words: set[str]) -> re.Pattern[str]:
    """Each word is sought by its rarest character, which lets the search skip most of a text."""
    endings: dict[str, list[str]] = {}
    for word in sorted(words):
        _, rarest, rest = word.partition(min(word, key=_RAREST_FIRST.index))
        endings.setdefault(rarest, []).append(f"{re.escape(rest)}(?<={re.escape(word)})")
    return re.compile("|".join(f"{re.escape(c)}(?:{'|'.join(endings[c])})" for c in endings))


# Every URL has "://", and only one with a login has "@".
_CLUE = _any_of({"@" if start in _URL else start for shape in _SHAPES for start in shape.starts})


def may_hold_secret(text: str) -> bool:
    return bool(_CLUE.search(_folded(text))) or cards.may_hold_number(text)


def secret_spans(text: str) -> Iterator[Span]:
    folded = _folded(text)
    for shape in _SHAPES:
        yield from _spans(shape, text, folded)
    for start, end in _spans(_LIST, text, folded):
        items = re.compile(r"[\w.~+/=-]{8,}").finditer(text, start, end)
        yield from (item.span() for item in items if is_opaque(item[0]))
    yield from cards.number_spans(text)


def secrets_in_context(text: str) -> list[str]:
    """The passwords and keys inside a URL, a connection string or a command line."""
    folded = _folded(text)
    return [text[a:b] for shape in _IN_CONTEXT for a, b in _spans(shape, text, folded)]


def is_secret_field(name: str, value: str) -> bool:
    """For a mapping, whose names and values are not one text."""
    if name == "token":
        return bool(re.fullmatch(r"(?!0x)\S{20,}", value)) and is_opaque(value)
    if re.search(f"{_PASSWORD}$", name) and re.fullmatch(".{6,256}", value) and " " in value:
        return _is_passphrase(value)
    named = _FIELD_NAME.search(name) and re.fullmatch(r"\S{6,}", value)
    return bool(named) and _is_password(value)


def _spans(shape: _Shape, text: str, folded: str) -> Iterator[Span]:
    for start in shape.starts:
        place = folded.find(start)
        while place >= 0:
            pattern = re.compile(shape.pattern, re.ASCII)
            found = pattern.match(text, place)
            if found and shape.is_secret(found[pattern.groups]):
                yield found.span(pattern.groups)
            place = folded.find(start, found.end(pattern.groups) if found else place + 1)


def _folded(text: str) -> str:
    """Lower case with every character in its place, which str.lower does not promise."""
    return text.encode("ascii", "replace").decode().lower()
