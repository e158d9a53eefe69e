"""Parsers for option values, which arrive as text from flags and inputs, or typed from a config.

Each raises ValueError with a description of what it wanted.
"""

import json
import math
import re
import shlex
from collections.abc import Callable
from typing import Any

from hillgate.system.patterns import compile_pattern

Parser = Callable[[Any], Any]

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}
_PRICES = ("input", "output", "cache_read", "cache_write")


def text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError("a single piece of text")
    try:
        return str(value).encode().decode()
    except UnicodeError:
        raise ValueError("text that is valid UTF-8") from None


def word(value: Any) -> str:
    return text(value).strip()


def boolean(value: Any) -> bool:
    try:
        return _BOOLEANS[word(value).lower()]
    except KeyError:
        raise ValueError("true or false") from None


def _number(value: Any, wanted: str, allowed: Callable[[float], bool]) -> float:
    try:
        number = float(word(value))
    except ValueError:
        raise ValueError(wanted) from None
    if not (math.isfinite(number) and allowed(number)):
        raise ValueError(wanted)
    return number


def count(minimum: int) -> Parser:
    wanted = f"a whole number from {minimum} to a billion"
    return lambda v: int(_number(v, wanted, lambda n: minimum <= n <= 1e9 and n.is_integer()))


def seconds(value: Any) -> float:
    return _number(value, "a number of seconds above 0, at most a day", lambda n: 0 < n <= 86400)


def days(value: Any) -> float:
    return _number(value, "a number of days, 0 or more", lambda number: number >= 0)


def dollars(value: Any) -> float:
    amount = value.strip().removeprefix("$") if isinstance(value, str) else value
    return _number(amount, "an amount of dollars above 0", lambda number: number > 0)


def rate(value: Any) -> float:
    wanted = "a share from 0 to 1, such as 0.9, or a percentage, such as 90%"
    if word(value).endswith("%"):
        return round(_number(word(value)[:-1], wanted, lambda n: 0 <= n <= 100) / 100, 12)
    return _number(value, wanted, lambda n: 0 <= n <= 1)


def increase(value: Any) -> float:
    # A bare 25 is more likely a forgotten sign than a rise of 2,500%.
    wanted = "a percentage, such as 25%, or a share from 0 to 1"
    if word(value).endswith("%"):
        return round(_number(word(value)[:-1], wanted, lambda n: n >= 0) / 100, 12)
    return _number(value, wanted, lambda n: 0 <= n <= 1)


def choice(*allowed: str) -> Parser:
    def parse(value: Any) -> str:
        if word(value).lower() not in allowed:
            raise ValueError("one of " + ", ".join(allowed))
        return word(value).lower()

    return parse


def control(value: Any) -> str:
    """YAML and people write on and off in several ways. Anything else is a ref or a folder."""
    switched = {"auto": True, **_BOOLEANS}.get(word(value).lower())
    return word(value) if switched is None else "auto" if switched else "off"


def argv(value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(text, value))
    try:
        return tuple(shlex.split(text(value)))
    except ValueError:
        raise ValueError("a command in UTF-8 whose quotes are closed") from None


def url(value: Any) -> str:
    if not re.match(r"https?://[^/\s]+\S*$", word(value)):
        raise ValueError("a URL that starts with http:// or https://")
    return word(value)


def function_name(value: Any) -> str:
    if not re.fullmatch(r"([\w.-]+|.+\.py):\w+(\(\))?(\.\w+(\(\))?)*", word(value)):
        raise ValueError("a module and a function, as in my_app.agent:answer")
    return word(value)


def json_text(value: Any) -> str:
    """A config may give the document itself."""
    if not isinstance(value, list | dict):
        return word(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def shard(value: Any) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]+)\s*/\s*([0-9]+)", word(value))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError("a share such as 2/8, counting from 1")
    return int(match[1]), int(match[2])


def lines(value: Any) -> tuple[str, ...]:
    """A list, or text with one item on each line."""
    items = value if isinstance(value, list) else [value]
    return tuple(line.strip() for item in items for line in text(item).splitlines() if line.strip())


def words(value: Any) -> tuple[str, ...]:
    """Like `lines`, but commas also separate items."""
    return tuple(part.strip() for line in lines(value) for part in line.split(",") if part.strip())


def _pairs(value: Any) -> list[tuple[str, str]]:
    if isinstance(value, dict):
        return [(word(key), word(item)) for key, item in value.items()]
    split = (item.rpartition("=") for item in words(value))
    return [(name.strip(), item.strip()) for name, _, item in split]


def rates(value: Any) -> float | dict[str, float] | None:
    """One share, or shares by name with `*` for the one that has none."""
    by_name = {name or "*": rate(share) for name, share in _pairs(value)}
    return by_name["*"] if by_name.keys() == {"*"} else by_name or None


def per_metric(minimum: float = -math.inf) -> Parser:
    """One limit for every metric, or `name=limit` for some."""
    wanted = "a number" + (f", {minimum:g} or more" if minimum > -math.inf else "")
    wanted += ", or name=number for one metric"
    return lambda value: {
        name or "*": _number(limit, wanted, lambda n: n >= minimum) for name, limit in _pairs(value)
    }


def header_variables(value: Any) -> dict[str, str]:
    pairs = _pairs(value)
    if not all(re.fullmatch(r"[\w-]+", name) and var.isidentifier() for name, var in pairs):
        raise ValueError("Header-Name=VARIABLE, where the variable holds the header's value")
    return dict(pairs)


def patterns(value: Any) -> tuple[str, ...]:
    import regex

    try:
        return tuple(pattern for pattern in lines(value) if compile_pattern(pattern))
    except (regex.error, ValueError, RecursionError) as error:
        raise ValueError(f"a regular expression; this one is not ({error})") from None


def prices(value: Any) -> dict[str, tuple[float, ...]]:
    """A config's mapping, or `model=input/output/cache_read/cache_write`; the last two optional."""
    wanted = (
        "dollars for a million tokens, as in 'MODEL: {input: 3, output: 15}' or MODEL=3/15, "
        "with cache_read and cache_write after those if you like"
    )
    given = value if isinstance(value, dict) else dict(_pairs(value))
    parsed = {}
    for model, price in given.items():
        if isinstance(price, dict) and {*_PRICES[:2]} <= price.keys() <= {*_PRICES}:
            names = _PRICES if len(price) > 2 else _PRICES[:2]
            price = "/".join(str(price.get(name, price["input"])) for name in names)
        if not (word(model) and isinstance(price, str) and 1 <= price.count("/") < len(_PRICES)):
            raise ValueError(wanted)
        parts = [_number(part, wanted, lambda n: 0 <= n <= 1e9) for part in price.split("/")]
        parsed[word(model)] = tuple(parts)
    return parsed


def metrics(value: Any) -> tuple[Any, ...]:
    """Metric names. A config may give a mapping in place of a name; grading reads those."""
    items = value if isinstance(value, list) else [value]
    return tuple(
        entry for item in items for entry in ([item] if isinstance(item, dict) else words(item))
    )
