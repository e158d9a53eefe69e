"""A weather agent on OpenAI's SDK. It reads a question and prints the answer."""

import json
import sys

from openai import OpenAI

INSTRUCTIONS = "You report the weather.\nLook it up before you answer."
SKIES = {"Oslo": "snowy", "Lima": "sunny"}
TOOL = {
    "name": "get_weather",
    "description": "Looks up a city's weather.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


def get_weather(city):
    return SKIES.get(city, "unknown")


def answer(question):
    client = OpenAI()
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": question}]
    while True:
        completion = client.chat.completions.create(
            model="gpt-4.1-mini", messages=messages, tools=[{"type": "function", "function": TOOL}]
        )
        message = completion.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = get_weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


if __name__ == "__main__":
    print(answer(sys.stdin.read().strip()))
