"""What a file holds that looks as if it matters, under a name that no format reads."""

import re
from typing import Any

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Fault, FieldError, snake_case
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.datasets.inputs import as_chat
from hillgate.evals.datasets.source import OpenedFile, looks_like_a_case
from hillgate.evals.grading.checks import CHECK_TYPES
from hillgate.evals.grading.declaration import listed
from hillgate.results.model import Gap
from hillgate.system.documents import spelling

_HISTORY = re.compile(
    r"((chat|conversation|dialog|dialogue|messages?)_?)?history|conversation|dialog(ue)?"
    r"|(previous|prior|past|earlier|chat)_(messages|turns|conversation)"
)
_SYSTEM_PROMPT = re.compile(r"system_(prompt|message|instructions?)")
_ATTACHMENT = re.compile(
    r"(input_|attached_)?(image|img|photo|picture|screenshot|audio|video|attachment|pdf|file)s?"
    r"(_?(path|url|uri|file|name|filename|base64|b64|data)s?)?(_?[0-9])?"
)
_MEDIA = re.compile(
    r"\.(png|jpe?g|gif|webp|bmp|tiff?|heic|svg|mp[34]|wav|m4a|ogg|flac|mov|webm|pdf|docx?|xlsx?"
    r"|pptx?|csv|zip)\b|data:\w+/|://",
    re.IGNORECASE,
)


def settle_own_inputs(draft: CaseDraft) -> None:
    """Sends earlier messages that a field of the user's own holds, and refuses what it cannot."""
    own = draft.extra or {}
    # The sheet that `calibrate` writes shows a conversation that its last column holds whole.
    for key, value in () if "for_hillgate" in own else own.items():
        name = snake_case(key)
        if name in draft.variables or not value or isinstance(spelling.boolean(value), bool):
            continue
        try:
            if _HISTORY.fullmatch(name):
                _add_history(draft, key, value)
            elif _SYSTEM_PROMPT.fullmatch(name):
                earlier = listed(draft.fields.get("messages") or [])
                draft.amend(messages=[{"role": "system", "content": value}, *earlier])
            elif _ATTACHMENT.fullmatch(name) and _is_unseen_file(name, str(value), draft):
                raise FieldError(
                    key,
                    "the agent would never see this file. Name it in the prompt, for the agent to "
                    f"open. If it is only a note, rename the field, as to source_{name}.",
                )
        except FieldError as error:
            draft.faults.append(Fault(key, error.fault.problem))


def _add_history(draft: CaseDraft, key: str, value: Any) -> None:
    chat = as_chat(spelling.unpacked(value), key)
    earlier = listed(draft.fields.get("messages") or [])
    if chat is None or (chat and any(Node(m).get("role") != "system" for m in earlier)):
        raise FieldError(
            key,
            "the agent would never see this. Give the earlier messages in messages or here alone, "
            "as a JSON list of objects with role and content. If it is only a note, rename it.",
        )
    if chat:
        draft.amend(messages=earlier + chat)


def _is_unseen_file(name: str, value: str, draft: CaseDraft) -> bool:
    """A bare `file` or `image` may be a case's origin or a container's name."""
    is_vague = re.fullmatch(r"image|file_?(name|path)?", name)
    asked = str([draft.fields.get(key) for key in ("prompt", "messages", "turns", "state")])
    return value not in asked and bool(not is_vague or _MEDIA.search(value))


def warn_of_unread_keys(source: OpenedFile, file: DatasetFile) -> None:
    unread = [
        key
        for key, value in source.around.items()
        if snake_case(key) not in file.read_keys
        and (items := list(filter(_is_check_or_case, _listed(value))))
        # Such a key may only hold what the cases take through YAML's anchors.
        and not any(_holds(source.entries, item) for item in items)
    ]
    if unread:
        problem = f"Nothing reads the checks or cases under {', '.join(unread)} in {source.name}."
        cure = "Put checks for every case under defaults, and keep the cases in one list."
        file.warnings.append(Gap(problem, cure, is_warning=True))


def _listed(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = Node(value).get("assertions") or Node(value).get("assert")
    return value if isinstance(value, list) else []


def _is_check_or_case(item: Any) -> bool:
    is_check = isinstance(item, dict) and snake_case(str(item.get("type"))) in CHECK_TYPES
    return is_check or looks_like_a_case(item)


def _holds(value: Any, item: Any) -> bool:
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == item or any(_holds(each, item) for each in inside)
