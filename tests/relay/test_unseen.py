"""A check that forbids or counts tool calls never passes on calls that could not be seen."""

import pytest

from hillgate.agents.relay.unseen import why_unseen
from hillgate.results.model import Assertion, Case, Turn
from tests.support.captured import CASES, by_id
from tests.support.model_server import Raw
from tests.support.provider import forecaster
from tests.support.relayed import call

CODE_AGENT = "Write Python.\ndef refund(order: str) -> str"
SEARCH = [{"type": "function", "function": {"name": "search"}}]


def unseen(check, system="Be kind.", prompt="Hello.", **more):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    return unseen_in(check, call("/chat/completions", {"messages": messages, **more}, {}), prompt)


def unseen_in(check, made, prompt="Hello."):
    kind = "max_tool_calls" if check == 0 else "tool_not_called"
    return why_unseen([made], Case("a", (Turn(prompt, (Assertion(kind, check),)),)), prompt)


@pytest.mark.parametrize("check", ["refund", "ref*", ["other", "refund"], 0])
def test_a_tool_that_is_offered_only_as_text_is_unseen(check):
    assert "in the prompt's text" in unseen(check, CODE_AGENT)
    assert unseen(check, "Tool Name: refund", stop=["\nObservation:"])
    runner = {"name": "run", "description": CODE_AGENT}
    assert unseen(check, tools=[{"type": "function", "function": runner}])


def test_a_tool_that_was_never_offered_or_was_declared_is_not_unseen():
    assert not unseen(0)
    assert not unseen("send_mail", CODE_AGENT)
    assert not unseen("refund", "Never promise a refund.")
    assert not unseen("send_mail", prompt="Use send_mail, and these tools: any.")
    assert not unseen("search", "Your tools: search", tools=SEARCH)
    assert not unseen(0, "Your tools: search", tools=SEARCH)
    assert unseen("send_mail", "Reply CALL send_mail to write.", tools=SEARCH)


@pytest.mark.parametrize(
    "more",
    [{"web_search_options": {}}, {"model": "large:online"}, {"tools": [{"type": "browser"}]}],
)
def test_a_providers_tool_that_leaves_no_call_is_unseen(more):
    assert "its reply shows no call" in unseen(0, **more)


def test_a_call_of_a_declared_tool_that_is_written_as_text_is_unseen():
    written = '{"name": "search", "arguments": {}}'
    said = {"choices": [{"message": {"content": written}}]}
    failed = {"error": {"code": "tool_use_failed", "failed_generation": written}}
    for reply, status in ((said, 200), (failed, 400)):
        made = call("/chat/completions", {"tools": SEARCH}, reply, status)
        assert "wrote a call of search as text" in unseen_in("search", made)
        assert unseen_in(0, made) and not unseen_in("refund", made)
        assert not unseen_in(0, call("/chat/completions", {}, reply, status))


def test_a_final_answer_that_is_written_as_text_hides_no_tool():
    said = {"choices": [{"message": {"content": '{"name": "final_answer", "arguments": {}}'}}]}
    tools = [*SEARCH, {"type": "function", "function": {"name": "final_answer"}}]
    assert not unseen_in(0, call("/chat/completions", {"tools": tools}, said))


def test_geminis_tools_are_unseen_unless_its_reply_shows_them():
    def offering(tool, check=0, **candidate):
        reply = {"candidates": [{"finishReason": "STOP", **candidate}]}
        return unseen_in(check, call("/m:generateContent", {"tools": [{tool: {}}]}, reply))

    assert "fileSearch" in offering("fileSearch") and not offering("googleSearch")
    searched = {"groundingMetadata": {"webSearchQueries": ["Oslo"]}}
    assert "shows as google_search" in offering("googleSearch", "googleSearch", **searched)
    assert not offering("googleSearch", "google_search", **searched)


@pytest.mark.parametrize(("path", "hello"), [("/agents/run", "error"), ("/audio/speech", "pass")])
def test_one_unread_call_hides_what_the_others_do_not_show(suite, path, hello):
    suite.provider.script = lambda question: forecaster(question) if question.api else Raw(body={})
    suite.cases = CASES[1:]
    run = suite.run(
        {"    while True:": f"    post({path!r}, {{}}).read()\n    while True:"}, capture=True
    )
    assert by_id(run, "status") == {"Lima": "pass", "hello": hello}
    assert (run.cases[0].trials[0].trace.replies[0].usage is None) == (hello == "error")
    assert (path in suite.read()) == (hello == "error")
