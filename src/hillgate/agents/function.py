"""`agent-function`: a function or a framework's agent, served by workers in the user's Python."""

from typing import Any

from hillgate.agents import function_worker
from hillgate.agents.adk import read_adk_events
from hillgate.agents.base import Launch
from hillgate.agents.chat import Request
from hillgate.agents.jsonl import JsonlAgent
from hillgate.agents.replies import read_worker_reply, storable
from hillgate.results.model import Reply
from hillgate.system.errors import AgentError, HillgateError
from hillgate.system.processes.workers import Answer, Worker


class FunctionAgent(JsonlAgent):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._has_loaded = False

    def _ask(self, worker: Worker, request: Request) -> Reply:
        try:
            return super()._ask(worker, request)
        except AgentError as error:
            # The advice on how to write a worker is not for a function's author.
            error.args = (error.reason,)
            raise

    def _read(self, answer: Answer) -> Reply:
        if answer.message.get(function_worker.NOT_LOADED):
            *python, _, name = self._launch.command
            reason = f"agent-function: {name} does not load: {answer.message['error']}."
            # After the function has loaded once, a failure to load it is not a set-up error.
            if self._has_loaded:
                raise AgentError(reason, stderr=answer.stderr)
            raise HillgateError(
                f"{reason} Correct the name or the code, or set agent-python to a Python that has "
                f"its dependencies; it is now {' '.join(python)}."
            )
        self._has_loaded = True
        return read_function_reply(answer.message, answer.seconds, answer.stderr)


def read_function_reply(message: dict[str, Any], seconds: float, stderr: str = "") -> Reply:
    if "adk_events" not in message:
        return read_worker_reply(message, seconds, stderr)
    message = storable(message)
    return read_adk_events(message["adk_events"], message["state"], round(seconds, 4))
