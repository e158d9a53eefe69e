"""What every reader yields: a case in the native format's fields, not yet validated."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field

from hillgate.results.model import Gap
from hillgate.system.errors import HillgateError

Json = dict[str, Any]

# The name of that place among a file's `defaults`.
CONFIG_DEFAULTS = "the config's defaults.assertions"


class Fault(NamedTuple):
    # Such as assertions[0].value; empty if the case as a whole is at fault.
    field: str
    # The cause, and then the cure.
    problem: str


class FieldError(Exception):
    """A field keeps a reader from going on with its case or file."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}" if field else problem)
        self.fault = Fault(field, problem)


@contextmanager
def reading(file: object) -> Iterator[None]:
    """Makes a FieldError the fault of the whole file."""
    try:
        yield
    except FieldError as error:
        raise HillgateError(f"{file}: {error}") from None


class CaseDraft(Struct):
    fields: Json
    extra: Json | None = None
    faults: list[Fault] = []
    # The reader could not find the prompt, so there is nothing to validate.
    is_refused: bool = False
    line: int | None = None
    # Set if the case comes from a file that the dataset file names.
    file: str | None = None
    # The user's own fields that fill in a template, in snake case.
    variables: frozenset[str] = frozenset()
    reference_field: str | None = None
    # The assertion that was added because the case has a reference.
    implied: Json | None = None
    # The fields before any amendment.
    as_written: Json | None = None

    def amend(self, **changes: Any) -> None:
        """Changes fields without changing the id that a case gets from its content."""
        self.as_written = self.as_written or self.fields
        self.fields = self.fields | changes

    def add_assertions(self, assertions: Sequence[Json]) -> None:
        # Anything but a list is left for the schema to refuse.
        if assertions and isinstance(written := self.fields.get("assertions") or [], list):
            self.amend(assertions=[*written, *assertions])


class DatasetFile(Struct):
    name: str
    format: str
    drafts: list[CaseDraft]
    version: str | None = None
    # Whole messages about the file, rather than about one case.
    faults: list[str] = []
    # Other tools number each file's cases by themselves.
    ids_span_files: bool = False
    takes_template: bool = False
    # Assertions for every case, by the place where they are written.
    defaults: dict[str, list[Any]] = {}
    # The top-level keys, in snake case, whose checks have been read.
    read_keys: set[str] = field(default_factory=set)
    # Other files that were read as parts of this one, as resolved paths.
    includes: set[Path] = field(default_factory=set)
    warnings: list[Gap] = []

    def fill_in(self, defaults: Json) -> None:
        """Gives each case the fields and the state that it lacks, and stubs after its own."""
        for draft in self.drafts if defaults else ():
            own, shared = draft.fields.get("stubs"), defaults.get("stubs")
            draft.amend(**{key: v for key, v in defaults.items() if draft.fields.get(key) is None})
            if isinstance(own, list) and isinstance(shared, list):
                draft.amend(stubs=[*own, *(stub for stub in shared if stub not in own)])
            own, shared = draft.fields.get("state"), defaults.get("state")
            if isinstance(own, dict) and isinstance(shared, dict):
                draft.amend(state=shared | own)


@lru_cache(maxsize=1024)
def snake_case(name: str) -> str:
    """One spelling for expectedRoute, Expected Route and expected-route."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).casefold()
