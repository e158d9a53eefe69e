"""Runs hillgate in a fork of one process, since imports are most of a small run's time."""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import threading

_LIBRARIES = ("filelock", "jsonschema", "regex", "yaml")
_MOST_SECONDS = 900


def run_forked(argv, folder, variables, stdout, stderr):
    """`argv` starts with a Python script. The output goes to files. Returns the exit status."""
    launcher = _launcher()
    job = [argv, folder, variables, stdout, stderr, needs_pip()]
    print(json.dumps(job, default=str), file=launcher.stdin)
    launcher.stdin.flush()
    return int(launcher.stdout.readline())


def needs_pip():
    """Putting pip into a new environment takes seconds, and only the real-parts tests use it."""
    return os.environ.get("PYTEST_CURRENT_TEST", "").startswith("tests/real/")


def leave_pip_out(set_attribute=setattr):
    from hillgate.system.processes.installer import Installer

    activate_new = Installer.activate_new
    set_attribute(Installer, "activate_new", lambda *given: activate_new(*given, "--without-pip"))


def shorten_pauses(set_attribute=setattr):
    from hillgate.system.net import pacing

    set_attribute(pacing, "FIRST_PAUSE_SECONDS", 0.002)
    set_attribute(pacing, "LONGEST_PAUSE_SECONDS", 0.02)


@functools.cache
def _launcher():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    launcher = subprocess.Popen([sys.executable, "-I", __file__], text=True, **pipes)
    atexit.register(launcher.communicate)
    return launcher


def _next_fork():
    """Returns only in a child, with what it is to run."""
    for line in sys.stdin:
        if not os.fork():
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    sys.exit()


def _preload():
    import hillgate

    names = [module.name for module in pkgutil.walk_packages(hillgate.__path__, "hillgate.")]
    for name in (*names, *_LIBRARIES):
        # The search's library is slow to import, and few tests need it.
        if not name.startswith(("hillgate.__main__", "hillgate.studies.optimize")):
            importlib.import_module(name)
    gc.freeze()


def _serve():
    _preload()
    sys.argv, folder, variables, stdout, stderr, with_pip = _next_fork()
    if not with_pip:
        leave_pip_out()
        shorten_pauses()
    signal.alarm(_MOST_SECONDS)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as ended:
        # Tearing the interpreter down would copy all the memory that the fork shares.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(ended.code or 0)


if __name__ == "__main__":
    _serve()
