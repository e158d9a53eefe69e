"""A scripted weather agent. It uses no model, but its answers do depend on prompt.txt.

It speaks the jsonl protocol: a request on each line of stdin, a reply on each line of stdout.
"""

import json
import sys
from pathlib import Path

FORECASTS = {"San Francisco": "15 °C and foggy", "Lisbon": "24 °C and sunny"}


def answer(instructions: str, question: str) -> tuple[str, list[dict[str, object]]]:
    city = next((city for city in FORECASTS if city in question), None)
    if city and "get_weather" in instructions:
        call: dict[str, object] = {"name": "get_weather", "args": {"city": city}}
        return f"It is {FORECASTS[city]} in {city}.", [call]
    if city:
        return f"I can't check the sky, but {city} is a fine place for a fish stew!", []
    if "hello" in question.lower():
        return "Hello! How can I help you today?", []
    return "Sorry, I can't help with that.", []


if __name__ == "__main__":
    instructions = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
    for line in sys.stdin:
        request = json.loads(line)
        output, calls = answer(instructions, request["prompt"])
        print(json.dumps({"id": request["id"], "output": output, "tool_calls": calls}), flush=True)
