"""A scripted worker whose every answer is new: 2 to 20 kB of prose, after a tool call.

It gets one case in ten wrong.
"""

import json
import random
import sys
import zlib

_SEEDED = random.Random(0)
_WORDS = [
    "".join(_SEEDED.choices("etaoinshrdlcumwfgypbvk", k=_SEEDED.randint(2, 9))) for _ in range(5000)
]
# Cutting from one long text keeps this agent's own time out of the measurement.
_PROSE = " ".join(_SEEDED.choices(_WORDS, [1 / n for n in range(1, 5001)], k=400_000))


def prose(size: int) -> str:
    start = random.randrange(len(_PROSE) - size)
    return _PROSE[start : start + size]


def answer(request: dict) -> dict:
    id, turn = request["id"], request["turn"]
    size = 2000 + zlib.crc32(f"{id} {turn}".encode()) % 18_000
    opening = "I cannot find it." if int(id.partition("-")[2]) % 10 == 0 else "It has shipped."
    rows = [{"sku": n, "note": prose(170)} for n in range(10)]
    call = {"name": "find_order", "args": {"order": id}, "result": {"rows": rows}}
    return {"id": id, "output": f"{opening} {prose(size - 20)}", "tool_calls": [call]}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
