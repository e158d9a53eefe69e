"""What the agents here share. Tests rewrite the marked values to play a pull request."""

import json
import sys
from pathlib import Path

INSTRUCTIONS = "You report the weather.\nAlways look it up first."
SKIES = {"Oslo": "snowy", "Lima": "sunny"}


def get_weather(city: str) -> str:
    """Looks up a city's weather."""
    with Path("ran.log").open("a") as log:
        log.write(f"{city}\n")
    return SKIES[city]


def tidy(answer):
    return answer.strip()


def requests():
    """Each prompt starts with the API to use, and whether to stream: "chat+ Weather in Oslo?"."""
    for line in sys.stdin:
        request = json.loads(line)
        mode, _, prompt = request["prompt"].partition(" ")
        yield mode.rstrip("+"), mode.endswith("+"), prompt


def reply(answer):
    print(json.dumps({"output": tidy(answer)}))
