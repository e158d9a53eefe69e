"""One answer in each API's form: whole, and as a stream's events. Each uses 100 and 20 tokens."""

import json
import uuid

SIGNATURE = "c2lnbmVk"


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def _chat(request, text, calls):
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 1, "model": request["model"]}
    head["service_tier"] = "default"
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    stop = "tool_calls" if calls else "stop"
    message, deltas = {"role": "assistant", "content": text or None}, [{"role": "assistant"}]
    deltas += [{"content": piece} for piece in _pieces(text)]
    for index, (id, name, args) in enumerate(calls):
        function = {"name": name, "arguments": json.dumps(args)}
        call = {"id": id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
        parts = [call | {"function": function | {"arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in _pieces(function["arguments"])]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": stop})
    chunk = head | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [choice]} for choice in choices]
    if request.get("stream_options", {}).get("include_usage"):
        events.append(chunk | {"choices": [], "usage": usage})
    choice = {"index": 0, "message": message, "finish_reason": stop}
    whole = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    return whole, [*events, "[DONE]"]


def _responses(request, text, calls):
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    items = [
        {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(args)}
        for id, name, args in calls
    ] or [{"type": "message", "role": "assistant", "content": [part]}]
    items = [item | {"id": f"fc_{uuid.uuid4().hex}", "status": "completed"} for item in items]
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    usage["input_tokens_details"] = {"cached_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    head = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "created_at": 1}
    head |= {"model": request["model"], "instructions": request.get("instructions")}
    head |= {"tools": request.get("tools", []), "tool_choice": "auto", "parallel_tool_calls": True}
    whole = head | {"status": "completed", "output": items, "usage": usage}
    events = [("created", {"response": head | {"status": "in_progress", "output": []}})]
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"]}
        empty = item | ({"arguments": ""} if calls else {"content": []}) | {"status": "in_progress"}
        events.append(("output_item.added", at | {"item": empty}))
        if calls:
            pieces = _pieces(item["arguments"])
            events += [("function_call_arguments.delta", at | {"delta": p}) for p in pieces]
        else:
            at |= {"content_index": 0, "logprobs": []}
            events.append(("content_part.added", at | {"part": part | {"text": ""}}))
            events += [("output_text.delta", at | {"delta": piece}) for piece in _pieces(text)]
        events.append(("output_item.done", at | {"item": item}))
    events.append(("completed", {"response": whole}))
    numbered = enumerate(events)
    return whole, [{"type": f"response.{t}", "sequence_number": n, **e} for n, (t, e) in numbered]


def _anthropic(request, text, calls):
    blocks = [{"type": "tool_use", "id": id, "name": n, "input": args} for id, n, args in calls]
    blocks = blocks or [{"type": "text", "text": text}]
    thought = [{"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}] * (
        "thinking" in request
    )
    head = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    head |= {"model": request.get("model", "claude"), "content": []}
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20}
    ending = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    events = [{"type": "message_start", "message": head | {"usage": usage | {"output_tokens": 1}}}]
    if thought:
        events.append(
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": {"type": "thinking", "thinking": "", "signature": ""},
            }
        )
        for key in ("thinking", "signature"):
            delta = {"type": f"{key}_delta", key: thought[0][key]}
            events.append({"type": "content_block_delta", "index": 0, "delta": delta})
        events.append({"type": "content_block_stop", "index": 0})
    for index, block in enumerate(blocks, len(thought)):
        empty = block | ({"input": {}} if calls else {"text": ""})
        kind, key = ("input_json_delta", "partial_json") if calls else ("text_delta", "text")
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [
            {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
            for piece in _pieces(text or json.dumps(block["input"]))
        ]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": 20}})
    return head | ending | {"content": thought + blocks, "usage": usage}, [
        *events,
        {"type": "message_stop"},
    ]


def _gemini(request, text, calls):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 15, "thoughtsTokenCount": 5}
    asked = [{"functionCall": {"name": name, "args": args}} for _, name, args in calls]
    asked[:1] = [part | {"thoughtSignature": SIGNATURE} for part in asked[:1]]
    id = uuid.uuid4().hex

    def reply(parts, **ending):
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **ending}
        return {"candidates": [candidate], "usageMetadata": usage, "responseId": id}

    *first, last = asked or [{"text": piece} for piece in _pieces(text)]
    events = [*(reply([part]) for part in first), reply([last], finishReason="STOP")]
    return reply(asked or [{"text": text}], finishReason="STOP"), events


def _ollama(request, text, calls):
    asked = [{"function": {"name": name, "arguments": args}} for _, name, args in calls]
    ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 20}

    def reply(**message):
        message = {"role": "assistant", "content": ""} | message
        return {"model": request["model"], "message": message, "done": False}

    events = [reply(content=piece) for piece in _pieces(text)]
    events += [reply(tool_calls=[call]) for call in asked]
    return reply(content=text, tool_calls=asked) | ending, [*events, reply() | ending]


REPLIES = {
    "ollama": _ollama,
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
}
