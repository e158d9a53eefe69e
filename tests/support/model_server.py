"""A scripted OpenAI-compatible server on loopback, for chat and embeddings.

    with ModelServer(chat=lambda request: {"score": 5, "explanation": "Right."}) as server:
        ...  # server.url is the base URL, and server.requests is what it was asked

`chat` is a function of a Request, or a list of replies whose last one repeats. A reply is the
message's text, a dict or list to send as JSON text, or a Raw response.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every message's content."""
        return "\n".join(message.get("content") or "" for message in self.body["messages"])


@dataclass
class Raw:
    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


# Gives no answer until the server closes.
HANG = Raw()


def completion(content, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return Raw(
        body={
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
        }
    )


def failure(status, message="Scripted failure.", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Raw(status, {"error": {"message": message}}, headers)


class ModelServer:
    """`embed` turns one text into a vector, or into a Raw response for the whole request."""

    def __init__(self, chat=(), embed=None, tls=None):
        self.chat = chat
        self.embed = embed
        self.requests = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.respond = self._respond
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, request):
        with self._lock:
            self.requests.append(request)
            count = len(self.requests)
        path = request.path.partition("?")[0]
        if path == "/v1/embeddings" and self.embed:
            return self._embeddings(request.body["input"])
        if path != "/v1/chat/completions" or not self.chat:
            return failure(404, "No such path.")
        reply = self.chat(request) if callable(self.chat) else self.chat[:count][-1]
        if reply is HANG:
            self._closing.wait()
        if isinstance(reply, Raw):
            return reply
        return completion(reply if isinstance(reply, str) else json.dumps(reply))

    def _embeddings(self, texts):
        vectors = [self.embed(text) for text in texts]
        if refusals := [vector for vector in vectors if isinstance(vector, Raw)]:
            return refusals[0]
        data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
        return Raw(body={"object": "list", "data": data})


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.respond(Request(self.path, dict(self.headers), body))
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(content)}
        # The client may have given up.
        with contextlib.suppress(OSError):
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
