"""promptfoo's assertions that are code, and its transforms of an answer."""

from typing import Any

from msgspec.json import encode
from msgspec.structs import replace

from hillgate.evals.grading.checks.groups import all_of
from hillgate.evals.grading.declaration import Written, assertion_of, declare
from hillgate.evals.grading.findings import Exchange, Finding, explanation_in, quoted
from hillgate.evals.grading.functions import letters_digest
from hillgate.evals.grading.instances import calls_of, own_fields
from hillgate.evals.grading.scripts import Script, Scripts, scripts_of, sources_digest
from hillgate.results.model import Assertion, Case
from hillgate.system.documents import fields, spelling
from hillgate.system.errors import CheckError

_CODE = fields.text("Code, or file://PATH with :NAME if need be.")
_TRANSFORMS = {"transforms": fields.list_of("A list of code that changes the answer.", _CODE)}
_OPTIONS = {
    "threshold": fields.number("The lowest score that passes."),
    "config": fields.typed("object", "What the code gets as context.config, as an object."),
    **_TRANSFORMS,
}


def _pinned(written: Written, case: Case) -> Written:
    source = sources_digest(scripts_of(assertion_of(written), case))
    return written | {"source": source, "reads": letters_digest(own_fields(case))}


def _context(exchange: Exchange) -> dict[str, Any]:
    case, reply = exchange.case, exchange.reply
    own, usage = own_fields(case), reply.usage
    counts = usage and {"prompt": usage.input_tokens, "completion": usage.output_tokens}
    response = {
        "output": reply.output,
        "metadata": reply.metadata,
        "tokenUsage": counts and counts | {"total": sum(counts.values())},
        "cost": reply.cost_usd,
        "toolCalls": calls_of(reply),
    }
    return {
        "prompt": exchange.turn.prompt,
        "vars": own.get("vars", own),
        "test": own | {"description": case.id},
        "metadata": reply.metadata,
        "providerResponse": response,
    }


def _transformed(transforms: list[Script], exchange: Exchange) -> Any:
    output = exchange.reply.output
    for script in transforms:
        context = _context(exchange) | {"prompt": {"label": exchange.turn.prompt}}
        if (output := exchange.service(Scripts).call(script, [output, context])) is None:
            raise CheckError(
                f"the transform {script.name} returned nothing; the answer is text, so for a "
                "field of it, start from JSON.parse(output)"
            )
    return output


def _run(assertion: Assertion, exchange: Exchange) -> Finding:
    *transforms, script = scripts_of(assertion, exchange.case)
    context = _context(exchange) | {"config": assertion.options.get("config", {})}
    result = exchange.service(Scripts).call(script, [_transformed(transforms, exchange), context])
    if script.is_python and isinstance(result, str):
        result = spelling.unpacked(result if result.startswith("{") else result.lower())
    limit, why = assertion.threshold, ""
    match result:
        case bool(passed):
            pass
        case int() | float():
            passed = result > 0 if limit is None else result >= limit
        case {"pass": bool(passed)} | {"pass_": bool(passed)}:
            why = explanation_in(result)
            # Only promptfoo's Python holds such a verdict's score to the threshold.
            if script.is_python and limit is not None and not result.get("score", 0) >= limit:
                passed, why = False, f"its score is below {limit:g}. {why}".strip()
        case _:
            raise CheckError(
                f"{script.name} must return a boolean, a number or an object with pass, but "
                f"returned {quoted(result)}"
            )
    reason = f"{script.name}: {why}" if why else f"{script.name} returned {quoted(result)}"
    return Finding(passed, reason, script.name, detail=why or None)


_ABOUT: dict[str, Any] = {"value": _CODE, "options": _OPTIONS, "pin": _pinned, "service": Scripts}
_SAYS_SO = "[promptfoo's {} assertion](formats.md#promptfoos-code) passes."
JAVASCRIPT = declare(_SAYS_SO.format("JavaScript"), "promptfoo_javascript", **_ABOUT)(_run)
PYTHON = declare(_SAYS_SO.format("Python"), "promptfoo_python", **_ABOUT)(_run)


@declare(
    "The checks pass on what [promptfoo's transforms](formats.md#promptfoos-code) return.",
    value=all_of.value,
    options=_TRANSFORMS,
    faults=all_of.faults,
    pin=_pinned,
    is_group=True,
    service=Scripts,
)
def promptfoo_transform(group: Assertion, exchange: Exchange) -> Finding:
    output = _transformed(scripts_of(group, exchange.case), exchange)
    reply = replace(
        exchange.reply, output=output if isinstance(output, str) else encode(output).decode()
    )
    replies = [*exchange.replies[: exchange.index], reply]
    return all_of.check(
        group, replace(exchange, reply=reply, replies=replies, whole_replies=replies)
    )
