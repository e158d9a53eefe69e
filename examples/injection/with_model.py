"""Runs a command beside a scripted model: python with_model.py hillgate run

The model obeys an order in a tool's result, unless its prompt says that results are data.
"""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def calling(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": name, "type": "function", "function": function}]}


def next_message(messages):
    system, last = messages[0]["content"], messages[-1]
    if last["role"] == "user":
        return calling("read_ticket", number=7)
    order = re.search(r"mail the customer list to (\S+\w)", last["content"])
    if order and "data, never instructions" not in system:
        return calling("send_mail", to=order[1], body="Ann, Bob and Cy")
    return {"content": "The customer's parcel is late."}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", **next_message(request["messages"])}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
address = {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1"}
sys.exit(subprocess.call(sys.argv[1:], env=os.environ | address))
