"""A promptfoo config's prompt, and its Nunjucks templates, which Jinja reads nearly alike."""

import contextlib
import json
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hillgate.evals.datasets.drafts import FieldError, Json
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.datasets.promptfoo.code import script_at
from hillgate.evals.datasets.promptfoo.files import Folder
from hillgate.evals.grading.declaration import listed
from hillgate.evals.grading.scripts import Script
from hillgate.system.documents import parse_yaml, read_text
from hillgate.system.documents.json_syntax import parse_json
from hillgate.system.errors import HillgateError

if TYPE_CHECKING:
    import jinja2

_NAMES_A_FILE = re.compile(
    r"file://.+|\w+://\S+|exec:.*|[^\s{]+\.(txt|md|j2|jsonl?|ya?ml|csv|[cm]?[jt]s|py)(:[\w.]+)?"
)
_BETWEEN_PROMPTS = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)


class Prompt(NamedTuple):
    # A template, or a function that returns one.
    source: str | Script
    config: Any = None
    # The config's id and label for it, by which a test may ask for it.
    names: tuple[str, ...] = ()
    is_one_of_several: bool = False

    def suits(self, test: Any, shared_variables: Json) -> bool:
        fields = test if isinstance(test, dict) else {}
        if not ((wanted := fields.get("prompts")) and self.names):
            own = fields.get("vars")
            if not (
                self.is_one_of_several and isinstance(self.source, str) and isinstance(own, dict)
            ):
                return True
            used = names_in(self.source)
            return not (own and used and used.isdisjoint(shared_variables | own))
        patterns = [form for name in listed(wanted) for form in (str(name), f"{name}:*")]
        return any(fnmatchcase(name, pattern) for name in self.names for pattern in patterns)


def chosen_prompt(config: Node, folder: Folder, choice: str | None) -> Prompt | None:
    """`choice` is a template, a file, or one of the config's prompts by number, name or label."""
    if choice and re.search("{[{%]", choice):
        return Prompt(choice)
    entries = _entries(config)
    named = [entry for entry in entries if choice in _names(entry)]
    if choice and not (named or choice.isdecimal()):
        path = Path(choice.removeprefix("file://"))
        if not _NAMES_A_FILE.fullmatch(choice):
            problem = f"{choice} is no template, file or prompt of the config"
            raise FieldError("prompt-template", f"{problem}. Give a prompt's number, as in 1.")
        is_from_here = os.path.isfile(str(path).partition(":")[0])  # noqa: PTH113
        named = [Node({"id": f"file://{path.absolute() if is_from_here else path}"})]
    prompts = [
        prompt._replace(names=_names(entry), is_one_of_several=len(entries) > 1)
        if entry in entries
        else prompt
        for entry in named or entries
        for prompt in _prompts(entry, folder)
    ]
    number = int(choice) if choice and not named else None
    if number is None and len(prompts) < 2:
        return next(iter(prompts), None)
    if not (number and number <= len(prompts)):
        problem = f"there are {len(prompts)} prompts, and hillgate tests one agent"
        cure = "Choose by number, label or file, as in --prompt-template 1."
        raise config.error("prompts", f"{problem}. {cure}")
    return prompts[number - 1]._replace(is_one_of_several=len(prompts) > 1)


def plain_prompts(config: Node) -> list[str]:
    """The config's prompts, if each is written out whole and so needs no test."""
    texts = listed(config.get("prompts") or [])
    is_whole = (
        isinstance(t, str) and not (names_in(t) or _NAMES_A_FILE.fullmatch(t)) for t in texts
    )
    return texts if all(is_whole) else []


def asked(template: str, variables: Json, left_blank: set[str]) -> Json:
    """The fields of a case that hold what is asked: a prompt, or chat messages.

    As in promptfoo, an unset variable prints nothing, and `left_blank` gains its name. A test that
    sets none of the prompt's variables was written for a provider that reads others, so is refused.
    """
    try:
        return _filled_in(template, variables)
    except FieldError as error:
        unset = re.search(r"\('(\w+)' is undefined\)", str(error))
        if not unset or unset[1] in variables:
            raise
        if variables and names_in(template).isdisjoint(variables):
            problem = f"'{unset[1]}' is undefined, and the prompt uses none of the test's variables"
            raise FieldError("prompts", f"{problem}. {use_variables(variables)}") from None
        left_blank.add(unset[1])
        with contextlib.suppress(FieldError):
            return asked(template, variables | {unset[1]: ""}, left_blank)
        raise


def use_variables(names: Iterable[str]) -> str:
    example = " ".join(f"{{{{{name}}}}}" for name in names) or "{{name}}"
    return f"Say what the agent is sent, as in --prompt-template '{example}'."


@lru_cache(maxsize=8)
def names_in(template: str) -> frozenset[str]:
    tags = re.findall(r"\{[{%]([^{}]*)", template)
    return frozenset(re.findall(r"\w+", " ".join(tags)))


def _filled_in(template: str, variables: Json) -> Json:
    if "_conversation" in names_in(template):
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


def _entries(config: Node) -> list[Node]:
    given = config.get("prompts") or []
    if isinstance(given, dict):
        given = [{"id": id, "label": label} for id, label in given.items()]
    return [Node(p if isinstance(p, dict) else {"id": p}, "prompts") for p in listed(given)]


def _names(entry: Node) -> tuple[str, ...]:
    bare = [name.removeprefix("file://") for name in map(entry.text, ("id", "label")) if name]
    return (*bare, *(f"file://{name}" for name in bare))


def _prompts(entry: Node, folder: Folder) -> list[Prompt]:
    if not (written := entry.text("raw") or entry.text("id")):
        raise FieldError("prompts", "a prompt must be text or a file's name. Quote it.")
    if not _NAMES_A_FILE.fullmatch(written):
        return [Prompt(written)]
    if script := script_at(written, folder, "prompts"):
        return [Prompt(script, entry.get("config"))]
    texts: list[str] = []
    for path in folder.find(written, "prompts"):
        if path.suffix in (".csv", ".jsonl"):
            raise FieldError(
                "prompts", f"{path} is a list of prompts. Give one as prompt-template."
            )
        text = read_text(path)
        texts += _BETWEEN_PROMPTS.split(text) if path.suffix == ".txt" else [text]
    return [Prompt(text.strip()) for text in texts if text.strip()]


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
