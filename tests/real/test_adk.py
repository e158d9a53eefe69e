"""Users, confirmations, state and cut-off replies on a real ADK server, with a scripted model."""

import pytest

from tests.support.programs import CACHE, serving

AGENT = '''
from google.adk.agents import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.tools import FunctionTool, ToolContext
from google.genai.types import FinishReason, ModelContent, Part

def erase() -> dict:
    """Erases the account."""
    return {"text": "Erased."}

def visit(tool_context: ToolContext) -> dict:
    """Counts the user's visits."""
    visits = tool_context.state["user:visits"] = tool_context.state.get("user:visits", 0) + 1
    return {"text": f"Visit {visits} of {tool_context.user_id}"}

class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        last, finish = llm_request.contents[-1].parts[-1], FinishReason.STOP
        if last.function_response:
            part = Part(text=last.function_response.response.get("text", "Are you sure?"))
        elif last.text in ("erase", "visit"):
            part = Part.from_function_call(name=last.text, args={})
        else:
            part, finish = Part(text="It is", thought=last.text == "think"), FinishReason.MAX_TOKENS
        yield LlmResponse(content=ModelContent(parts=[part]), finish_reason=finish)

tools = [FunctionTool(erase, require_confirmation=True), visit]
root_agent = Agent(name="desk", model=Scripted(model="scripted"), tools=tools)
'''


@pytest.fixture(scope="module")
def adk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adk")
    (folder / "desk").mkdir()
    (folder / "desk/agent.py").write_text(AGENT)
    with serving([CACHE / "examples/bin/adk", "api_server", folder], "/list-apps") as url:
        yield ("--agent-url", url, "--agent-api", "adk", "--agent-name", "desk")


def run(project, adk, prompt, kind, value, *options, **fields):
    case = {"id": "a", "prompt": prompt, "assertions": [{"type": kind, "value": value}], **fields}
    patient = ("--timeout-seconds", 120, "--retries", 0)
    done = project.hillgate("run", "--dataset", project.dataset(case), *adk, *patient, *options)
    return project.cases()["a"]["status"], done.stdout


def test_user_state_does_not_leak_between_tries(project, adk):
    options = ("--repeats", 3, "--concurrency", 1)
    assert run(project, adk, "visit", "end_state", {"user:visits": 1}, *options)[0] == "pass"


def test_a_case_runs_as_its_own_user(project, adk):
    assert run(project, adk, "visit", "contains", "of ann lee", user_id="ann lee")[0] == "pass"


def test_adks_own_confirmation_call_is_left_out(project, adk):
    assert run(project, adk, "erase", "tool_trajectory", ["erase"])[0] == "pass"


@pytest.mark.parametrize(("prompt", "status"), [("think", "error"), ("speak", "pass")])
def test_a_cut_off_reply_names_its_stop_reason(project, adk, prompt, status):
    outcome, printed = run(project, adk, prompt, "not_contains", "password")
    assert (outcome, "MAX_TOKENS" in printed) == (status, True)
