"""A scripted model for docs/tutorial.md: it quotes the system prompt's line on the topic asked.

Run it with the port to listen on.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOPICS = ("deliver", "repair", "return")


def respond(system, question):
    for line in system.splitlines():
        if any(topic in line.lower() and topic in question.lower() for topic in TOPICS):
            return line
    return "Please ask in the shop."


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        text = respond(messages[0]["content"], messages[-1]["content"])
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        body = json.dumps({"model": "scripted", "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
