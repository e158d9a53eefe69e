"""Traces of OpenTelemetry, ADK, Langfuse and Braintrust: many spans for each user's message."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hillgate.evals.datasets.drafts import Json
from hillgate.evals.datasets.foreign import as_text
from hillgate.evals.datasets.logs.conversations import Conversation, attempted, calling, longest
from hillgate.evals.datasets.logs.messages import first_of, instructions_in, messages_in
from hillgate.evals.grading.declaration import listed
from hillgate.system.documents.spelling import unpacked

_WRAPPERS = ("resourceSpans", "batches", "scopeSpans", "spans", "data", "events", "rows", "traces")
_TRACE = ("root_span_id", "traceId", "traceID", "trace_id")
_ADK = "gcp.vertex.agent."
# The names under which the several conventions keep each part of a span.
_INPUT = ("gen_ai.input.messages", f"{_ADK}llm_request", "gen_ai.prompt", "input.value", "input")
_OUTPUT = ("gen_ai.output.messages", f"{_ADK}llm_response", "gen_ai.completion", "final_result")
_ARGUMENTS = ("gen_ai.tool.call.arguments", f"{_ADK}tool_call_args", "tool_arguments")
_RESULT = ("gen_ai.tool.call.result", f"{_ADK}tool_response", "tool_response")
_SESSION = ("gen_ai.conversation.id", f"{_ADK}session_id", "session.id", "sessionId", "session_id")
_START = ("startTimeUnixNano", "startTime", "start_time", "timestamp", "created")
_PARENT = (
    *("parentSpanId", "parent_span_id", "parent_id", "references", "span_parents"),
    *("parentObservationId", "parent_observation_id"),
)
_STORED_TRACE = {"id", "timestamp", "session_id", "input"}
# In a table, these are JSON in a cell.
_NESTED = ("span_attributes", "span_parents", "metrics")
_KIND = ("gen_ai.operation.name", "openinference.span.kind", "type")
_MODEL_KINDS = ("chat", "generate_content", "text_completion", "generation", "llm")
_NUMBERED = re.compile(r"(gen_ai\.(?:prompt|completion))\.(\d+)\.(?:tool_calls\.(\d+)\.)?(\w+)")


class Span(NamedTuple):
    place: str
    trace: str
    # Its own fields and its attributes, as one object.
    fields: Json

    def get(self, *names: str) -> Any:
        return first_of(self.fields, *names)

    @property
    def kind(self) -> str:
        kind = str(self.get(*_KIND)).lower()
        if kind in ("execute_tool", "tool") or self.get("gen_ai.tool.name"):
            return "tool"
        is_unnamed_call = kind == "none" and self.get(*_INPUT[:3])
        return "model" if kind in _MODEL_KINDS or is_unnamed_call else "other"

    @property
    def start(self) -> tuple[int, str]:
        """Sorts counts and ISO dates alike."""
        start = str(first_of(self.get("metrics"), "start") or self.get(*_START) or "")
        return len(start.partition(".")[0].rstrip("Z")), start

    @property
    def output(self) -> Any:
        return self.get(*_OUTPUT, "output.value", "output")


def spans_in(entry: Any, place: str, trace: Any = None) -> Iterator[Span]:
    """Nothing for an entry that is no trace, span or export of them."""
    if not isinstance(entry, dict) or first_of(entry, "request", "response", "messages"):
        return
    if isinstance(entry.get("trace"), dict):
        entry = entry["trace"] | {key: entry[key] for key in ["observations"] if key in entry}
    trace = first_of(entry, *_TRACE) or first_of(entry.get("context"), "trace_id") or trace
    is_trace = entry.keys() & {"observations", "sessionId"} or entry.keys() >= _STORED_TRACE
    if not trace and is_trace and "traces" not in entry:
        # Langfuse's trace is no span, but stands for the outermost.
        trace, entry = entry.get("id"), entry | {"is_trace": True}
    if is_span := trace and "spans" not in entry:
        yield Span(place, str(trace), _fields(entry))
    for key in ["observations"] if is_span else _WRAPPERS:
        for inner in listed(entry.get(key)):
            yield from spans_in(inner, place, trace)


def _fields(span: Json) -> Json:
    fields = span | {name: unpacked(span[name]) for name in _NESTED if name in span}
    events = (first_of(event, "attributes") for event in listed(span.get("events")))
    for given in (*events, *map(fields.get, ("span_attributes", "attributes", "tags"))):
        fields |= given if isinstance(given, dict) else _plain({"kvlistValue": {"values": given}})
    # An older convention has an attribute for each field of each message.
    numbered: dict[str, dict[int, Json]] = defaultdict(lambda: defaultdict(dict))
    for found in filter(None, map(_NUMBERED.fullmatch, fields)):
        holder = numbered[found[1]][int(found[2])]
        if found[3]:
            calls = holder.setdefault("tool_calls", [])
            calls += [{} for _ in range(len(calls), min(int(found[3]), 999) + 1)]
            holder = calls[int(found[3])]
        holder[found[4]] = fields[found[0]]
    fields |= {name: [each[n] for n in sorted(each)] for name, each in numbered.items()}
    # ADK fills the fields that a span lacks with an empty object.
    return {name: value for name, value in fields.items() if value != "{}"}


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    match value:
        case {"kvlistValue": {"values": pairs}}:
            pairs = (pair for pair in listed(pairs) if first_of(pair, "key"))
            return {pair["key"]: _plain(pair.get("value")) for pair in pairs}
        case {"arrayValue": array}:
            return list(map(_plain, array.get("values", ())))
        case {"intValue": number}:
            return int(number)
    return next(iter(value.values()), None) if isinstance(value, dict) else value


def conversations_in(spans: Sequence[Span]) -> Iterator[Conversation]:
    """One for each trace. It carries on from the session's last, unless it has its own history."""
    traces, sessions = defaultdict(list), dict[str, list[Json]]()
    for span in sorted(spans, key=lambda span: span.start):
        # Braintrust keeps a judge's calls in the trace that they score.
        if span.get("purpose") != "scorer":
            traces[span.trace].append(span)
    for id, members in traces.items():
        with attempted(f"{members[0].place}: trace {id}") as conversation:
            _read_trace(members, conversation)
            session = next(filter(None, (span.get(*_SESSION) for span in members)), None)
            if session and (said := conversation.messages):
                own = [message for message in said if message["role"] != "system"]
                if sum(message["role"] == "user" for message in own) == 1:
                    system = [message for message in said if message["role"] == "system"]
                    own = sessions.get(session, []) + own
                    conversation.messages = system + own
                sessions[session] = own
        yield conversation


