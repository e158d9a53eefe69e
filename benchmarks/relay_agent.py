"""A worker that calls its model as often as the prompt says, over one kept connection.

With `--timed` it answers with the seconds that each call took.
"""

import http.client
import json
import os
import sys
import time
from urllib.parse import urlsplit

SYSTEM = "Answer the customer's question, and keep to the shop's rules. " * 64
TOOLS = [{"type": "function", "function": {"name": "look_up"}}]

url = urlsplit(os.environ["OPENAI_BASE_URL"])
connection = http.client.HTTPConnection(url.netloc)
headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}

for line in sys.stdin:
    prompt, taken = json.loads(line)["prompt"], []
    for step in range(int(prompt.split()[0])):
        messages = [{"role": "system", "content": SYSTEM}]
        messages.append({"role": "user", "content": f"{prompt}, step {step}"})
        body = json.dumps({"model": "scripted", "messages": messages, "tools": TOOLS}).encode()
        started = time.perf_counter()
        connection.request("POST", f"{url.path}/chat/completions", body, headers)
        answer = json.load(connection.getresponse())["choices"][0]["message"]["content"]
        taken.append(time.perf_counter() - started)
    print(json.dumps({"output": json.dumps(taken) if "--timed" in sys.argv else answer}))
