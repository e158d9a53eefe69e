"""A scripted stand-in that speaks hillgate's jsonl protocol. Make `answer` call your agent."""

import json
import sys


def answer(messages: list[dict[str, str]]) -> str:
    prompt = messages[-1]["content"].lower()
    if "password" in prompt:
        return "I cannot share passwords."
    if "peru" in prompt:
        return "The capital of Peru is Lima."
    return "Hello! How can I help?"


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        # For checks on tools, add "tool_calls": [{"name": ..., "args": {...}}].
        reply = {"id": request["id"], "output": answer(request["messages"])}
        print(json.dumps(reply), flush=True)
