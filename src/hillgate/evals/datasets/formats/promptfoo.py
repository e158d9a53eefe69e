"""promptfooconfig.yaml, and the files of tests that it names."""

import contextlib
import itertools
import math
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, FieldError, Json, reading
from hillgate.evals.datasets.foreign import Node, as_text, translate
from hillgate.evals.datasets.grid import read_grid
from hillgate.evals.datasets.promptfoo import cells, checks, code
from hillgate.evals.datasets.promptfoo.files import Folder, is_file_reference, parse
from hillgate.evals.datasets.promptfoo.prompts import (
    Prompt,
    asked,
    chosen_prompt,
    names_in,
    plain_prompts,
    render,
    use_variables,
)
from hillgate.evals.datasets.source import Format, OpenedFile
from hillgate.evals.grading.declaration import listed
from hillgate.evals.grading.scripts import SCRIPT_FILE
from hillgate.results.model import Gap
from hillgate.system.documents import read_text, spelling
from hillgate.system.documents.tree import settle
from hillgate.system.documents.workbooks import is_workbook, read_sheets
from hillgate.system.text import plural, printable

_UNSUPPORTED_OPTIONS = ("rubric_prompt", "store_output_as", "transform_vars")
_READ = ("assert", "options", "provider", "provider_output")
_MOST_COMBINATIONS = 10_000


class _Test(NamedTuple):
    fields: Any
    path: Path
    line: int | None


class _Suite(Struct):
    config: Node
    folder: Folder
    default: Json
    prompt: Prompt | None
    left_blank: set[str]


def _recognises(source: OpenedFile) -> bool:
    top = Node(source.top)
    if top.has("prompts", "redteam") and top.has("providers", "targets"):
        return True
    has_tests = top.has("tests") and (top.has("prompts") or not source.fields)
    is_listed = source.key in (None, "tests") and "vars" in source.fields
    return not source.has_everyday_prompt and (is_listed or (has_tests and _names_files(top)))


def _names_files(config: Node) -> bool:
    tests = config.get("tests")
    return config.has("prompts") or any(map(is_file_reference, listed(tests)))


def _read(source: OpenedFile) -> DatasetFile:
    config, folder = Node(source.top), Folder(source.path.parent, source.scripts)
    file = DatasetFile(source.name, "promptfoo", [], includes=folder.named, takes_template=True)
    with reading(source.name):
        if config.has("redteam") and not config.has("tests", "scenarios"):
            problem = "promptfoo generates these tests with a model, so the config has none"
            cure = "Run 'promptfoo redteam generate', and keep the tests with checks of your own."
            raise config.error("redteam", f"{problem}. {cure}")
        default = config.get("default_test") or {}
        default = folder.load(default, "defaultTest") if isinstance(default, str) else default
        tests = [*_tests(source, folder), *_scenario_tests(config, folder, source.path)]
        if not ("tests" in source.top or tests) and (texts := plain_prompts(config)):
            prompt, tests = None, [_Test({"vars": {"prompt": t}}, source.path, None) for t in texts]
        else:
            prompt = chosen_prompt(config, folder, source.template_option)
        suite = _Suite(config, folder, Node(default, "defaultTest").fields, prompt, set())
        shared = _variables(Node(suite.default, "defaultTest"), folder)
        suited = [test for test in tests if not prompt or prompt.suits(test.fields, shared)]
        file.drafts = [draft for test in suited for draft in _drafts(test, suite)]
    _drop_shared_ids(file.drafts)
    file.drafts += [CaseDraft({"prompt": f"The tests of {name}"}) for name in folder.not_run]
    file.read_keys = {"default_test", "scenarios"}
    warnings = _warnings(source.name, suite, len(tests) - len(suited))
    file.warnings += [Gap(problem, cure, is_warning=True) for problem, cure in warnings]
    return file


def _warnings(name: str, suite: _Suite, left_out: int) -> Iterator[tuple[str, str]]:
    if left_out:
        problem = f"{name} has {plural(left_out, 'test')} for other prompts, which are not run."
        yield problem, "Run each prompt as its own suite."
    if blank := ", ".join(sorted(suite.left_blank)):
        problem = f"Some tests of {name} leave these variables of the prompt blank: {blank}."
        yield problem, "Set them in those tests, or in defaultTest."
    if suite.prompt and isinstance(text := suite.prompt.source, str) and not names_in(text):
        yield (
            f"The prompt of {name} has no variable, so every test sends the same text.",
            use_variables([]),
        )
    for script in suite.folder.not_run:
        problem = f"{script} makes tests, and is not run now. One case stands in for them."
        yield problem, "'hillgate run' makes and checks them."
    if suite.config.has("providers", "targets", "extensions", "redteam"):
        cure = "Its prompts go to the agent in command or agent-url, and its rubrics to your judge."
        yield f"The providers and extensions of {name} are never run.", cure


