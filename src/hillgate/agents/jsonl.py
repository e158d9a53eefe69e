"""The jsonl protocol: workers that stay alive, and answer each request line with a reply line."""

from collections.abc import Iterator
from contextlib import contextmanager

from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.chat import Request, chat_session
from hillgate.agents.command import require_command
from hillgate.agents.replies import read_worker_reply
from hillgate.model import Reply
from hillgate.processes.workers import WorkerPool


class JsonlAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        options, processes = launch.options, launch.resources.processes
        require_command(options.command, launch.environ, launch.cwd)
        self._seconds = options.timeout_seconds
        # A Python worker that forgets to flush would otherwise hang.
        environ = {"PYTHONUNBUFFERED": "1", **launch.environ}
        self._workers = WorkerPool(
            lambda: processes.start(options.command, environ, launch.cwd), "The agent"
        )
        self.owned.callback(self._workers.close)

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        with self._workers.lease() as worker:

            def send(request: Request) -> Reply:
                answer = worker.ask(request, self._seconds)
                return read_worker_reply(answer.message, answer.seconds, answer.stderr)

            yield chat_session(attempt.case, send)
