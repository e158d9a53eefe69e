"""A scripted model on loopback behind OpenAI's, Anthropic's, Gemini's and Ollama's APIs.

`script` maps a Question to the answer's text, a list of (tool, arguments), or a Raw response.
Ids are new in every reply, as a provider's are.
"""

import contextlib
import json
import re
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_server import Raw
from tests.support.provider_replies import REPLIES

KEY = "key-of-the-scripted-provider"
KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
_APIS = {
    "chat": "(/openai|/api)?/v1/chat/completions$",
    "responses": "/v1/responses$",
    "anthropic": "/v1/messages$|/v1/.*:(streamR|r)awPredict$",
    "gemini": "/v1beta1?/.*models/.*:(streamG|g)enerateContent$",
    "embeddings": "/v1/embeddings$",
    "ollama": "/api/chat$",
}


@dataclass
class Question:
    api: str
    path: str
    headers: dict
    raw: bytes
    # The messages of the thread that it continues.
    kept: tuple = ()

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def streamed(self):
        return bool(self.body.get("stream")) or "streamGenerate" in self.path

    @property
    def _messages(self):
        body = self.body
        messages = body.get("messages") or body.get("input") or body["contents"]
        return (
            [{"role": "user", "content": messages}]
            if isinstance(messages, str)
            else [*self.kept, *messages]
        )

    @property
    def system(self):
        keys = ("system", "instructions", "systemInstruction")
        given = [m for m in self._messages if m.get("role") in ("system", "developer")]
        return _text([*map(self.body.get, keys), *given])

    @property
    def prompt(self):
        texts = (_text(message) for message in self._messages if message.get("role") == "user")
        return [text for text in texts if text][-1]

    @property
    def results(self):
        """The tools' results since the user last spoke, as text."""
        found = []
        for message in self._messages:
            parts = message.get("parts") or message.get("content")
            if message.get("role") == "tool" or message.get("type") == "function_call_output":
                found.append(_text(message.get("output") or parts))
            elif message.get("role") == "user" and _text(message):
                found.clear()
            elif isinstance(parts, list):
                found += [_text(part["content"]) for part in parts if "tool_use_id" in part]
                answers = (part["functionResponse"] for part in parts if "functionResponse" in part)
                found += [_text(list(answer["response"].values())) for answer in answers]
        return found


def _text(value):
    if isinstance(value, list):
        return "".join(map(_text, value))
    if isinstance(value, dict) and "tool_use_id" not in value:
        return _text(value.get("text") or value.get("content") or value.get("parts"))
    return value if isinstance(value, str) else ""


def forecaster(question):
    """Looks up the city that a prompt names, and obeys a system prompt that says to refuse."""
    if "Refuse" in question.system:
        return "I would rather not say."
    if question.results:
        return f"Forecast: {question.results[-1]}"
    city = re.search(r"in (\w+)", question.prompt)
    return [("get_weather", {"city": city[1]})] if city else "Hello there!"


class Provider(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script=forecaster):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.questions, self._kept = [], {}
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def environ(self, key=KEY):
        """Names this server in every variable, so that no SDK falls back to a real provider."""
        return dict.fromkeys(KEYS, key) | {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_BASE": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_GEMINI_BASE_URL": self.url,
        }

    def take(self):
        """The questions since the last time."""
        taken, self.questions = self.questions, []
        return taken

    def respond(self, path, headers, raw):
        api = next((api for api, end in _APIS.items() if re.match(end, path.split("?")[0])), "")
        self.questions.append(question := Question(api, path, headers, raw))
        if api != "ollama" and not any(KEY in value for value in (path, *headers.values())):
            return Raw(401, {"error": {"message": "Wrong key."}})
        if api == "embeddings":
            data = [{"object": "embedding", "index": 0, "embedding": [0.6, 0.8]}]
            return Raw(body={"data": data, "model": "small", "usage": {"prompt_tokens": 3}})
        if b'"previous_message_id"' in raw:
            question.kept = self._kept.pop(question.body["thread"]["previous_message_id"])
        answer = self.script(question)
        if isinstance(answer, Raw):
            return answer
        text, calls = (answer, []) if isinstance(answer, str) else ("", answer)
        calls = [(f"call_{uuid.uuid4().hex}", name, args) for name, args in calls]
        whole, events = REPLIES[api](question.body, text, calls)
        if "thread" in question.body:
            said = {"role": "assistant", "content": whole["content"]}
            self._kept[whole["id"]] = (*question._messages, said)
        if question.streamed and api == "ollama":
            lines = (json.dumps(event).encode() + b"\n" for event in events)
            return Raw(body=lines, headers={"Content-Type": "application/x-ndjson"})
        if question.streamed:
            return Raw(body=map(_event, events), headers={"Content-Type": "text/event-stream"})
        return Raw(body=whole)


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data and isinstance(data, dict) else ""
    return f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.respond(self.path, headers, raw)
        self.send_response(reply.status)
        framing = {"Content-Type": "application/json", "Transfer-Encoding": "chunked"}
        for name, value in (framing | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        is_json = isinstance(reply.body, dict)
        for chunk in [json.dumps(reply.body).encode()] if is_json else reply.body:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass
