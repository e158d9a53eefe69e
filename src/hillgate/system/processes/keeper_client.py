"""The client for the protocol that keeper.py describes."""

import contextlib
import errno
import marshal
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from hillgate.system.processes import keeper


class KeeperClient:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._closed = False
        self._scratch: Path | None = None

    @property
    def pid(self) -> int | None:
        return self._running[0].pid if self._running else None

    def _connect(self) -> socket.socket:
        with self._lock:
            if self._closed:
                raise OSError(errno.ECANCELED, "the run has ended")
            if self._running and self._running[0].poll() is None:
                return self._running[1]
            self._stop()
            ours, theirs = socket.socketpair()
            with theirs:
                program = subprocess.Popen(
                    [sys.executable, "-I", "-S", keeper.__file__],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    # Children can read their parent's environment, so it holds no secrets.
                    env={k: v for k, v in os.environ.items() if k.endswith("LD_LIBRARY_PATH")},
                    start_new_session=True,
                )
            self._running = program, ours
            return ours

    def start(
        self, argv: Sequence[str], environ: Mapping[str, str], cwd: Path
    ) -> tuple[int, socket.socket, tuple[int, int, int]]:
        """Returns the pid, the link, and our ends of stdin, stdout and stderr."""
        variables = {os.fsencode(name): os.fsencode(value) for name, value in environ.items()}
        request = marshal.dumps(([os.fsencode(word) for word in argv], variables, bytes(cwd)))
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            link, far_link = socket.socketpair()
            ours.enter_context(link)
            theirs.enter_context(far_link)
            far_stdin, stdin = _pipe(reader=theirs, writer=ours)
            stdout, far_stdout = _pipe(reader=ours, writer=theirs)
            stderr, far_stderr = _pipe(reader=ours, writer=theirs)
            with self._lock:
                passed = [far_link.fileno(), far_stdin, far_stdout, far_stderr]
                socket.send_fds(self._connect(), [b"+"], passed)
            theirs.close()
            link.sendall(request)
            pid = receive_number(link)
            if pid < 0:
                raise OSError(-pid, os.strerror(-pid))
            ours.pop_all()
        return pid, link, (stdin, stdout, stderr)

    def scratch_folder(self) -> Path:
        with self._lock, contextlib.ExitStack() as ends:
            control = self._connect()
            if self._scratch is None:
                self._scratch = Path(tempfile.mkdtemp(prefix="hillgate-")).resolve()
                reader, writer = _pipe(ends, ends)
                os.write(writer, bytes(self._scratch))
                socket.send_fds(control, [b"-"], [reader])
            return self._scratch

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        with self._lock:
            if self._running:
                (program, control), self._running = self._running, None
                self._scratch = None
                with control, contextlib.suppress(OSError):
                    control.shutdown(socket.SHUT_WR)
                program.wait()


def _pipe(reader: contextlib.ExitStack, writer: contextlib.ExitStack) -> tuple[int, int]:
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends


def receive_number(link: socket.socket) -> int:
    data = link.recv(keeper.NUMBER.size, socket.MSG_WAITALL)
    if len(data) < keeper.NUMBER.size:
        raise OSError(errno.EPIPE, "hillgate's process keeper was stopped")
    return int(keeper.NUMBER.unpack(data)[0])