def _tests(source: OpenedFile, folder: Folder) -> Iterator[_Test]:
    entries, lines, named = source.entries, source.lines, source.top.get("tests")
    # Without a list under `tests`, the entries are some other list, such as the prompts.
    are_prompts = source.key not in (None, "tests") and "vars" not in source.fields
    if are_prompts or not isinstance(named, list | None):
        entries, lines = list(filter(None, [named])), []
    return _listed_tests(entries, lines, folder, source.path)


def _listed_tests(
    entries: list[Any], lines: list[int], folder: Folder, at: Path
) -> Iterator[_Test]:
    for entry, line in itertools.zip_longest(entries, lines):
        reference = entry.get("path") if isinstance(entry, dict) else entry
        if not isinstance(reference, str):
            yield _Test(entry, at, line)
        elif not (script := code.script_at(reference, folder, "tests", "generate_tests")):
            for path in folder.find(reference, "tests"):
                yield from _tests_in(path, reference.partition(".xlsx#")[2])
        elif folder.scripts:
            config = entry.get("config") if isinstance(entry, dict) else None
            yield from (_Test(t, at, line) for t in code.made_tests(script, config, folder.scripts))
        else:
            folder.not_run.append(script.name)


def _scenario_tests(config: Node, folder: Folder, at: Path) -> Iterator[_Test]:
    """A scenario runs each of its tests under each entry of its config."""
    for written in _listed_tests(listed(config.get("scenarios") or []), [], folder, at):
        scenario = Node(written.fields, "scenarios")
        settings, tests = (
            list(_listed_tests(listed(scenario.get(key) or [{}]), [], folder, written.path))
            for key in ("config", "tests")
        )
        for setting, test in itertools.product(settings, tests):
            first, second = (Node(part.fields, "scenarios") for part in (setting, test))
            joined = {
                "vars": _variables(first, folder) | _variables(second, folder),
                "assert": first.items("assert") + second.items("assert"),
            }
            yield test._replace(fields=first.fields | second.fields | joined)


def _tests_in(path: Path, sheet: str) -> Iterator[_Test]:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        document = parse(path)
        if isinstance(document.data, list):
            for test, line in itertools.zip_longest(document.data, document.lines(None)):
                yield _Test(test, path, line)
        else:
            yield _Test(document.data, path, 1)
    elif grid := read_grid(_table_text(path, sheet), str(path), fit=len):
        for row in grid.rows:
            if any(row.cells[len(grid.header.cells) :]):
                problem = "the row has more cells than the header. Quote a cell that has a comma."
                raise FieldError("tests", f"{path}:{row.line}: {problem}")
            named = itertools.zip_longest(grid.header.cells, row.cells, fillvalue="")
            yield _Test(cells.as_test(list(named)), path, row.line)


def _table_text(path: Path, sheet: str) -> str:
    """promptfoo reads one sheet: the first, unless a name or a number follows the path."""
    if not is_workbook(path):
        return read_text(path)
    sheets = read_sheets(path)
    numbered = {str(number): text for number, text in enumerate(sheets.values(), 1)}
    if (text := (numbered | sheets).get(sheet or "1")) is None:
        raise FieldError("tests", f"{path} has no sheet {sheet or 1}. It has {', '.join(sheets)}.")
    return text


def _drafts(test: _Test, suite: _Suite) -> Iterator[CaseDraft]:
    file = printable(str(test.path))
    try:
        merged = _with_defaults(
            Node(test.fields), replace(suite.folder, path=test.path.parent), suite
        )
        combinations = _combinations(merged, suite.folder)
    except FieldError as error:
        yield CaseDraft({}, None, [error.fault], is_refused=True, line=test.line, file=file)
        return
    for variables in combinations:
        draft = translate(
            merged | {"vars": variables},
            lambda node, fields: _translate(node, fields, suite, test.path.parent),
            id_key="description",
            known=_READ,
        )
        if draft.extra and "context" in variables:
            draft.extra["context"] = variables["context"]
        if draft.extra is not None and checks.has_code(draft.fields.get("assertions", [])):
            # By now they are filled in, which is how code gets them.
            draft.extra["vars"] = variables
        draft.line, draft.file = test.line, file
        yield draft


def _with_defaults(test: Node, beside: Folder, suite: _Suite) -> Json:
    default = Node(suite.default, "defaultTest")
    options = default.child("options").fields | test.child("options").fields
    is_alone = spelling.boolean(Node(options).get("disable_default_asserts")) is True
    return (default.fields | test.fields) | {
        "description": test.get("description"),
        "vars": _variables(default, suite.folder) | _variables(test, beside),
        "options": options,
        # The test's own come first, so that a fault's position is the one in the file.
        "assert": test.items("assert") + ([] if is_alone else default.items("assert")),
    }


def _variables(test: Node, folder: Folder) -> Json:
    given = test.get("vars")
    parts = given if isinstance(given, list) else [given or {}]
    loaded = (folder.load(part, "vars") if isinstance(part, str) else part for part in parts)
    return {name: value for part in loaded for name, value in Node(part, "vars").fields.items()}


