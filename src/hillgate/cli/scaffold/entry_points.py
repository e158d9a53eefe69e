"""Finds what could be the agent in a project's Python files. It parses them and runs nothing."""

import ast
import contextlib
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.function_worker import ALSO_CALLED, BY_NAME
from hillgate.cli.scaffold.inputs import inputs_given_to

_CONSTRUCTORS = {
    "a LangGraph graph": r"(langgraph|deepagents)\w*\..*create_\w*agent",
    "a LangChain agent": r"langchain\w*\.agents\.(create_agent|initialize_agent|AgentExecutor.*)",
    "an openai-agents agent": r"agents\.(agent\.)?Agent",
    "a pydantic-ai agent": r"pydantic_ai\.(agent\.)?Agent",
    "an ADK agent": r"google\.adk\.(?!artifacts)[\w.]*(Agent|App|Workflow)",
    "a CrewAI crew": r"crewai\.(crew\.)?Crew",
    "a CrewAI agent": r"crewai\.(agent\.)?Agent",
    "a smolagents agent": r"smolagents\.[\w.]*Agent",
}
_FUNCTION = "a function that takes a prompt"
_PROMPT = re.compile(r"(user_)?(prompt|question|query|message|input|text|request|task)")
_ANSWERS = re.compile(
    r"^(answer|ask|chat|respond|reply|invoke|query)($|_)|^run$|(^|_)(agent|chat|chatbot)$"
    r"|^(get|generate|process|handle|send|run)_(\w+_)?(answer|response|reply|message|query)"
)
_CALLS_A_MODEL = re.compile(
    r"openai|anthropic|litellm|ollama|groq|mistralai|genai|generativeai|lang(chain|graph)"
    r"|llama_index|pydantic_ai|crewai|agents?\b"
)
_MODEL_ROUTE = re.compile(
    r"/chat/completions|/v1/(messages|responses)|/api/generate|:generateContent"
)
_AGENT_FILES = ("agent", "assistant", "bot", "chatbot")
_TAKES_INPUTS = re.compile(r"LangGraph|LangChain|langgraph|crew")
_MAIN_NAME = re.compile(r"root|main|triage|orchestrat|supervis|coordinat|^(agent|graph|app|crew)\b")
_ASIDE = re.compile(r"(^|/)(examples?|samples?|docs?|scripts|notebooks|experiments|sub_?agents)/")

Function = ast.FunctionDef | ast.AsyncFunctionDef


class EntryPoint(Struct, frozen=True):
    file: Path
    name: str
    # Why it is one, such as "a LangGraph graph".
    kind: str
    # What the project itself gives it, as a case's state.
    state: dict[str, Any] = {}

    def __str__(self) -> str:
        return f"{self.file.as_posix()}:{self.name}"


def find_entry_points(sources: Mapping[Path, str]) -> tuple[list[EntryPoint], list[Path]]:
    """The likeliest first, and the files that do not parse."""
    modules, unparsed = [], []
    for file in (file for file in sources if file.suffix == ".py"):
        try:
            modules.append(_Module(file, sources[file]))
        except (SyntaxError, ValueError, RecursionError):
            unparsed.append(file)
    _spread_model_use(modules)
    found = [entry for module in modules for entry in module.entry_points()]
    parts = {name for module in modules for name in module.parts()}

    def rank(entry: EntryPoint) -> tuple[int, ...]:
        name = entry.name.rstrip("()").rpartition(".")[2]
        return (
            bool(_ASIDE.search(entry.file.as_posix())),
            name != "root_agent",
            entry.kind == _FUNCTION,
            name in parts and name not in ("agent", "graph"),
            entry.kind == "a CrewAI agent",
            not _MAIN_NAME.search(name),
            not any(module.imports(entry) for module in modules),
            "(" in entry.name,
            len(entry.file.parts),
        )

    ranked: dict[str, EntryPoint] = {}
    for entry in (*_declared(found, sources), *sorted(found, key=rank)):
        ranked.setdefault(str(entry), entry)
    entries = list(ranked.values())
    return [*(_with_inputs(best, modules) for best in entries[:1]), *entries[1:]], unparsed


