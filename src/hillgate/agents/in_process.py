"""An agent that is a callable, or a framework's object, in hillgate's own process."""

import asyncio
import inspect
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from copy import deepcopy
from functools import partial
from typing import Any

from hillgate.agents import function_worker, replies
from hillgate.agents.base import Agent, Attempt, Session
from hillgate.agents.chat import Request, chat_session
from hillgate.agents.function import read_function_reply
from hillgate.results.model import Reply
from hillgate.system.errors import AgentError


class CallableAgent(Agent):
    """A time-out cancels a coroutine, but can only abandon a plain call, which runs on."""

    def __init__(self, agent: Any, seconds: float) -> None:
        self._agent, self._seconds = agent, seconds
        # Frameworks keep overrides, such as a test's model, in the caller's context variables.
        self._context = copy_context()
        # One loop for all calls, because an async client is bound to the first that it meets.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve_loop, daemon=True).start()
        self.owned.callback(self._loop.call_soon_threadsafe, self._loop.stop)

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        ask = function_worker.conversation(self._agent)
        yield chat_session(attempt, partial(self._answer, ask))

    def _serve_loop(self) -> None:
        self._loop.run_forever()
        self._loop.close()

    def _answer(self, ask: Callable[[Request], Any], request: Request) -> Reply:
        outcome: Future[dict[str, Any]] = Future()
        started = time.monotonic()
        call = (self._call, partial(ask, deepcopy(request)), outcome)
        threading.Thread(target=self._context.copy().run, args=call, daemon=True).start()
        if not wait([outcome], self._seconds).done:
            raise AgentError(f"The agent timed out after {self._seconds:g} s.", kind="timeout")
        if error := outcome.exception():
            trace = "".join(traceback.format_exception(error))
            raise replies.reported(f"{type(error).__name__}: {error}", trace)
        return read_function_reply(outcome.result(), time.monotonic() - started)

    def _call(self, ask: Callable[[], Any], outcome: "Future[dict[str, Any]]") -> None:
        try:
            result = ask()
            if inspect.isawaitable(result):
                result = asyncio.run_coroutine_threadsafe(self._await(result), self._loop).result()
            outcome.set_result(function_worker.as_reply(result))
        except BaseException as error:
            outcome.set_exception(error)

    async def _await(self, result: Awaitable[Any]) -> Any:
        return await asyncio.wait_for(_without_exit(result), self._seconds)


async def _without_exit(result: Awaitable[Any]) -> Any:
    """asyncio lets these two end the loop, which the other cases still need."""
    try:
        return await result
    except (SystemExit, KeyboardInterrupt) as error:
        raise RuntimeError(f"the function raised {error!r}") from error
