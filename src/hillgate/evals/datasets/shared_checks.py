"""Checks that a file of any format states in another tool's words, or once for all its cases."""

from typing import Any

from hillgate.evals.datasets.case_fields import DEFAULT_FIELDS
from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, FieldError, Json, snake_case
from hillgate.evals.datasets.evaluators import names_an_evaluator, translate_evaluators
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.datasets.promptfoo import checks as promptfoo
from hillgate.evals.datasets.source import OpenedFile
from hillgate.results.model import Gap

_MISPLACED = ("stubs", "assertions", "assert", "critical", "side_effect_risk")
_BORROWED = ("evaluators", "default_test")


def read_shared_checks(source: OpenedFile, file: DatasetFile) -> None:
    """Fills in `file.defaults`, and refuses by name what cannot be honoured."""
    borrowed = ["evaluators" for draft in file.drafts if _read_own_evaluators(draft)]
    for key, value in source.around.items():
        try:
            if key in _MISPLACED:
                cure = "under defaults" if key.startswith(("assert", "stubs")) else "on each case"
                problem = f"{key} at the top of the file applies to no case. Put it {cure}."
                file.faults.append(f"{file.name}: {problem}")
            elif value and snake_case(key) not in file.read_keys:
                for place, assertions in _defaults(key, source, file).items():
                    file.defaults[f"{file.name}: {place}"] = assertions
                    file.read_keys.add(snake_case(key))
                    borrowed += [key] * (snake_case(key) in _BORROWED)
        except FieldError as error:
            file.faults.append(f"{file.name}: {error}")
    if names := " and ".join(dict.fromkeys(borrowed)):
        problem = f"The checks under {names} in {file.name} are another tool's, and are translated."
        cure = "To say just what you mean, write them as assertions, on a case or under defaults."
        file.warnings.append(Gap(problem, cure, is_warning=True))


def _read_own_evaluators(draft: CaseDraft) -> bool:
    """A case that was moved from pydantic-evals may still have its evaluators."""
    own = draft.extra
    if not (own and names_an_evaluator(own.get("evaluators"))):
        return False
    try:
        checks = translate_evaluators(Node(own), draft.fields.get("expected"))
        draft.add_assertions([check for check in checks if check != draft.implied])
        # EqualsExpected asks for it, so reference-check may not replace it.
        draft.implied = None if draft.implied in checks else draft.implied
    except FieldError as error:
        draft.faults.append(error.fault)
    del own["evaluators"]
    return True


def _defaults(key: str, source: OpenedFile, file: DatasetFile) -> dict[str, list[Any]]:
    top = Node(source.top)
    match snake_case(key):
        case "defaults":
            defaults = _only(top.child(key), ["assertions", *DEFAULT_FIELDS], source.entries)
            file.fill_in(
                {name: defaults.get(name) for name in filter(defaults.has, DEFAULT_FIELDS)}
            )
            return {f"{key}.assertions": defaults.items("assertions")}
        case "default_assertions":
            return {key: top.items(key)}
        case "evaluators":
            return {key: translate_evaluators(top, expected="")}
        case "default_test":
            assertions = _only(top.child(key), ["assert"], source.entries).children("assert")
            return {f"{key}.assert": [c for each in assertions for c in _from_promptfoo(each)]}
    return {}


def _only(defaults: Node, honoured: list[str], cases: list[Any]) -> Node:
    """Refuses any other default, unless every case has it too, as through `<<: *defaults`."""
    for key in defaults.fields:
        is_on_each = cases and all(isinstance(case, dict) and key in case for case in cases)
        if key not in honoured and not is_on_each:
            names = " and ".join(honoured)
            problem = f"only {names} can be set for every case. Move this to each, or remove it."
            raise defaults.error(key, problem)
    return defaults


def _from_promptfoo(assertion: Node) -> list[Json]:
    def resolve(value: Any) -> Any:
        if "{{" in str(value) or str(value).startswith("file://"):
            problem = (
                "variables and files are read only in a promptfoo config. Write the value out."
            )
            raise assertion.error("value", problem)
        return value

    case: Json = {}
    checks = promptfoo.translate(assertion, case, resolve)
    if case:
        raise assertion.error("type", "this compares with one text. Put it on each case.")
    return checks