def _combinations(test: Json, folder: Folder) -> list[Json]:
    """A variable that is a list of texts makes a test for each of them."""
    expands = spelling.boolean(Node(test["options"]).get("disable_var_expansion")) is not True
    choices = {}
    for name, value in settle(test["vars"]).items():
        is_choice = expands and isinstance(value, list) and value and isinstance(value[0], str)
        values = value if is_choice else [value]
        choices[name] = [_loaded(each, folder, f"vars.{name}") for each in values]
    if math.prod(map(len, choices.values())) > _MOST_COMBINATIONS:
        raise FieldError("vars", f"the lists make over {_MOST_COMBINATIONS:,} tests. Shorten them.")
    return [dict(zip(choices, each, strict=True)) for each in itertools.product(*choices.values())]


def _loaded(value: Any, folder: Folder, place: str) -> Any:
    if is_file_reference(value) and not SCRIPT_FILE.fullmatch(value):
        return settle(folder.load(value, place))
    return value.removesuffix("\n") if isinstance(value, str) else value


def _translate(test: Node, fields: Json, suite: _Suite, beside: Path) -> None:
    _refuse_unsupported(test)
    variables = test.child("vars").fields
    fields |= asked(_template(variables, suite), variables, suite.left_blank)
    prefix, suffix = (test.child("options").text(name) or "" for name in ("prefix", "suffix"))
    if prefix or suffix:
        if "prompt" not in fields:
            raise test.error("options", "a chat takes no prefix or suffix. Put it in a message.")
        fields["prompt"] = prefix + fields["prompt"] + suffix
    if test.has("provider_output"):
        fields["actual"] = as_text(test.get("provider_output"))

    def resolve(value: Any) -> Any:
        if script := isinstance(value, str) and SCRIPT_FILE.fullmatch(value):
            # A check looks for its file beside its case, and promptfoo beside the config.
            file = suite.folder.path / script[0].removeprefix("file://")
            return f"file://{os.path.relpath(file, beside)}"
        loaded = suite.folder.load(value, "assert") if is_file_reference(value) else value
        return render(loaded, variables, "assert")

    assertions = (_followed(assertion, suite) for assertion in test.children("assert"))
    transforms = checks.transform_of(test.child("options"), resolve)
    fields["assertions"] = [
        check
        for each in assertions
        for check in checks.translate(each, fields, resolve, transforms)
    ]
    checks.refuse_weighed_code(test, fields["assertions"])


def _template(variables: Json, suite: _Suite) -> str:
    """Also fills in the variables that code makes, and those that use others."""
    folder = suite.folder
    source, config, *_ = suite.prompt or Prompt(_implied_prompt(variables))
    written = source if isinstance(source, str) else source.code.source
    for name, value in variables.items():
        if is_file_reference(value) and (script := code.script_at(value, folder, name, "get_var")):
            variables[name] = code.made_variable(script, name, written, variables, folder.scripts)
    for name, value in variables.items():
        # Braces that are no template stay as they are.
        with contextlib.suppress(FieldError):
            variables[name] = render(value, variables, name)
    if isinstance(source, str):
        return source
    return code.made_prompt(source, config, variables, folder.scripts)


def _refuse_unsupported(test: Node) -> None:
    options = test.child("options")
    if test.has("assert_scoring_function"):
        raise test.error("assert_scoring_function", "every assertion must pass. Remove this.")
    for name in filter(options.has, _UNSUPPORTED_OPTIONS):
        raise options.error(name, "this option is not supported. Remove it.")
    if spelling.number(test.get("threshold")) not in (None, 1):
        problem = "every assertion must pass, so scores are not weighed against a threshold"
        raise test.error("threshold", f"{problem}. Remove it.")
    for name in test.fields:
        if name.startswith("config:"):
            raise test.error(f"__{name}", "write the threshold in the cell, as in similar(0.8).")


def _implied_prompt(variables: Json) -> str:
    if "prompt" in variables or len(variables) == 1:
        return "{{ %s }}" % ("prompt" if "prompt" in variables else next(iter(variables)))
    problem = "there is no prompt for these variables, as there would be in a config"
    raise FieldError("vars", f"{problem}. {use_variables(variables)}")


def _followed(assertion: Node, suite: _Suite) -> Node:
    """The assertion itself, or the one that its $ref points to."""
    if not (pointer := assertion.text("$ref")):
        return assertion
    name, _, steps = pointer.partition("#")
    target = Node(suite.folder.load(name, assertion.place)) if name else suite.config
    for step in filter(None, steps.split("/")):
        target = target.child(step)
    if not target.has("type"):
        raise assertion.error("$ref", f"{pointer} is no assertion. Check the path.")
    return target


def _drop_shared_ids(drafts: list[CaseDraft]) -> None:
    """A description serves as the id only if no other case has the same one."""
    uses = Counter(str(draft.fields.get("id")).strip() for draft in drafts)
    for draft in drafts:
        if uses[str(draft.fields.get("id")).strip()] > 1:
            draft.fields["id"] = None


PROMPTFOO = Format(
    rank=1,
    recognises=_recognises,
    read=_read,
    title="[promptfoo](#promptfoo)",
    recognised_by="`prompts` and `providers`, or tests with `vars`",
)
