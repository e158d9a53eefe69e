"""The code that makes a config's prompts, tests and variables. Without `scripts` none is run."""

from typing import Any

from msgspec.structs import replace

from hillgate.evals.datasets.drafts import FieldError, Json
from hillgate.evals.datasets.foreign import as_text
from hillgate.evals.datasets.promptfoo.files import Folder
from hillgate.evals.grading.functions import letters_digest
from hillgate.evals.grading.scripts import SCRIPT_FILE, Script, Scripts, read_script
from hillgate.system.documents.tree import settle
from hillgate.system.errors import CheckError, HillgateError

# A Python file that names no function is a program: it gets the context, and prints the prompt.
_AS_PROGRAM = """import contextlib, io, json, runpy, sys
def main(context):
    sys.argv[:] = [__file__, json.dumps(context)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(__file__, run_name="__main__")
    return printed.getvalue().rstrip("\\n")
"""


def script_at(written: str, folder: Folder, place: str, function: str = "") -> Script | None:
    """None if `written` names no code. `function` is called in a Python file that names none."""
    if not SCRIPT_FILE.fullmatch(reference := f"file://{written.removeprefix('file://')}"):
        return None
    try:
        script = read_script(reference, folder.path, function)
    except ValueError as problem:
        raise FieldError(place, str(problem)) from None
    if script.is_python and not script.code.function:
        return script._replace(code=replace(script.code, source=_AS_PROGRAM, function="main"))
    return script


def made_prompt(script: Script, config: Any, variables: Json, scripts: Scripts | None) -> str:
    if scripts is None:
        return _stand_in(script, variables)
    provider = {"id": "hillgate", "label": "hillgate"}
    context = {"vars": variables, "provider": provider, "config": settle(config or {})}
    result = _call(script, [context], scripts, "A prompt")
    result = result.get("prompt", result) if isinstance(result, dict) else result
    if not isinstance(result, str | list | dict):
        raise FieldError("prompts", f"{script.name} returned no prompt. Return text or messages.")
    return as_text(result)


def made_variable(
    script: Script, name: str, prompt: str, variables: Json, scripts: Scripts | None
) -> Any:
    if scripts is None:
        return _stand_in(script, variables)
    match result := _call(script, [name, prompt, variables], scripts, f"The variable {name}"):
        case {"output": output} if output and not result.get("error"):
            return output.strip() if script.is_python and isinstance(output, str) else output
        case {"error": error}:
            raise FieldError(f"vars.{name}", f"{script.name} reported {error}. Correct that.")
    raise FieldError(f"vars.{name}", f"{script.name} gave no value. Return {{output: VALUE}}.")


def made_tests(script: Script, config: Any, scripts: Scripts) -> list[Any]:
    tests = _call(script, [] if config is None else [settle(config)], scripts, "The tests")
    if not (tests and isinstance(tests, list)):
        raise FieldError("tests", f"{script.name} made no tests. Return a list of them.")
    return tests


def _stand_in(script: Script, variables: Json) -> str:
    return f"What {script.name} returns for variables {letters_digest(variables)}"


def _call(script: Script, arguments: list[Any], scripts: Scripts, what: str) -> Any:
    scripts.load(script, script.name)
    try:
        return scripts.call(script, arguments)
    except CheckError as error:
        raise HillgateError(f"{what} could not be built: {error}. Correct the code.") from None
