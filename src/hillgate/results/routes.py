"""When two names are the same route."""

import re
import string
import unicodedata

from hillgate.system.typography import plain
from hillgate.system.words import fold

# At a name's end, these tell C, C# and C++ apart.
_PART_OF_A_NAME = "#+"
# These tell -1, .1 and 1 apart.
_BEFORE_DIGITS = re.compile(r"[-+]?\.?$")


def route_key(name: str, ending: str = _PART_OF_A_NAME) -> str:
    """What is left of a route's name without its case and the punctuation around it."""
    name = " ".join(plain(fold(name)).split())
    marks = set(filter(_is_decoration, set(name)))
    bare = name.lstrip("".join(marks))
    sign = _BEFORE_DIGITS.search(name[: len(name) - len(bare)][-2:]) if bare[:1].isdigit() else None
    return (sign[0] if sign else "") + bare.rstrip("".join(marks - set(ending))) or name


def _is_decoration(character: str) -> bool:
    """A space, punctuation, or something invisible such as a byte-order mark."""
    kind = unicodedata.category(character)
    return character in string.punctuation or kind[0] == "P" or kind in ("Zs", "Cf")
