"""Checks that a file of any format states in another tool's words, or once for all its cases."""

from typing import Any

from hillgate.datasets.drafts import CaseDraft, DatasetFile, Json, Refusal, snake_case
from hillgate.datasets.evaluators import names_an_evaluator, translate_evaluators
from hillgate.datasets.foreign import Node
from hillgate.datasets.promptfoo import checks as promptfoo

_MISPLACED = ("assertions", "assert", "critical", "side_effect_risk")


def read_shared_checks(top: Json, file: DatasetFile) -> None:
    """Fills in `file.defaults`, and refuses by name what cannot be honoured."""
    for key, value in top.items():
        try:
            if key in _MISPLACED:
                cure = "under defaults" if key.startswith("assert") else "on each case"
                problem = f"{key} at the top of the file applies to no case. Put it {cure}."
                file.faults.append(f"{file.name}: {problem}")
            elif value and snake_case(key) not in file.read_keys:
                for place, assertions in _defaults(key, Node(top)).items():
                    file.defaults[f"{file.name}: {place}"] = assertions
        except Refusal as refusal:
            file.faults.append(f"{file.name}: {refusal.fault.field}: {refusal.fault.problem}")


def read_own_evaluators(draft: CaseDraft) -> None:
    """A case that was moved from pydantic-evals may still have its evaluators."""
    own = draft.extra or {}
    if names_an_evaluator(own.get("evaluators")):
        try:
            checks = translate_evaluators(Node(own), draft.fields.get("expected"))
            draft.add_assertions([check for check in checks if check != draft.implied])
        except Refusal as refusal:
            draft.faults.append(refusal.fault)
        del own["evaluators"]


def _defaults(key: str, top: Node) -> dict[str, list[Any]]:
    match snake_case(key):
        case "defaults":
            return {f"{key}.assertions": _only(top.child(key), "assertions").items("assertions")}
        case "default_assertions":
            return {key: top.items(key)}
        case "evaluators":
            return {key: translate_evaluators(top, expected="")}
        case "default_test":
            assertions = _only(top.child(key), "assert").children("assert")
            return {f"{key}.assert": [c for each in assertions for c in _from_promptfoo(each)]}
    return {}


def _only(defaults: Node, honoured: str) -> Node:
    for key in defaults.fields:
        if key != honoured:
            problem = f"only {honoured} can be set for every case. Move this to each, or remove it."
            raise defaults.refusal(key, problem)
    return defaults


def _from_promptfoo(assertion: Node) -> list[Json]:
    def resolve(value: Any) -> Any:
        if "{{" in str(value) or str(value).startswith("file://"):
            problem = (
                "variables and files are read only in a promptfoo config. Write the value out."
            )
            raise assertion.refusal("value", problem)
        return value

    case: Json = {}
    checks = promptfoo.translate(assertion, case, resolve)
    if case:
        raise assertion.refusal("type", "this compares with one text. Put it on each case.")
    return checks
