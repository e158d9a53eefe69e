"""The jsonl protocol: workers that stay alive, and answer each request line with a reply line."""

from hillgate.agents.base import Agent, Launch
from hillgate.agents.chat import Messages, replay
from hillgate.agents.command import require_command
from hillgate.agents.replies import (
    answer_text,
    as_text,
    malformed,
    read_tool_calls,
    read_usage,
    reported,
    storable,
)
from hillgate.model import Case, Reply, Turn
from hillgate.processes.workers import Answer, WorkerPool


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

    def converse(self, case: Case) -> tuple[Reply, ...]:
        state = {"state": case.state} if case.state else {}
        with self._workers.lease() as worker:

            def answer(messages: Messages) -> Reply:
                request = {"id": case.id, "prompt": messages[-1]["content"], "messages": messages}
                return _read_reply(worker.ask(request | state, self._seconds))

            replies = replay(case, answer)
        for turn, reply in zip(case.turns, replies, strict=True):
            # Silence may mean "no calls" or "cannot tell", so it may fail a case, but not pass one.
            if reply.tool_calls is None and _fails_without_calls(turn):
                reply.tool_calls = []
        return replies

    def close(self) -> None:
        self._workers.close()
        super().close()


def _fails_without_calls(turn: Turn) -> bool:
    return any(
        check.type in ("tool_called", "tool_trajectory") and check.value and not check.average
        for check in turn.assertions
        if check.severity != "review"
    )


def _read_reply(answer: Answer) -> Reply:
    message = storable(answer.message)
    if error := message.get("error"):
        raise reported(error, answer.stderr)
    if message["output"] is None:
        raise malformed("'output' is null. Send \"\" for an empty answer, or send an 'error'")
    route, calls = message.get("route"), message.get("tool_calls")
    if not isinstance(route, str | bool | None):
        raise malformed("'route' must be true, false or a route's name")
    return Reply(
        output=answer_text(as_text(message["output"])),
        tool_calls=None if calls is None else read_tool_calls(calls),
        route=route,
        usage=read_usage(message.get("usage")),
        latency_seconds=round(answer.seconds, 4),
    )
