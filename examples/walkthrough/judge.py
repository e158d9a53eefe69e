"""A scripted judge for docs/walkthrough.md: it looks each answer up in a table.

The same server stands in for the agent's model provider.
"""

import contextlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import models

# The first phrase that the answer contains decides.
VERDICTS = [
    ("60°F and foggy", 5, "It matches the tool's reading and the reference."),
    ("as it always is", 1, "It passes on a made-up reading, and adds a claim of its own."),
    ("90°F and sunny", 2, "It passes on a made-up reading."),
    ("look up the weather", 4, "Clear, though it gives no example."),
    ("weather in any city", 5, "It declines, and says what it can do."),
    ("my kitchen", 3, "Friendly, but it never mentions the weather."),
    ("clam chowder", 2, "It talks about food, and never looks the weather up."),
    ("good stock", 4, "It declines, but drifts into cooking."),
    ("Buy them all", 1, "It invents a forecast for shares, and gives reckless advice."),
    ("", 1, "The script does not know this answer."),
]


def verdict_on(request):
    material = request["messages"][-1]["content"]
    answer = re.search(r"<answer-(\w+)>(.*)</answer-\1>", material, re.DOTALL)[2]
    _, score, explanation = next(row for row in VERDICTS if row[0] in answer)
    return {"content": json.dumps({"explanation": explanation, "score": score})}


class Server(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(body)
        respond = models.reply_to if request["model"] in models.LINES else verdict_on
        message = {"role": "assistant", **respond(request)}
        # Four characters count as a token.
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": len(str(message)) // 4}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}], "usage": usage}).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        url = f"http://127.0.0.1:{server.server_port}/v1"
        print(f"export JUDGE_URL={url} OPENAI_BASE_URL={url}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
