"""The jsonl protocol: workers that stay alive, and answer each request line with a reply line."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.chat import Request, chat_session
from hillgate.agents.command import require_command
from hillgate.agents.replies import read_worker_reply
from hillgate.results.model import Reply
from hillgate.system.processes import Process
from hillgate.system.processes.workers import Answer, Worker, WorkerPool

if TYPE_CHECKING:
    from hillgate.agents.relay.addresses import RelayAddress


class JsonlAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        require_command(launch.command, launch.environ, launch.cwd)
        self._launch, self._seconds = launch, launch.options.timeout_seconds
        self._workers = WorkerPool(partial(self._start, None), "The agent")
        self._addresses: dict[Worker, RelayAddress | None] = {}
        self.owned.callback(self._workers.close)

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        with self._workers.lease() as worker:
            if worker not in self._addresses:
                address = self._addresses[worker] = self._launch.new_address()
                if address:
                    address.is_starting = lambda: worker.is_starting
                worker.start = partial(self._start, address)
            send = partial(self._ask, worker)
            yield Session(chat_session(attempt, send).answer, self._addresses[worker])

    def _ask(self, worker: Worker, request: Request) -> Reply:
        return self._read(worker.ask(request, self._seconds))

    def _read(self, answer: Answer) -> Reply:
        return read_worker_reply(answer.message, answer.seconds, answer.stderr)

    def _start(self, address: "RelayAddress | None") -> Process:
        # A Python worker that forgets to flush would otherwise hang.
        return self._launch.start(address, PYTHONUNBUFFERED="1")
