"""The types of check. To add one, `declare` a function in any module of this package."""

import importlib
import pkgutil
from collections.abc import Iterable
from typing import Any

from hillgate.evals.grading.declaration import SHARED_FIELDS, CheckType, Subject, assertion_of
from hillgate.evals.grading.findings import Service
from hillgate.results.model import Assertion, Case
from hillgate.system.documents import fields, spelling
from hillgate.system.memo import once_for_each

_MODULES = [
    importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
]
_DECLARED = [v for module in _MODULES for v in vars(module).values() if isinstance(v, CheckType)]
CHECK_TYPES = {kind.name: kind for kind in sorted(_DECLARED, key=lambda kind: kind.name)}


def members_of(assertions: Iterable[Assertion]) -> list[Assertion]:
    """The assertions, and all those inside them."""
    members = []
    for assertion in assertions:
        members.append(assertion)
        if assertion.type in _GROUPS:
            # Confidential results keep no values.
            members += members_of(map(assertion_of, assertion.value or ()))
    return members


def assertions_in(cases: Iterable[Case]) -> list[Assertion]:
    return members_of([a for case in cases for turn in case.turns for a in turn.assertions])


def distinct_assertions(cases: Iterable[Case]) -> list[Assertion]:
    """Like `assertions_in`, but one that many cases share comes only once."""
    shared = {id(a): a for case in cases for turn in case.turns for a in turn.assertions}
    return members_of(shared.values())


def types_in(cases: Iterable[Case]) -> list[CheckType]:
    names = {assertion.type for assertion in distinct_assertions(cases)}
    return [CHECK_TYPES[name] for name in sorted(names) if name in CHECK_TYPES]


def calls_model(assertion: Assertion) -> bool:
    services = (CHECK_TYPES[member.type].service for member in members_of([assertion]))
    return any(service and service.calls_model for service in services)


def services_for(cases: Iterable[Case]) -> set[type[Service]]:
    return {kind.service for kind in types_in(cases) if kind.service}


def subject_of(name: str, negated: bool = False) -> Subject:
    """Results also hold checks that no type declares, such as a config's metrics."""
    return CHECK_TYPES[name].subject if name in CHECK_TYPES and not negated else "other"


def types_about(subject: Subject) -> set[str]:
    return {name for name, kind in CHECK_TYPES.items() if kind.subject == subject}


@once_for_each
def spell_assertion(written: Any) -> Any:
    name = spelling.keyword(written.get("type")) if isinstance(written, dict) else None
    kind = CHECK_TYPES.get(str(name))
    if kind is None:
        return _ANY_TYPE.spell(written)
    spelled = _RECORDS[kind.name].spell(written)
    if kind.is_group and "value" in spelled:
        spelled["value"] = spelling.each(spell_assertion)(written["value"])
    if written.get("value", ...) is None and kind.value and "type" not in kind.value.schema:
        spelled["value"] = None
    return spelled


def _record(kind: CheckType) -> fields.Field:
    required = ["value"] if kind.value and kind.needs_value else []
    # The fields that every type has are judged once, for the assertion as a whole.
    shared = {key: field._replace(schema={}) for key, field in _SHARED.items()}
    return fields.record(f"A {kind.name} check.", kind.fields | shared, *required)


_GROUPS = {name for name, kind in CHECK_TYPES.items() if kind.is_group}
_SHARED = {"type": fields.keyword(*CHECK_TYPES), **SHARED_FIELDS}
_ANY_TYPE = fields.record(
    "An object with a type and, for most types, a value.", _SHARED, "type", is_open=True
)
_RECORDS = {name: _record(kind) for name, kind in CHECK_TYPES.items()}
ASSERTION_SCHEMA = _ANY_TYPE.schema | {
    "allOf": [
        {
            "if": {"type": "object", "required": ["type"], "properties": {"type": {"const": name}}},
            "then": record.schema,
        }
        for name, record in _RECORDS.items()
    ]
}
