"""`agent-function`: a Python function, served by workers in the user's Python."""

from hillgate.agents import function_worker
from hillgate.agents.base import Launch
from hillgate.agents.chat import Request
from hillgate.agents.jsonl import JsonlAgent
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
        return super()._read(answer)
