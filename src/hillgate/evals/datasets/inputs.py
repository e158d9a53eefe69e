"""The `inputs` of LangSmith and pydantic-evals, which may be any value, as what a case asks."""

from typing import Any

from hillgate.evals.datasets.drafts import FieldError, Json
from hillgate.evals.datasets.foreign import Node, as_text
from hillgate.evals.datasets.template import fill, variables
from hillgate.system.documents import spelling
from hillgate.system.documents.tree import settle

_ROLES = {"human": "user", "ai": "assistant"}


def asked(inputs: Any, template: str | None) -> Json:
    """The native fields: a prompt, or messages."""
    named = inputs if isinstance(inputs, dict) else {"inputs": inputs}
    given = {name: value for name, value in named.items() if value not in (None, "", [], {})}
    if template:
        for name in variables(template):
            if name not in named:
                problem = f"prompt-template uses '{name}', which is not here"
                raise FieldError("inputs", f"{problem}. Use any of {', '.join(named)}.")
        return {"prompt": fill(template, lambda name: as_text(given.get(name.strip(), "")))}
    if not given:
        raise FieldError("inputs", "missing. Give what the user asks.")
    if len(given) > 1:
        example = " ".join(f"{{{{{name}}}}}" for name in given)
        problem = "there are several, and an agent takes one prompt"
        raise FieldError("inputs", f"{problem}. Build it with --prompt-template '{example}'.")
    ((name, value),) = given.items()
    chat = as_chat(value, f"inputs.{name}")
    return {"messages": chat} if chat else {"prompt": as_text(value)}


def as_chat(value: Any, place: str) -> list[Json] | None:
    """Messages in the shape of OpenAI or of LangChain. None if the value is something else."""
    if not isinstance(value, list):
        return None
    messages = [_message(item, f"{place}[{n}]") for n, item in enumerate(value)]
    return None if None in messages else list(filter(None, messages))


def _message(written: Any, place: str) -> Json | None:
    match written:
        case {"type": str(role), "data": dict(rest)}:
            pass
        case {"role": str(role)} | {"type": str(role), "content": _}:
            rest = dict(written)
        case {"kwargs": dict(rest), "id": [*_, str(kind)]}:
            role = kind.removesuffix("Message").lower()
        case [str(role), content] if role in ("user", "system", "assistant", *_ROLES):
            rest = {"content": content}
        case _:
            return None
    message = {"role": _ROLES.get(role, role), "content": rest.get("content") or ""}
    if calls := Node(rest, place).children("tool_calls"):
        message["tool_calls"] = [_call(call, n) for n, call in enumerate(calls)]
    return message | {key: rest[key] for key in ("name", "tool_call_id") if rest.get(key)}


def _call(call: Node, position: int) -> Json:
    if call.has("function"):
        return dict(settle(call.fields))
    function = {"name": call.text("name"), "arguments": as_text(call.get("args") or {})}
    id = spelling.text(call.get("id")) or f"call_{position}"
    return {"id": id, "type": "function", "function": function}
