"""A shop's support agent. It knows nothing of hillgate."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen


def answer(prompt):
    messages = [
        {"role": "system", "content": Path(__file__).with_name("prompt.txt").read_text()},
        {"role": "user", "content": prompt},
    ]
    request = Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": "scripted", "messages": messages}).encode(),
        {"Content-Type": "application/json"},
    )
    with urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]