def _read_trace(spans: list[Span], whole: Conversation) -> None:
    """The outermost span knows what the user sent and got. The model's calls know the rest."""
    calls = [call for span in spans if span.kind == "model" and (call := _exchange(span)).asked]
    # Two libraries may each have logged the same call.
    final = list({(call.marks[-1], *_call_ids(call)): call for call in longest(calls)}.values())
    # The first call has the user's message, and the last that continues it has all the turns.
    main = next((call for call in final if calls[0].marks[-1] in call.marks), Conversation(""))
    roots = [s for s in spans if s.kind == "other" and not s.get(*_PARENT)]
    roots.sort(key=lambda span: not span.get("is_trace"))
    outer = next((found for found in map(_exchange, roots) if found.asked), Conversation(""))
    is_same = len(outer.asked) < 2 and outer.asked[-1:] in ([], main.asked[-1:])
    whole.messages = main.asked if is_same else outer.asked

    tools = [span for span in spans if span.kind == "tool"]
    steps = [m for call in final or [outer] for m in call.answered if _is_about_tools(m)]
    for n, span in enumerate(() if steps else tools):
        name, given = span.get("gen_ai.tool.name", "name"), span.get(*_ARGUMENTS, *_INPUT[3:])
        given = first_of(unpacked(given), "kwargs") or given
        steps += calling(name, given, span.get(*_RESULT) or span.output, f"call_{n}")
    whole.messages += steps
    if answer := outer.answer or (calls[-1].answer if calls else ""):
        whole.messages.append({"role": "assistant", "content": answer})
    whole.shows_calls = bool(calls or steps)
    whole.id = next((span.trace for span in roots if span.get("is_trace")), None)


def _exchange(span: Span) -> Conversation:
    said = instructions_in(unpacked(span.get("gen_ai.system_instructions")))
    # Arguments that hold no message are no prompt, also when they are stored as text.
    given = span.get(*_INPUT)
    asked = messages_in(held if isinstance(held := unpacked(given), dict) else given, "user")
    answered = messages_in(span.output, "assistant")
    # A graph's output is its whole state, which repeats the input.
    is_whole = any(message["role"] == "user" for message in answered)
    if span.output and not answered and span.kind == "other":
        answered = [{"role": "assistant", "content": as_text(span.output)}]
    return Conversation(span.place, said + (answered if is_whole else asked + answered))


def _call_ids(call: Conversation) -> list[str]:
    return [str(one["id"]) for message in call.messages for one in message.get("tool_calls", ())]


def _is_about_tools(message: Json) -> bool:
    return message["role"] == "tool" or "tool_calls" in message
