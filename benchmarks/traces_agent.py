"""A worker with a 20 kB system prompt and 30 tools. Each tool result is 2 kB of new text."""

import http.client
import json
import os
import random
import sys
from urllib.parse import urlsplit

SYSTEM = "Answer the customer's question, and keep to the shop's rules. " * 320
ABOUT = "Looks something up in one of the shop's systems. " * 12
TOOLS = [
    {"type": "function", "function": {"name": f"tool_{n}", "description": ABOUT}} for n in range(30)
]
WORDS = SYSTEM.split()[:10]

url = urlsplit(os.environ["OPENAI_BASE_URL"])
connection = http.client.HTTPConnection(url.netloc)
headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}


def ask(messages: list[dict]) -> dict:
    body = json.dumps({"model": "scripted", "messages": messages, "tools": TOOLS}).encode()
    connection.request("POST", f"{url.path}/chat/completions", body, headers)
    return json.load(connection.getresponse())["choices"][0]["message"]


for line in sys.stdin:
    prompt = json.loads(line)["prompt"]
    chance = random.Random(prompt)
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": prompt}]
    while (said := ask(messages)).get("tool_calls"):
        found, id = " ".join(chance.choices(WORDS, k=330)), said["tool_calls"][0]["id"]
        messages += [said, {"role": "tool", "tool_call_id": id, "content": found}]
    print(json.dumps({"output": said["content"]}), flush=True)
