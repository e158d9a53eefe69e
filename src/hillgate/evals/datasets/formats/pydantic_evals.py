"""The datasets of pydantic-evals: cases with `inputs`, `expected_output` and `evaluators`."""

from functools import partial

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Json, reading
from hillgate.evals.datasets.evaluators import translate_evaluators
from hillgate.evals.datasets.foreign import Node, as_text, translate
from hillgate.evals.datasets.inputs import asked
from hillgate.evals.datasets.references import imply_equality
from hillgate.evals.datasets.source import Format, OpenedFile
from hillgate.results.model import Gap


def _recognises(source: OpenedFile) -> bool:
    has_marks = source.key == "cases" or source.fields & {"expected_output", "evaluators"}
    has_inputs = "inputs" in source.fields and "outputs" not in source.fields
    return has_inputs and bool(has_marks) and not source.has_everyday_prompt


def _read(source: OpenedFile) -> DatasetFile:
    top = Node(source.top if source.key else {})
    with reading(source.name):
        translate_evaluators(top, expected=None)
    file = source.read_each("pydantic-evals", partial(_case, top, source.prompt_template))
    file.takes_template, file.read_keys = True, {"evaluators"}
    if top.get("report_evaluators"):
        problem = f"The report_evaluators of {source.name} are never run."
        file.warnings.append(
            Gap(problem, "To hold the whole run to a limit, set min-pass-rate.", is_warning=True)
        )
    return file


def _case(top: Node, template: str | None, entry: Json) -> CaseDraft:
    expected = Node(entry).get("expected_output")

    def fill_in(case: Node, fields: Json) -> None:
        fields |= asked(case.get("inputs"), template)
        fields["expected"] = None if expected is None else as_text(expected)
        owners = (case, top)
        fields["assertions"] = [c for o in owners for c in translate_evaluators(o, expected)]

    known = ("inputs", "expected_output", "evaluators")
    draft = translate(entry, fill_in, id_key="name", known=known)
    imply_equality(draft, expected)
    return draft


PYDANTIC_EVALS = Format(
    rank=4,
    recognises=_recognises,
    read=_read,
    title="[pydantic-evals](#pydantic-evals)",
    recognised_by="`cases` with `inputs`",
)
