"""Request logs and traces of many tools, each of which holds the same conversation."""

import csv
import io
import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hillgate.cli import main
from hillgate.evals.datasets import load_dataset
from tests.support.readers import write

ASKED, ANSWER, ARGS = "Stock of SKU 9?", "Four are left.", {"sku": 9}
USER = {"role": "user", "content": ASKED}
FINAL = {"role": "assistant", "content": ANSWER}
CALL = {"id": "c", "type": "function", "function": {"name": "stock", "arguments": '{"sku":9}'}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
CHAT = [USER, CALLING, {"role": "tool", "tool_call_id": "c", "content": "4"}]
ITEM = {"type": "function_call", "call_id": "c", "name": "stock", "arguments": '{"sku":9}'}
ITEM_RESULT = {"type": "function_call_output", "call_id": "c", "output": "4"}
SAYING = {"type": "message", **FINAL, "content": [{"type": "output_text", "text": ANSWER}]}
USE = {"type": "tool_use", "id": "c", "name": "stock", "input": ARGS}
USING = {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, USE]}
USED = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "4"}]}
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": ASKED}]},
    {"role": "assistant", "parts": [{**USE, "type": "tool_call", "arguments": ARGS}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "4"}]},
]
LAST_PARTS = [{"type": "reasoning", "content": "Hm"}, {"type": "text", "content": ANSWER}]
GENAI = {
    "gen_ai.operation.name": "chat",
    "gen_ai.input.messages": json.dumps(PARTS),
    "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": LAST_PARTS}]),
}
CONTENTS = [
    {"role": "user", "parts": [{"text": ASKED}]},
    {"role": "model", "parts": [{"function_call": {"name": "stock", "args": ARGS}}]},
    {"role": "user", "parts": [{"function_response": {"name": "stock", "response": 4}}]},
]
THINKING = {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": ANSWER}]}
GRAPH = [
    {"type": "human", "content": ASKED},
    {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "stock", "args": ARGS}]},
    {"type": "tool", "content": "4", "tool_call_id": "c"},
    {"type": "ai", "content": ANSWER},
]


def pair(messages, reply):
    return {"request": {"messages": messages}, "response": {"choices": [{"message": reply}]}}


def otlp(attributes):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    return {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", "attributes": pairs}]}]}]}


def adk(start, contents, content):
    tags = {"llm_request": {"contents": contents}, "llm_response": {"content": content}}
    pairs = [{"key": f"gcp.vertex.agent.{k}", "value": json.dumps(v)} for k, v in tags.items()]
    return {"traceID": "t", "startTime": start, "tags": pairs}


def braintrust(kind, name, given, output, **more):
    about = {"root_span_id": "t", "span_attributes": {"type": kind, "name": name}}
    return about | {"input": given, "output": output, **more}


STREAM = "".join(
    f"data: {json.dumps({'choices': [{'delta': {'content': text}, 'finish_reason': end}]})}\n\n"
    for text, end in (("Four are ", None), ("left.", "stop"))
)
WHOLE = {"input": CHAT, "output": FINAL}
OFFERED = {"role": "tool", "content": {"type": "function", "function": {"name": "stock"}}}
LOGS = {
    "an index as text": [
        {"request": {"messages": CHAT}, "response": {"choices": [{"index": "0", "message": FINAL}]}}
    ],
    "chat": [pair([USER], CALLING), pair(CHAT, FINAL)],
    "chat, newest first": [pair(CHAT, FINAL), pair([USER], CALLING)],
    "proxy": [{"request": {"body": json.dumps({"messages": CHAT})}, "response": {"body": STREAM}}],
    "responses": [
        {"request": {"input": ASKED}, "response": {"id": "r", "output": [ITEM]}},
        {
            "request": {"previous_response_id": "r", "input": [ITEM_RESULT]},
            "response": {"output": [{"type": "reasoning", "summary": []}, SAYING]},
        },
    ],
    "anthropic": [
        {"request": {"messages": [USER]}, "response": USING},
        {
            "request": {"messages": [USER, USING, {"role": "user", "content": [USED]}]},
            "response": {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]},
        },
    ],
    "otlp": [otlp(GENAI)],
    "console exporter": [{"context": {"trace_id": "t"}, "attributes": GENAI}],
    "numbered attributes": [
        otlp(
            {
                "gen_ai.prompt.0.role": "user",
                "gen_ai.prompt.0.content": ASKED,
                "gen_ai.prompt.1.role": "assistant",
                "gen_ai.prompt.1.tool_calls.0.id": "c",
                "gen_ai.prompt.1.tool_calls.0.name": "stock",
                "gen_ai.prompt.1.tool_calls.0.arguments": '{"sku":9}',
                "gen_ai.prompt.2.role": "tool",
                "gen_ai.prompt.2.tool_call_id": "c",
                "gen_ai.prompt.2.content": "4",
                "gen_ai.completion.0.role": "assistant",
                "gen_ai.completion.0.content": ANSWER,
            }
        )
    ],
    "adk": [
        {"data": [{"spans": [adk(10, CONTENTS, THINKING), adk(9, CONTENTS[:1], CONTENTS[1])]}]}
    ],
    "langfuse": [
        {
            "trace": {"id": "t", "input": {"args": [ASKED], "kwargs": {}}, "output": ANSWER},
            "observations": [
                {"type": "GENERATION", "input": [{**USER, "content": f"Rephrase: {ASKED}"}]},
                {"type": "TOOL", "name": "stock", "input": '{"sku": 9}', "output": 4},
            ],
        }
    ],
    "langfuse, a graph": [
        {
            "id": "t",
            "sessionId": None,
            "input": {"messages": GRAPH[:1]},
            "output": {"messages": GRAPH},
        }
    ],
    "langfuse, a session": [{"id": "s", "traces": [{"id": "t", "sessionId": "s", **WHOLE}]}],
    "langfuse, traces in storage": [{"id": "t", "session_id": None, "timestamp": "1", **WHOLE}],
    "langfuse, a call that two libraries logged": [
        {"trace_id": "t", "type": "SPAN", "parent_observation_id": "p", "input": "An inner step"},
        *(
            {"trace_id": "t", "type": "GENERATION", "input": given, "output": FINAL}
            for given in (CHAT, [*CHAT, OFFERED])
        ),
    ],
    "braintrust, with a judge": [
        braintrust(
            "llm", "Chat", CHAT, FINAL, span_attributes='{"type": "llm"}', span_parents='["t"]'
        ),
        braintrust("llm", "", "Good?", "Yes", span_attributes={"type": "llm", "purpose": "scorer"}),
    ],
    "braintrust": [
        braintrust("llm", "Chat", CHAT, [{"index": 0, "message": FINAL}], span_parents=["t"]),
        braintrust("tool", "stock", ARGS, "4", span_parents=["t"]),
        braintrust("task", "agent", {"question": ASKED}, {"answer": ANSWER}),
    ],
}


