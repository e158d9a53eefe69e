"""Child processes with deadlines and bounded output, none of which outlives hillgate."""

import contextlib
import errno
import fcntl
import os
import select
import signal
import socket
import sys
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from hillgate.system import limits
from hillgate.system.errors import HillgateError
from hillgate.system.processes import keeper
from hillgate.system.processes.keeper_client import KeeperClient, receive_number

# How long a process's children may go on writing after it exits, as `exec > >(tee log)` does.
_DRAIN_SECONDS = 0.5
_CURES = {
    errno.ENOENT: "Check its spelling, the PATH and its #! line.",
    errno.EACCES: "Make it executable, or put its interpreter first, as in 'python agent.py'.",
    errno.ENOEXEC: "Give it a #! line, or put its interpreter first, as in 'python agent.py'.",
    errno.EMFILE: "Lower concurrency, or raise 'ulimit -n'.",
    errno.EAGAIN: "Lower concurrency, or raise 'ulimit -u'.",
}


class Finished(Struct, frozen=True):
    # Negative for a signal. A process that hillgate stopped has -SIGKILL.
    returncode: int
    stdout: str
    stderr: str
    timed_out: bool
    # It was stopped for printing more than limits.ANSWER_BYTES, and stdout is left empty.
    overflowed: bool
    seconds: float


class Processes:
    """One owner's children, under a keeper of their own. Any thread may use it."""

    def __init__(self) -> None:
        self._keeper = KeeperClient()
        weakref.finalize(self, self._keeper.close)

    @property
    def keeper_pid(self) -> int | None:
        return self._keeper.pid

    def start(
        self, argv: Sequence[str], environ: Mapping[str, str], cwd: Path | None = None
    ) -> "Process":
        """Raises HillgateError if the command cannot start."""
        try:
            return Process(*self._keeper.start(argv, environ, (cwd or Path()).absolute()))
        except OSError as error:
            cure = _CURES.get(error.errno or 0, "Check the command and its environment.")
            raise HillgateError(f"Cannot start '{argv[0]}': {error.strerror}. {cure}") from None
        except UnicodeEncodeError as error:
            raise HillgateError(
                f"Cannot start '{argv[0]}': its command or environment has a character that "
                f"{error.encoding} cannot hold. Use a UTF-8 locale, such as LC_ALL=C.UTF-8."
            ) from None

    def scratch_folder(self) -> Path:
        """It is removed when these processes are ended, even if hillgate itself is killed."""
        return self._keeper.scratch_folder()

    def close(self) -> None:
        """Ends these processes and their descendants, waits for that, and starts no more."""
        self._keeper.close()


def describe_exit(returncode: int) -> str:
    if returncode >= 0:
        return f"exited with status {returncode}"
    names = {known.value: known.name for known in signal.Signals}
    return f"was killed by {names.get(-returncode, f'signal {-returncode}')}"


class Tail:
    """The end of a stream, which is where its error message is."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._cut = False

    def add(self, data: bytes | bytearray) -> None:
        self._kept += data
        if len(self._kept) > limits.STDERR_BYTES:
            del self._kept[: -limits.STDERR_BYTES]
            self._cut = True

    def text(self, *, complete: bool = True) -> str:
        text = self._kept.decode(errors="replace")
        if not self._cut:
            return text
        # A partial line could hold half a secret, which redaction would not recognise.
        text = text.partition("\n")[2]
        return "[earlier output left out]\n" + (text if complete else text.rpartition("\n")[0])


class Process:
    """A running command. One thread drives it with `pump`; any thread may `kill` it."""

    def __init__(self, pid: int, link: socket.socket, pipes: tuple[int, int, int]) -> None:
        self.stdout = bytearray()
        self.stderr = Tail()
        self.returncode: int | None = None
        self.exited_at: float | None = None
        self.stdin_open = True
        # Seconds that do not count towards its deadlines, such as waiting out a rate limit.
        self.excused: Callable[[], float] = lambda: 0
        self._unsent: memoryview | None = None
        self._last = False
        self.pid, self._link = pid, link
        self._stdin, self._stdout, _ = pipes
        self._open = set(pipes)
        os.set_blocking(self._stdin, False)
        self._poll = select.poll()
        for source in (self._link.fileno(), *pipes[1:]):
            self._poll.register(source, select.POLLIN)

    @property
    def overflowed(self) -> bool:
        return len(self.stdout) > limits.ANSWER_BYTES

    @property
    def sending(self) -> bool:
        return self._unsent is not None

    def track_reads(self) -> None:
        """On Linux, keeps `sending` true until the process has read all that was sent."""
        if sys.platform == "linux":
            # A pipe of one page is writable only while it is empty.
            with contextlib.suppress(OSError):
                fcntl.fcntl(self._stdin, fcntl.F_SETPIPE_SZ, 1)

    def send(self, data: bytes, *, last: bool = False) -> None:
        if self.stdin_open:
            self._unsent, self._last = memoryview(data), last
            self._poll.register(self._stdin, select.POLLOUT)

    def finish(self, stdin: bytes, seconds: float) -> Finished:
        with contextlib.closing(self):
            started = time.monotonic()
            self.send(stdin, last=True)
            while not self.overflowed and self.pump(started + seconds):
                pass
            stopped = self.returncode is None or self.overflowed
            return Finished(
                returncode=-signal.SIGKILL if stopped else self.returncode or 0,
                stdout="" if self.overflowed else self.stdout.decode("utf-8-sig", "replace"),
                stderr=self.stderr.text(complete=not stopped),
                timed_out=stopped and not self.overflowed,
                overflowed=self.overflowed,
                seconds=(self.exited_at or time.monotonic()) - started,
            )

    def pump(self, deadline: float) -> bool:
        """Moves data once, waiting if need be. False once the process or its time is over."""
        deadline += self.excused()
        if self.exited_at is not None:
            if self._open <= {self._stdin}:
                return False
            deadline = self.exited_at + _DRAIN_SECONDS
        remaining = deadline - time.monotonic()
        was_running = self.returncode is None
        for descriptor, event in self._poll.poll(max(remaining, 0) * 1000):
            if descriptor == self._link.fileno():
                self._read_status()
            elif descriptor == self._stdin:
                self._write(event)
            else:
                self._read(descriptor)
        return remaining > 0 or (was_running and self.returncode is not None)

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.kill()
        self._link.close()
        while self._open:
            os.close(self._open.pop())

    def _read_status(self) -> None:
        self._poll.unregister(self._link)
        self.exited_at = time.monotonic()
        try:
            self.returncode = receive_number(self._link)
        except OSError:
            keeper.kill_group(self.pid)
            self.returncode = -signal.SIGKILL

    def _read(self, pipe: int) -> None:
        data = os.read(pipe, 64 * 1024)
        if not data:
            self._close_pipe(pipe)
        elif pipe == self._stdout:
            self.stdout += data
        else:
            self.stderr.add(data)

    def _write(self, event: int) -> None:
        # A process need not read its stdin.
        refused = event != select.POLLOUT
        if self._unsent and not refused:
            with contextlib.suppress(BlockingIOError, BrokenPipeError):
                self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
            if self._unsent or not self._last:
                return
        self._unsent = None
        if refused or self._last:
            self.stdin_open = False
            self._close_pipe(self._stdin)
        else:
            self._poll.unregister(self._stdin)

    def _close_pipe(self, pipe: int) -> None:
        self._poll.unregister(pipe)
        self._open.remove(pipe)
        os.close(pipe)
