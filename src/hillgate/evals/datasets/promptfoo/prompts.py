"""A promptfoo config's prompt, and its Nunjucks templates, which Jinja reads nearly alike."""

import contextlib
import json
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from hillgate.evals.datasets.drafts import FieldError, Json
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.datasets.promptfoo.files import Folder
from hillgate.system.documents import parse_yaml, read_text
from hillgate.system.documents.json_syntax import parse_json
from hillgate.system.errors import HillgateError

if TYPE_CHECKING:
    import jinja2

_NAMES_A_FILE = re.compile(
    r"\w+://\S+|exec:.*|[^\s{]+\.(txt|md|j2|jsonl?|ya?ml|csv|[cm]?[jt]s|py)(:[\w.]+)?"
)
_BETWEEN_PROMPTS = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
_CHOOSE = "Keep one, or choose with --prompt-template."


def only_prompt(config: Node, folder: Folder) -> str | None:
    given = config.get("prompts") or []
    listed = list(given) if isinstance(given, dict | list) else [given]
    written = [p.get("raw") or p.get("id") if isinstance(p, dict) else p for p in listed]
    if not all(isinstance(prompt, str) for prompt in written):
        raise config.error("prompts", "a prompt must be text or a file's name. Quote it.")
    prompts = [text for prompt in written for text in _texts(str(prompt), folder)]
    if len(prompts) > 1:
        problem = f"there are {len(prompts)} prompts, and hillgate tests one agent"
        raise config.error("prompts", f"{problem}. {_CHOOSE}")
    return prompts[0] if prompts else None


def asked(template: str, variables: Json) -> Json:
    """The fields of a case that hold what is asked: a prompt, or chat messages."""
    if "_conversation" in template:
        problem = "_conversation makes the tests turns of one conversation, which is not supported"
        raise FieldError("prompts", f"{problem}. Write one case with turns, in hillgate's format.")
    if chat := _as_chat(template):
        return {"messages": render(chat, variables, "prompts")}
    prompt = render(template, variables, "prompts")
    # A chat with loops in it parses only once it is filled in.
    chat = _as_chat(prompt) if template.lstrip().startswith(("[", "- role:")) else None
    return {"messages": chat} if chat else {"prompt": prompt}


def render(value: Any, variables: Json, place: str) -> Any:
    if isinstance(value, dict):
        return {key: render(item, variables, place) for key, item in value.items()}
    if isinstance(value, list):
        return [render(item, variables, place) for item in value]
    if not isinstance(value, str) or not re.search("{[{%]", value):
        return value
    try:
        return _compiled(value).render(variables)
    # A template's expressions can raise anything.
    except Exception as error:
        problem = f"the template cannot be filled in ({error})"
        raise FieldError(place, f"{problem}. Add what it lacks to vars, or simplify it.") from None


def _texts(prompt: str, folder: Folder) -> list[str]:
    if not _NAMES_A_FILE.fullmatch(prompt):
        return [prompt]
    texts: list[str] = []
    for path in folder.find(prompt, "prompts"):
        if path.suffix in (".csv", ".jsonl"):
            raise FieldError("prompts", f"{path} is a list of prompts. {_CHOOSE}")
        text = read_text(path)
        texts += _BETWEEN_PROMPTS.split(text) if path.suffix == ".txt" else [text]
    return [text.strip() for text in texts if text.strip()]


@lru_cache(maxsize=8)
def _as_chat(text: str) -> list[Json] | None:
    if not re.match(r"\s*\[|(\s|#.*\n|---)*- +(role|content):", text):
        return None
    with contextlib.suppress(HillgateError):
        data = (parse_json if text.lstrip()[0] == "[" else parse_yaml)(text, "").data
        if isinstance(data, list) and all(isinstance(m, dict) and "role" in m for m in data):
            return data
    return None


@lru_cache(maxsize=256)
def _compiled(template: str) -> "jinja2.Template":
    return _environment().from_string(template)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2.sandbox

    class UnsetVariable(jinja2.StrictUndefined):
        """May be tested with `if`. Printing it is refused, where promptfoo prints nothing."""

        __bool__ = jinja2.Undefined.__bool__  # type: ignore[assignment]

    class Nunjucks(jinja2.sandbox.ImmutableSandboxedEnvironment):
        def getattr(self, owner: Any, name: str) -> Any:
            """`order.items` is the object's field, and never a method of Python's dict."""
            if isinstance(owner, dict):
                return owner[name] if name in owner else self.undefined(obj=owner, name=name)
            return super().getattr(owner, name)

    environment = Nunjucks(
        undefined=UnsetVariable, keep_trailing_newline=True, finalize=_as_printed
    )
    environment.filters |= {"dump": _dump, "load": json.loads}
    return environment


def _dump(value: Any, indent: int | None = None) -> str:
    separators = (",", ": " if indent else ":")
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)


def _as_printed(value: Any) -> Any:
    """As JavaScript prints it, but an object as JSON."""
    if isinstance(value, list):
        return ",".join(str(_as_printed(item)) for item in value)
    return _dump(value) if isinstance(value, dict | bool) else "" if value is None else value
