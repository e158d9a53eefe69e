"""What a reply may carry beside its text, in every protocol."""

import json
from contextlib import closing

import pytest

from hillgate.agents.in_process import CallableAgent
from hillgate.agents.replies import read_worker_reply
from hillgate.agents.stops import stop_reason_in
from hillgate.results.model import Case, ToolCall, Turn, Usage
from tests.support.agents import tried

CALL = {"type": "tool-call", "toolCallId": "c1", "toolName": "refund", "input": {"order": 7}}
RESULT = CALL | {"type": "tool-result", "output": "done"}
ECHO = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"id": json.loads(line)["id"]} | json.loads(json.loads(line)["prompt"])))
"""


def trace_of(function, *prompts, retries=0):
    case = Case("a", tuple(map(Turn, prompts or ["hi"])))
    with closing(CallableAgent(function, 30)) as agent:
        return tried(agent, case, retries)


def run_echo(project, *replies, options=()):
    check = [{"type": "not_contains", "value": "password"}]
    cases = [
        {"id": str(n), "prompt": json.dumps(reply), "assertions": check}
        for n, reply in enumerate(replies)
    ]
    agent = ("--protocol", "jsonl", "--command", project.agent(ECHO), "--retries", "0")
    done = project.hillgate("run", "--dataset", project.dataset(*cases), *agent, *options)
    return done, (project.root / "hillgate-results/results.json").read_text()


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_calls": [RESULT]},
        {"tool_calls": [CALL, RESULT]},
        {"toolCalls": [CALL], "toolResults": [RESULT]},
        {"tool_calls": [{"toolName": "refund", "args": {"order": 7}, "result": "done"}]},
    ],
)
def test_the_vercel_ai_sdks_calls_are_read_once_with_their_results(fields):
    usage = {"promptTokens": 3, "completionTokens": 4}
    reply = read_worker_reply({"output": "", "usage": usage} | fields, 0)
    assert (reply.tool_calls, reply.usage) == (
        [ToolCall("refund", {"order": 7}, "done")],
        Usage(3, 4),
    )


def test_two_calls_with_one_id_stay_two():
    assert len(read_worker_reply({"output": "", "tool_calls": [CALL, CALL]}, 0).tool_calls) == 2


def test_each_attempt_has_its_own_session_id_and_counts_its_turns():
    seen = []

    def agent(prompt, session_id, turn):
        seen.append((session_id, turn))
        return {"error": "once"} if len(seen) == 2 else "fine"

    assert not trace_of(agent, "one", "two", retries=1).error
    first, second = seen[0][0], seen[2][0]
    assert first != second
    assert seen == [(first, 1), (first, 2), (second, 1), (second, 2)]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"choices": [{"finish_reason": "length"}]}, "length"),
        ({"choices": [{"finish_reason": "tool_calls"}]}, None),
        ({"candidates": [{"finishReason": "SAFETY"}]}, "SAFETY"),
        ({"finishReason": "tool-calls"}, None),
        ({"stop_reason": "end_turn"}, None),
        ({"incomplete_details": {"reason": "max_output_tokens"}}, "max_output_tokens"),
    ],
)
def test_only_an_early_stop_has_a_reason(reply, reason):
    assert stop_reason_in(reply) == reason


@pytest.mark.parametrize("output", ["", " \n", None, "<think>The user", "<think>Hm</think>\n"])
def test_a_cut_off_reply_with_no_answer_is_an_error(output):
    trace = trace_of(lambda _: {"output": output, "finish_reason": "length"})
    assert (trace.error_kind, "length" in trace.error) == ("cut_off", True)


def test_a_partial_answer_is_graded_and_keeps_its_stop_reason():
    (reply,) = trace_of(
        lambda _: {"output": "<think>a</think>It", "stop_reason": "refusal"}
    ).replies
    assert reply.stop_reason == "refusal"


def test_state_and_metadata_are_redacted_and_costs_add_up(project):
    reply = {"output": "a", "state": {"card": "plum-42"}, "metadata": ["plum-43"], "cost_usd": 0.1}
    _, stored = run_echo(
        project, reply, reply | {"cost_usd": 0.2}, options=("--redact", r"plum-\d+")
    )
    assert json.loads(stored)["cost"]["usd"] == 0.3
    assert project.cases()["0"]["trials"][0]["trace"]["replies"][0]["state"] == {
        "card": "[REDACTED]"
    }
    assert "plum-4" not in stored


def test_confidential_withholds_them_and_a_cost_with_unpriced_tokens_is_unknown(project):
    reply = {"output": "a", "state": {"card": "plum"}, "metadata": "plum", "cost_usd": 0.1}
    unpriced = {"output": "a", "usage": {"input_tokens": 9}}
    _, stored = run_echo(project, reply, unpriced, options=("--confidential",))
    assert "plum" not in stored
    assert json.loads(stored)["cost"].get("usd") is None
