"""The weather agent of docs/walkthrough.md. It calls the model at OPENAI_BASE_URL."""

import argparse
import json
import os
import sys
import urllib.request
from pathlib import Path

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "parameters": CITY}}]


def get_weather(city):
    # The flaw that the base already has: every other city gets the same made-up reading.
    return "60°F and foggy" if city == "San Francisco" else "90°F and sunny"


def ask(model, messages):
    body = json.dumps({"model": model, "messages": messages, "tools": TOOLS}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]


def answer(question, system_prompt, model):
    messages = [{"role": "system", "content": system_prompt}, {"role": "user", "content": question}]
    calls = []
    while (message := ask(model, messages)).get("tool_calls"):
        messages.append(message)
        for call in message["tool_calls"]:
            args = json.loads(call["function"]["arguments"])
            reading = get_weather(**args)
            calls.append({"name": "get_weather", "args": args, "result": reading})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": reading})
    return {"output": message["content"], "tool_calls": calls}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompt", type=Path, default="weather.txt")
    parser.add_argument("--model", default="large")
    options = parser.parse_args()
    for line in sys.stdin:
        reply = answer(json.loads(line)["prompt"], options.prompt.read_text(), options.model)
        print(json.dumps(reply), flush=True)
