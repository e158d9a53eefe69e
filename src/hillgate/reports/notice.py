"""A sentence about a whole run, in plain text that every report shows."""

from collections.abc import Sequence
from typing import NamedTuple


class Notice(NamedTuple):
    """With cases, the text leads up to their ids, so it has no full stop."""

    text: str
    cases: Sequence[str] = ()
    # A name in the text, such as a branch's, that Markdown shows as code.
    name: str = ""
