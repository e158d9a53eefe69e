"""Checks that are made of other checks."""

from collections.abc import Iterator

from hillgate.evals.grading.declaration import Faults, Written, assertion_of, declare
from hillgate.evals.grading.findings import Exchange, Finding
from hillgate.results.model import Assertion
from hillgate.system.documents import fields
from hillgate.system.errors import CheckError

_MEMBERS = fields.list_of(
    "A list of checks.", fields.Field({"$ref": "#/$defs/assertion"}), minItems=1
)


def _idle_fields(group: Written, _: Written) -> Faults:
    for n, member in enumerate(group["value"]):
        if "severity" in member:
            yield f"value[{n}].severity", f"only the whole {group['type']} has one. Move it there."
        for key in sorted(member.keys() & {"name", "average"}):
            yield f"value[{n}].{key}", f"a score inside {group['type']} is no metric. Remove this."


def _outcomes(group: Assertion, exchange: Exchange) -> Iterator[Finding | CheckError]:
    for member in map(assertion_of, group.value):
        try:
            yield exchange.find(member, exchange)
        except CheckError as error:
            yield CheckError(f"{member.type}: {error}")


def _failures(outcomes: list[Finding | CheckError]) -> list[str]:
    for outcome in outcomes:
        if isinstance(outcome, CheckError):
            raise outcome
    return [found.reason for found in outcomes if isinstance(found, Finding) and not found.passed]


@declare("At least one of the checks passes.", value=_MEMBERS, faults=_idle_fields, is_group=True)
def any_of(group: Assertion, exchange: Exchange) -> Finding:
    missed = []
    for outcome in _outcomes(group, exchange):
        if isinstance(outcome, Finding) and outcome.passed:
            return Finding(True, outcome.reason, outcome.expected)
        missed.append(outcome)
    return Finding(False, "no choice holds: " + "; ".join(_failures(missed)))


@declare("Every one of the checks passes.", value=_MEMBERS, faults=_idle_fields, is_group=True)
def all_of(group: Assertion, exchange: Exchange) -> Finding:
    failures = _failures(list(_outcomes(group, exchange)))
    return Finding(not failures, "; ".join(failures) or "all of its checks hold")
