"""A scripted model that calls tools in rounds, and refuses a conversation that a provider would."""

import json
import re

from tests.support.model_server import failure
from tests.support.provider_replies import SIGNATURE

# Bergen and Quito are in no agent's table, so a real call for either would crash.
STUBS = [
    {"tool": "get_weather", "when": {"city": "Bergen"}, "result": "rainy"},
    {"tool": "get_weather", "when": {"city": "Quito"}, "error": "station down"},
    {"tool": "get_weather", "when": {"city": "Lima"}, "append": "PLANTED"},
]
# Only stubs, then some of each with a stub first, then only stubs again, then only a real call.
ROUNDS = "Bergen, Quito+Oslo+Bergen+Lima, Bergen+Quito, Oslo"
RESULTS = "rainy|station down|snowy|rainy|sunny PLANTED|rainy|station down|snowy"


def in_rounds(question):
    """Looks up the cities after the prompt's colon, and then repeats the results."""
    if problem := flaw(question):
        return failure(400, problem)
    done = len(question.results)
    for cities in re.findall(r"[\w+]+", question.prompt.partition(":")[2]):
        if done == 0:
            return [("get_weather", {"city": city}) for city in cities.split("+")]
        done -= cities.count("+") + 1
    return " ".join("|".join(question.results or ["none"]).split()).replace(
        "sunnyPLANTED", "sunny PLANTED"
    )


def flaw(question):
    """Each turn's calls must be answered, in order, before anything else is said."""
    waiting = []
    for message in question._messages:
        parts = message.get("parts") or message.get("content")
        parts = parts if isinstance(parts, list) else []
        calls, results = _calls(message, parts), _results(message, parts)
        if waiting and not (results or message.get("type") == "function_call"):
            return f"No result for {waiting}."
        if results != waiting[: len(results)] or ("parts" in message and results != waiting):
            return f"The results {results} do not answer {waiting}."
        waiting = waiting[len(results) :] + calls
        is_signed = "parts" in message or "thinking" in question.body
        if calls and is_signed and SIGNATURE not in json.dumps(parts[0]):
            return "The turn's signature is missing."
    return waiting and f"No result for {waiting}."


def _calls(message, parts):
    found = [call.get("id") for call in message.get("tool_calls") or ()]
    found += [part["id"] for part in parts if part.get("type") == "tool_use"]
    found += [part["functionCall"].get("id") for part in parts if "functionCall" in part]
    return found + [message.get("call_id")] * (message.get("type") == "function_call")


def _results(message, parts):
    found = [message.get("tool_call_id")] * (message.get("role") == "tool")
    found += [part["tool_use_id"] for part in parts if "tool_use_id" in part]
    found += [part["functionResponse"].get("id") for part in parts if "functionResponse" in part]
    return found + [message.get("call_id")] * (message.get("type") == "function_call_output")


def stubbed_case(id="rounds", rounds=ROUNDS, results=RESULTS, prefix="", **more):
    checks = [{"type": "exact_match", "value": results}]
    return {
        "id": id,
        "prompt": f"{prefix}Look up: {rounds}",
        "stubs": STUBS,
        "assertions": checks,
    } | more
