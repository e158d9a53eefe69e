"""What every reader yields: a case in the native format's fields, not yet validated."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

Json = dict[str, Any]


class Fault(NamedTuple):
    # Such as assertions[0].value; empty if the case as a whole is at fault.
    field: str
    # The cause, and then the cure.
    problem: str


class Refusal(Exception):
    """A reader cannot go on with this case."""

    def __init__(self, field: str, problem: str) -> None:
        self.fault = Fault(field, problem)


@dataclass(slots=True)
class CaseDraft:
    fields: Json
    extra: Json | None = None
    faults: list[Fault] = field(default_factory=list)
    # The reader could not find the prompt, so there is nothing to validate.
    is_refused: bool = False
    line: int | None = None


@dataclass
class DatasetFile:
    name: str
    format: str
    drafts: list[CaseDraft]
    version: str | None = None
    # Whole messages about the file, rather than about one case.
    faults: list[str] = field(default_factory=list)
    # Other tools number each file's cases by themselves.
    ids_span_files: bool = False
    takes_template: bool = False


@lru_cache(maxsize=1024)
def snake_case(name: str) -> str:
    """One spelling for expectedRoute, Expected Route and expected-route."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).casefold()
