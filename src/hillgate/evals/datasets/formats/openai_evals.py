"""The samples of OpenAI's evals: `input` and `ideal`."""

from hillgate.evals.datasets.drafts import CaseDraft, Json
from hillgate.evals.datasets.foreign import Node, translate
from hillgate.evals.datasets.formats.rows import column_name
from hillgate.evals.datasets.source import Format, OpenedFile

_ROW_NAMES = {"question", "query", "expected", "expected_route"}


def _recognises(source: OpenedFile) -> bool:
    columns = set(map(column_name, source.fields))
    is_row = "ideal" not in source.fields and columns & _ROW_NAMES
    return "input" in source.fields and not (is_row or source.asks_natively)


def _sample(entry: Json) -> CaseDraft:
    draft = translate(entry, _translate, id_key="id", known=("input", "ideal", "assertions"))
    if draft.fields.get("expected") and not Node(entry).get("assertions"):
        draft.implied = draft.fields["assertions"][-1]
    return draft


def _translate(sample: Node, fields: Json) -> None:
    if not sample.get("input"):
        raise sample.error("input", "missing. Give text or a list of chat messages.")
    if isinstance(sample.get("input"), list):
        *earlier, last = (message.fields for message in sample.children("input"))
        # Many evals put the whole question in a system message.
        is_asked_by_system = last.get("role") == "system"
        fields["messages"] = [*earlier, last | {"role": "user"} if is_asked_by_system else last]
    else:
        fields["prompt"] = sample.text("input")
    fields["assertions"] = list(sample.items("assertions"))
    if sample.has("ideal"):
        is_list = isinstance(sample.get("ideal"), list)
        answers = sample.items("ideal") if is_list else [sample.text("ideal")]
        fields["expected"] = answers[0] if answers else None
        value = None if len(answers) == 1 else answers
        fields["assertions"].append({"type": "exact_match", "value": value})


OPENAI_EVALS = Format(
    rank=50,
    recognises=_recognises,
    read=lambda source: source.read_each("OpenAI evals", _sample),
    title="[OpenAI evals](#openai-evals)",
    recognised_by="`input` and `ideal`",
)
