"""The samples of inspect-ai: `input`, `target` and `choices`."""

from string import ascii_uppercase

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Fault
from hillgate.evals.datasets.foreign import Node, as_text
from hillgate.evals.datasets.formats.openai_evals import OPENAI_EVALS
from hillgate.evals.datasets.formats.table import TABLE, as_entries
from hillgate.evals.datasets.source import Format, OpenedFile
from hillgate.results.model import Gap

_NEED_A_SANDBOX = ("files", "setup", "sandbox")


def _recognises(source: OpenedFile) -> bool:
    if source.syntax == "table":
        rows = as_entries(source, lambda columns: {"input", "target", "choices"} <= set(columns))
        return bool(rows.entries) and not source.prompt_template
    has_target = "target" in source.fields and "ideal" not in source.fields
    return has_target and source.is_plain_list and OPENAI_EVALS.recognises(source)


def _read(source: OpenedFile) -> DatasetFile:
    file = (TABLE if source.syntax == "table" else OPENAI_EVALS).read(source)
    file.format = "inspect-ai"
    for draft in file.drafts:
        if not draft.is_refused and (choices := _choices(Node(draft.extra or {}))):
            _offer(choices, draft)
    owns = [Node(draft.extra or {}) for draft in file.drafts]
    if unmet := [name for name in _NEED_A_SANDBOX if any(own.get(name) for own in owns)]:
        problem = f"The agent gets no {' or '.join(unmet)} from the samples of {source.name}."
        file.warnings.append(
            Gap(problem, "Put what it needs in the input, or in its workspace.", is_warning=True)
        )
    return file


def _choices(sample: Node) -> list[str]:
    given = sample.get("choices")
    if isinstance(given, str):
        given = given.split("," if "," in given else None)
    return [as_text(choice).strip() for choice in given] if isinstance(given, list) else []


def _offer(choices: list[str], draft: CaseDraft) -> None:
    """Appends the lettered choices to the prompt, since the target is one of the letters."""
    if len(choices) > len(ascii_uppercase):
        draft.faults.append(Fault("choices", "there are more than letters. Keep 26 at most."))
    listed = "\n".join(map("{}) {}".format, ascii_uppercase, choices))
    ending = f"\n\n{listed}\n\nAnswer with the letter alone."
    match draft.fields:
        case {"prompt": str(prompt)}:
            draft.amend(prompt=prompt + ending)
        case {"messages": [*earlier, {"content": str(prompt)} as last]}:
            draft.amend(messages=[*earlier, {**last, "content": prompt + ending}])
        case _:
            draft.faults.append(Fault("choices", "these need an input that ends in plain text."))


INSPECT_AI = Format(
    rank=7,
    recognises=_recognises,
    read=_read,
    title="[inspect-ai](#inspect-ai)",
    recognised_by="`input` and `target`",
)