def _spread_model_use(modules: list["_Module"]) -> None:
    """A file calls a model if it imports one of the project's files that does."""
    names: set[str] = set()
    while more := {module.name for module in modules if module.calls_a_model} - names:
        names |= more
        for module in modules:
            module.calls_a_model |= not names.isdisjoint(module.imported_names)


def _with_inputs(entry: EntryPoint, modules: list["_Module"]) -> EntryPoint:
    for module in modules if _TAKES_INPUTS.search(entry.kind) else ():
        is_near = module.file == entry.file or module.imports(entry)
        if is_near and (state := inputs_given_to(entry.name, module.tree)) is not None:
            return replace(entry, state=state)
    return entry


def _declared(found: list[EntryPoint], sources: Mapping[Path, str]) -> Iterator[EntryPoint]:
    """The graphs that a langgraph.json serves. One may be a function that builds the graph."""
    for manifest in (file for file in sources if file.name == "langgraph.json"):
        with contextlib.suppress(ValueError, AttributeError, LookupError, TypeError):
            for graph in json.loads(sources[manifest])["graphs"].values():
                path, _, name = (graph if isinstance(graph, str) else graph["path"]).partition(":")
                file = manifest.parent / path
                if re.search(rf"^(async )?def {re.escape(name)}\b", sources.get(file, ""), re.M):
                    name += "()"
                is_known = any((one.file, one.name) == (file, name) for one in found)
                if file.suffix == ".py" and file in sources and (is_known or "(" not in name):
                    yield EntryPoint(file, name, f"a graph that {manifest} names")