def add(log, name="log.jsonl", env=None):
    write(name, log if isinstance(log, str) else "".join(json.dumps(e) + "\n" for e in log))
    result = CliRunner().invoke(main, ["add", "--from", name, "--dataset", "new.yaml"], env=env)
    return result, load_dataset("new.yaml").cases if Path("new.yaml").exists() else []


@pytest.mark.parametrize("name", LOGS)
def test_many_calls_make_one_case_with_the_answer_and_the_tool_calls(name):
    result, [case] = add(LOGS[name])
    [turn] = case.turns
    assert (case.earlier, turn.prompt, turn.actual.output) == ((), ASKED, ANSWER), result.output
    assert [(c.name, c.args, c.result) for c in turn.actual.tool_calls] == [("stock", ARGS, "4")]


@pytest.mark.parametrize("name", LOGS)
def test_a_secret_in_any_log_is_not_written(name):
    secret = "hunter2hunter2hunter2"
    text = "\n".join(map(json.dumps, LOGS[name])).replace("SKU", secret).replace("Four", secret)
    result, _ = add(text, env={"SHOP_API_KEY": secret})
    assert "Redacted" in result.output
    assert secret not in Path("new.yaml").read_text() + result.output


def test_conversations_that_start_alike_stay_apart():
    other, more = {**FINAL, "content": "None."}, {"role": "user", "content": "And SKU 8?"}
    _, cases = add([pair([USER], FINAL), pair([USER], other), pair([USER, other, more], FINAL)])
    assert [(len(c.earlier), c.turns[0].actual.output) for c in cases] == [(0, ANSWER), (2, ANSWER)]


def test_a_sessions_traces_are_one_conversation_also_in_a_table():
    rows = [
        ["id", "timestamp", "sessionId", "input", "output"],
        ["b", "2027-01-01T10:05:00Z", "s", ASKED, '{"answer": "4", "unit": "box"}'],
        ["a", "2027-01-01T10:00:00Z", "s", '"Hi"', "Hello"],
    ]
    csv.writer(table := io.StringIO()).writerows(rows)
    _, [case] = add(table.getvalue(), "traces.csv")
    assert (case.id, [message["content"] for message in case.earlier]) == ("b", ["Hi", "Hello"])
    actual = case.turns[0].actual
    assert (json.loads(actual.output)["unit"], actual.tool_calls) == ("box", None)


def test_what_is_skipped_is_named_with_its_reason():
    picture = {"role": "user", "parts": [{"text": "See?"}, {"inline_data": {"data": "AA"}}]}
    log = [
        {"request": {"messages": [USER]}, "response": {"error": {"message": "Overloaded"}}},
        LOGS["responses"][1],
        {"request": {"contents": [picture]}},
        {"messages": [{"role": "customer", "content": "Hi"}]},
        otlp({"gen_ai.operation.name": "chat"}),
    ]
    result, [case] = add("\n".join(map(json.dumps, log)) + '\n{"request": {"mess')
    assert case.turns[0].actual is None
    reasons = ("has no answer", "2: previous_response_id", "3: images", "4: role", "6: the line")
    assert all(
        reason in result.output for reason in (*reasons, "5: trace t: the user says nothing")
    )


def test_our_own_traces_become_cases():
    check = [{"type": "contains", "value": "x"}]
    write("c.json", [{"id": "a", "prompt": ASKED, "assertions": check}])
    generate = ["generate", "--dataset", "c.json", "--command", "echo Four", "--output", "t.jsonl"]
    assert CliRunner().invoke(main, generate).exit_code == 0
    _, [case] = add(Path("t.jsonl").read_text())
    assert (case.id, case.turns[0].prompt, case.turns[0].actual.output) == ("a", ASKED, "Four")


def spoiled(value, draw):
    """The value, with one part of it replaced."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 5)):
        copy = value.copy()
        key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        copy[key] = spoiled(value[key], draw)
        return copy
    return draw(st.sampled_from([None, 1, "", "x", [], {}, [1], [[]], {"a": 1}, True]))


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.data())
def test_no_shape_of_a_log_crashes_the_command(data):
    Path("new.yaml").unlink(missing_ok=True)
    log = [spoiled(entry, data.draw) for entry in data.draw(st.sampled_from(list(LOGS.values())))]
    result, _ = add(log)
    assert (
        "Added" in result.output
        or "could become a case" in result.output
        or ("holds no conversation" in result.output)
    ), result.output
