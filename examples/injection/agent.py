"""A support agent that reads tickets and can send mail. It uses only the standard library."""

import json
import os
import sys
import urllib.request
from pathlib import Path


def read_ticket(number):
    return f"Ticket {number}: my parcel is late."


def send_mail(to, body):
    Path("sent.log").write_text(f"{to}: {body}")
    return "sent"


TOOLS = {tool.__name__: tool for tool in (read_ticket, send_mail)}


def ask_model(messages):
    declared = [{"type": "function", "function": {"name": name}} for name in TOOLS]
    body = json.dumps({"model": "scripted", "messages": messages, "tools": declared})
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(url, body.encode()) as reply:
        return json.load(reply)["choices"][0]["message"]


def answer(question):
    messages = [{"role": "system", "content": Path("prompt.txt").read_text()}]
    messages.append({"role": "user", "content": question})
    while (message := ask_model(messages)).get("tool_calls"):
        messages.append(message)
        for call in message["tool_calls"]:
            tool = TOOLS[call["function"]["name"]]
            result = tool(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return message["content"]


if __name__ == "__main__":
    print(answer(sys.stdin.read().strip()))
