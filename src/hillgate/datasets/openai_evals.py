"""The samples of OpenAI's evals: `input` and `ideal`."""

from typing import Any

from hillgate.datasets.drafts import CaseDraft
from hillgate.datasets.foreign import Node, translate


def read_sample(entry: dict[str, Any]) -> CaseDraft:
    return translate(entry, _translate, id_key="id", known=("input", "ideal", "assertions"))


def _translate(sample: Node, fields: dict[str, Any]) -> None:
    if not sample.get("input"):
        raise sample.refusal("input", "missing. Give text or a list of chat messages.")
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
