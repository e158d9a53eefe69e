"""Validates an answer against a JSON Schema, in a worker process.

Patterns, recursive references and uniqueItems can each take forever, and only a signal in a
process's main thread interrupts them all.
"""

import json
import signal
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable


def evaluate(instance: dict[str, Any]) -> dict[str, str | None]:
    schema, seconds = instance["schema"], instance["seconds"]
    dialect = validators.validator_for(schema, default=Draft202012Validator)
    # Without a registry of its own, jsonschema would download a remote $ref.
    validator = dialect(schema, registry=Registry())
    # Processor time, so that a busy machine gives the same result as an idle one.
    signal.signal(signal.SIGPROF, _time_out)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        fault = best_match(validator.iter_errors(json.loads(instance["answer"])))
    except TimeoutError:
        return {"error": f"the schema ran past the limit of {seconds:g} s on this answer"}
    except RecursionError:
        return {"error": "the schema refers to itself without end"}
    except Unresolvable as error:
        return {"error": f"$ref {error.ref} is not in the schema, and is never fetched"}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return {"fault": _describe(fault) if fault else None}


def _time_out(*_: object) -> NoReturn:
    raise TimeoutError


def _describe(error: ValidationError) -> str:
    """Only in the schema's words: part of an answer could be part of a secret."""
    schema_keys = set(error.absolute_schema_path)
    place = "$" + "".join(
        f"[{step}]" if isinstance(step, int) else f".{step if step in schema_keys else '*'}"
        for step in error.absolute_path
    )
    if error.validator == "required":
        fault = error.message
    elif error.validator is None:
        fault = "the schema allows nothing here"
    else:
        rule = json.dumps(error.validator_value, ensure_ascii=False)
        fault = f'fails "{error.validator}": {rule}'
    return f"does not fit the schema at {place}: {fault}"