class _Module:
    def __init__(self, file: Path, text: str) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.file, self.tree = file, ast.parse(text)
        self._imports: dict[str, str] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = ""
                if isinstance(node, ast.ImportFrom):
                    prefix = f"{'.' * node.level}{node.module}."
                self._imports |= {one.asname or one.name: prefix + one.name for one in node.names}
        self._functions = {f.name: f for f in self.tree.body if isinstance(f, Function)}
        self.name = file.parent.name if file.stem == "__init__" else file.stem
        self.imported_names = {part for one in self._imports.values() for part in one.split(".")}
        self.calls_a_model = bool(
            any(map(_CALLS_A_MODEL.search, self._imports.values()))
            or _MODEL_ROUTE.search(text)
            or self.name in _AGENT_FILES
        )

    def imports(self, entry: EntryPoint) -> bool:
        name = re.split(r"[.(]", entry.name)[0]
        whole = ".".join(["", *entry.file.with_suffix("").parts, name])
        return any(
            one.endswith(f".{name}") and whole.endswith(f".{one.lstrip('.')}")
            for one in self._imports.values()
        )

    def entry_points(self) -> Iterator[EntryPoint]:
        known = self._agents_in(self.tree, {})
        found = known | self._callables(self.tree, known, "")
        for kind in (node for node in self.tree.body if isinstance(node, ast.ClassDef)):
            init = next((f for f in kind.body if getattr(f, "name", "") == "__init__"), None)
            members = known
            if isinstance(init, Function):
                if _required(init):
                    continue
                members = self._agents_in(init, known)
            own = {name: what for name, what in members.items() if name.startswith("self.")}
            found |= {f"{kind.name}(){name[4:]}": what for name, what in own.items()}
            found |= self._callables(kind, members, f"{kind.name}().")
        return (EntryPoint(self.file, name, kind) for name, kind in found.items())

    def parts(self) -> Iterator[str]:
        """The names that are given to an agent as it is built, such as those of its sub-agents."""
        for call in ast.walk(self.tree):
            if isinstance(call, ast.Call) and self._constructed(call):
                for node in (node for keyword in call.keywords for node in ast.walk(keyword)):
                    yield getattr(node, "id", "") or getattr(node, "attr", "")

    def _callables(
        self, scope: ast.Module | ast.ClassDef, known: dict[str, str], prefix: str
    ) -> dict[str, str]:
        found = {}
        for function in (node for node in scope.body if isinstance(node, Function)):
            if function.name.startswith("_"):
                continue
            required, name = _required(function), prefix + function.name
            if not required and (kind := self._returned(function, known)):
                is_property = any("property" in ast.unparse(one) for one in function.decorator_list)
                found[name if is_property else f"{name}()"] = kind
            elif _takes_a_prompt(required) and self._answers(function):
                found[name] = _FUNCTION
        return found

    def _answers(self, function: Function) -> bool:
        """A decorated function is a tool or a route."""
        return bool(
            (_ANSWERS.search(function.name) or self._agents_in(function, {}))
            and not function.decorator_list
            and any(isinstance(node, ast.Return) and node.value for node in _run_by(function))
            and self.calls_a_model
        )

    def _agents_in(self, scope: ast.AST, outer: dict[str, str]) -> dict[str, str]:
        known = dict(outer)
        for node in _run_by(scope):
            if isinstance(node, ast.Assign | ast.AnnAssign):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                if kind := self._kind(node.value, known):
                    known[ast.unparse(target)] = kind
        return {name: kind for name, kind in known.items() if re.fullmatch(r"[\w.]+", name)}

    def _returned(self, function: Function, outer: dict[str, str]) -> str | None:
        # Taken out meanwhile, since it may call itself.
        others, self._functions = self._functions, dict(self._functions)
        self._functions.pop(function.name, None)
        known = self._agents_in(function, outer)
        returns = (node.value for node in _run_by(function) if isinstance(node, ast.Return))
        kind = next(filter(None, (self._kind(value, known) for value in returns)), None)
        self._functions = others
        return kind

    def _kind(self, value: ast.expr | None, known: dict[str, str]) -> str | None:
        match value:
            case ast.Name() | ast.Attribute():
                return known.get(ast.unparse(value))
            case ast.Await(inner) | ast.Call(ast.Attribute(inner, "with_config")):
                return self._kind(inner, known)
            case ast.Call(ast.Attribute(builder, "compile")) if self._uses("langgraph"):
                return None if ast.unparse(builder) in ("re", "regex") else "a LangGraph graph"
            case ast.BinOp(left, ast.BitOr()) if self._uses("langchain"):
                return "a LangChain chain" if "prompt" in ast.unparse(left).lower() else None
            case ast.Call(ast.Name(name)) if name in self._functions:
                return self._returned(self._functions[name], known)
        return self._constructed(value) if isinstance(value, ast.Call) else None

    def _constructed(self, call: ast.Call) -> str | None:
        written = ast.unparse(call.func).partition("[")[0]
        first, dot, rest = written.partition(".")
        name = self._imports.get(first, first) + dot + rest
        return next((kind for kind, one in _CONSTRUCTORS.items() if re.fullmatch(one, name)), None)

    def _uses(self, package: str) -> bool:
        return any(name.startswith(package) for name in self._imports.values())


def _run_by(scope: ast.AST) -> Iterator[ast.AST]:
    """A scope's own statements, without those that run only when the file is a script."""
    for node in ast.iter_child_nodes(scope):
        is_guard = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
        if not (is_guard or isinstance(node, Function | ast.ClassDef | ast.expr)):
            yield node
            yield from _run_by(node)


def _takes_a_prompt(required: list[str]) -> bool:
    """And nothing else but what a try can give it."""
    first, *others = required or [""]
    return bool(_PROMPT.fullmatch(first)) and set(others) <= {*BY_NAME, *ALSO_CALLED}


def _required(function: Function) -> list[str]:
    given = function.args
    names = [one.arg for one in (*given.posonlyargs, *given.args)]
    names = names[: len(names) - len(given.defaults)]
    names += [
        k.arg for k, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not default
    ]
    return [name for name in names if name not in ("self", "cls")]
