"""Long-lived processes that answer each JSON line on stdin with one JSON line on stdout."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from hillgate.system import limits
from hillgate.system.errors import AgentError, ErrorKind
from hillgate.system.processes import Process, Tail, describe_exit
from hillgate.system.processes.reply_lines import Message, ReplyDetector, is_plain

# How long idle workers get to finish their own clean-up once their stdin is closed.
_EXIT_SECONDS = 2


class Answer(Struct, frozen=True):
    # Parsed JSON that has an `output` or an `error`. It may hold NaN and lone surrogates.
    message: Message
    seconds: float
    stderr: str


class Worker:
    """One process at a time: it starts on demand, and is replaced after any fault."""

    def __init__(self, start: Callable[[], Process], name: str, detector: ReplyDetector) -> None:
        self.start, self._name, self._detector = start, name, detector
        self._process: Process | None = None
        # A new process has yet to read its first request.
        self.is_starting = False
        self._printed_other_text = False

    def ask(self, request: Mapping[str, Any], seconds: float) -> Answer:
        """Start-up and the answer each get `seconds`. Raises AgentError if there is no reply."""
        line = json.dumps(request).encode() + b"\n"
        try:
            process = self._listening_process(line[:1], seconds)
            started = time.monotonic()
            process.send(line[1:])
            message, arrived = self._await_reply(process, seconds)
            if message.get("id") is not None and str(message["id"]) != str(request.get("id")):
                raise self._fault(process, "answered with the id of another request")
        except AgentError:
            self.close()
            raise
        answer = Answer(message, arrived - started, process.stderr.text(complete=False))
        process.stderr = Tail()
        process.pump(0)
        if process.sending or not process.stdin_open:
            # It left part of the request unread, or its stdin is closed, so it cannot be reused.
            self.close()
        return answer

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close_stdin(self) -> None:
        if self._process:
            self._process.send(b"", last=True)
            self._process.pump(0)

    def close(self, deadline: float = 0) -> None:
        process, self._process = self._process, None
        if process:
            while process.returncode is None and process.pump(deadline):
                process.stdout.clear()
            process.close()

    def _listening_process(self, first_byte: bytes, seconds: float) -> Process:
        """Waits until a process has read a request's first byte.

        By then its imports are done, and whatever it printed so far is no answer to that request.
        """
        if self._process:
            listens, extra_replies = self._offer(self._process, first_byte, seconds)
            if listens and not extra_replies:
                return self._process
            self.close()
        self.is_starting = True
        process = self._process = self.start()
        process.track_reads()
        if not self._offer(process, first_byte, seconds)[0]:
            raise self._ended(process, f"did not read its stdin within {seconds:g} s of starting")
        self.is_starting = False
        return process

    def _offer(self, process: Process, data: bytes, seconds: float) -> tuple[bool, int]:
        """Says whether the process took the data, and how many replies it printed before that."""
        deadline = time.monotonic() + seconds
        replies = 0
        process.send(data)
        while (process.sending or not process.stdin_open) and process.pump(deadline):
            replies += len(list(self._candidates(process)))
            if process.overflowed:
                return False, replies
        process.pump(0)
        replies += len(list(self._candidates(process)))
        process.stderr.add(process.stdout)
        process.stdout.clear()
        return process.returncode is None and process.stdin_open and not process.sending, replies

    def _await_reply(self, process: Process, seconds: float) -> tuple[Message, float]:
        """The reply, and when it arrived."""
        self._printed_other_text = False
        lines = self._candidates_until(process, time.monotonic() + seconds)
        for message in lines:
            if not self._detector.is_sure(message):
                return self._reply_or_log(process, message, lines)
            self._detector.note_reply(message)
            return message, time.monotonic()
        cure = "It must print and flush one JSON line with an 'output' for each line it reads"
        if self._printed_other_text or process.stdout:
            cure += ", but it printed other text"
        raise self._ended(process, f"timed out after {seconds:g} s", f"{cure}.")

    def _reply_or_log(
        self, process: Process, ambiguous: Message, later: Iterator[Message]
    ) -> tuple[Message, float]:
        """Finds out whether a line is the reply or a log, by closing stdin and waiting."""
        arrived, alone = time.monotonic(), True
        self.close_stdin()
        for message in later:
            if self._detector.is_sure(message):
                self._detector.note_log(ambiguous)
                self._detector.note_reply(message)
                return message, time.monotonic()
            alone = False
        if alone and (process.returncode == 0 or (is_plain(ambiguous) and ambiguous.get("error"))):
            self._detector.note_reply(ambiguous)
            return ambiguous, arrived
        process.stderr.add(json.dumps(ambiguous).encode() + b"\n")
        ending = "timed out" if process.returncode is None else describe_exit(process.returncode)
        raise self._fault(
            process,
            f"{ending} after printing JSON that could be either a log line or its reply. "
            "Echo the request's 'id' in the reply, or log to stderr",
        )

    def _candidates_until(self, process: Process, deadline: float) -> Iterator[Message]:
        running = True
        while running and not process.overflowed:
            running = process.pump(deadline)
            if not running and process.stdout and process.returncode == 0:
                process.stdout += b"\n"
            if not process.overflowed:
                yield from self._candidates(process)

    def _candidates(self, process: Process) -> Iterator[Message]:
        """Takes whole lines off stdout. Those that cannot be replies count as its log."""
        while (end := process.stdout.find(b"\n")) >= 0:
            line = process.stdout[: end + 1]
            del process.stdout[: end + 1]
            if reply := self._detector.candidate(line):
                yield reply
            else:
                self._printed_other_text = True
                process.stderr.add(line)

    def _ended(self, process: Process, if_running: str, advice: str = "") -> AgentError:
        if process.overflowed:
            limit = limits.ANSWER_BYTES // limits.MIB
            return self._fault(process, f"printed a line longer than the limit of {limit} MiB")
        if process.returncode is None:
            return self._fault(process, if_running, advice, "timeout")
        return self._fault(process, f"{describe_exit(process.returncode)} before it answered")

    def _fault(
        self, process: Process, what: str, advice: str = "", kind: ErrorKind | None = None
    ) -> AgentError:
        stderr = process.stderr.text(complete=process.returncode is not None)
        return AgentError(f"{self._name} {what}.", stderr=stderr, kind=kind, advice=advice)


class WorkerPool:
    """As many workers as are in use at once. `name` starts the sentence of each error."""

    def __init__(self, start: Callable[[], Process], name: str) -> None:
        self._start, self._name = start, name
        self._detector = ReplyDetector()
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False

    @contextlib.contextmanager
    def lease(self) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise AgentError(f"{self._name} was stopped.", retryable=False)
            worker = self._idle.pop() if self._idle else None
            worker = worker or Worker(self._start, self._name, self._detector)
            self._busy.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._busy.remove(worker)
                if self._closed:
                    worker.close()
                else:
                    self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
            for worker in self._busy:
                worker.kill()
        for worker in idle:
            worker.close_stdin()
        deadline = time.monotonic() + _EXIT_SECONDS
        for worker in idle:
            worker.close(deadline)
