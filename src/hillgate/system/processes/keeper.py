"""The parent of every process that one owner starts. It ends them all when the owner goes away.

This is a program of its own, so that it still acts after hillgate gets SIGKILL. On Linux it also
adopts and reaps orphans, so a descendant that leaves its process group cannot escape.

Its stdin is a socket, on which hillgate passes four descriptors for each new process: a link,
and the three standard streams. On the link, hillgate writes (argv, environ, cwd). The keeper
answers with the pid or a negated errno, and later with the exit status. Hanging up a link kills
that process group; hanging up stdin kills everything. A single descriptor is a pipe that holds the
path of a folder, which the keeper removes after that.

It runs without site-packages, so it may import only the standard library.
"""

import contextlib
import errno
import marshal
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time

NUMBER = struct.Struct("i")
_PR_SET_CHILD_SUBREAPER = 36
_SWEEP_SECONDS = 3


def kill_group(pid: int) -> bool:
    return _signal_group(pid, signal.SIGKILL)


def group_lives(pid: int) -> bool:
    return _signal_group(pid, 0)


def _signal_group(pid: int, number: int) -> bool:
    try:
        os.killpg(pid, number)
    except OSError:
        return False
    return True


def remove_tree(folder: str) -> None:
    """Also removes folders that were made read-only. Follows no link."""
    import shutil

    with contextlib.suppress(OSError, RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
        for parent, names, _ in os.walk(folder):
            for path in (f"{parent}/{name}" for name in names):
                if not os.path.islink(path):  # noqa: PTH114
                    os.chmod(path, 0o700)  # noqa: PTH101
        shutil.rmtree(folder, ignore_errors=True)


class Keeper:
    def __init__(self) -> None:
        self._control = socket.socket(fileno=0)
        self._poll = select.poll()
        self._running: dict[int, tuple[subprocess.Popen[bytes], socket.socket]] = {}
        # The process groups that may still have members, by the descriptor of their link.
        self._groups: dict[int, tuple[int, socket.socket]] = {}
        self._folders: list[str] = []

    def serve(self) -> None:
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        self._poll.register(signals, select.POLLIN)
        self._poll.register(self._control, select.POLLIN)
        while True:
            # One event at a time, as handling it can close and reuse other descriptors.
            ready = max(descriptor for descriptor, _ in self._poll.poll())
            if ready == signals:
                if set(os.read(signals, 4096)) != {signal.SIGCHLD}:
                    return
                self._reap()
            elif ready in self._groups:
                kill_group(self._forget_group(ready))
            elif len(descriptors := socket.recv_fds(self._control, 1, 4)[1]) == 1:
                with os.fdopen(descriptors[0], "rb") as pipe:
                    self._folders.append(os.fsdecode(pipe.read()))
            elif descriptors:
                self._start(*descriptors)
            else:
                return

    def sweep(self) -> None:
        for pid, _ in self._groups.values():
            kill_group(pid)
        # When a process dies, its children become ours, so this repeats until none is left.
        deadline = time.monotonic() + _SWEEP_SECONDS
        while self._reap() and time.monotonic() < deadline:
            for pid in children_of(os.getpid()):
                kill_group(pid)
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)
        for folder in self._folders:
            # Once it has another name, a thread of hillgate's can copy nothing more into it.
            with contextlib.suppress(OSError):
                os.rename(folder, f"{folder}-ended")  # noqa: PTH104
                remove_tree(f"{folder}-ended")

    def _start(self, descriptor: int, stdin: int, stdout: int, stderr: int) -> None:
        link = socket.socket(fileno=descriptor)
        try:
            with link.makefile("rb") as request:
                argv, environ, cwd = marshal.load(request)
            child = subprocess.Popen(
                argv,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=environ,
                cwd=cwd,
                start_new_session=True,
            )
        except (OSError, ValueError, EOFError) as error:
            _tell(link, -(getattr(error, "errno", None) or errno.EINVAL))
            return
        finally:
            for stream in (stdin, stdout, stderr):
                os.close(stream)
        self._running[child.pid] = child, link
        self._groups[descriptor] = child.pid, link
        self._poll.register(descriptor, select.POLLIN)
        _tell(link, child.pid)

    def _reap(self) -> bool:
        """Collects the children that ended, and says whether any are left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self._report(*ended)
        except ChildProcessError:
            return False
        return True

    def _report(self, pid: int, status: int) -> None:
        if pid not in self._running:
            return
        child, link = self._running.pop(pid)
        child.returncode = os.waitstatus_to_exitcode(status)
        _tell(link, child.returncode)
        # The system may reuse an empty group's id for an unrelated process.
        if link.fileno() in self._groups and not group_lives(pid):
            self._forget_group(link.fileno())

    def _forget_group(self, descriptor: int) -> int:
        self._poll.unregister(descriptor)
        return self._groups.pop(descriptor)[0]


def _tell(link: socket.socket, number: int) -> None:
    with contextlib.suppress(OSError):
        link.sendall(NUMBER.pack(number))


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)


def children_of(pid: int) -> list[int]:
    from pathlib import Path

    # Another namespace's /proc would name the wrong processes.
    if Path("/proc/self").resolve().name != str(os.getpid()):
        return []
    children = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            parent = (folder / "stat").read_bytes().rpartition(b")")[2].split()[1]
            if int(parent) == pid:
                children.append(int(folder.name))
    return children


if __name__ == "__main__":
    _adopt_orphans()
    keeper = Keeper()
    try:
        keeper.serve()
    finally:
        keeper.sweep()
