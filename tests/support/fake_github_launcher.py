"""Runs each step in a fork of one process, since imports are most of a small step's time."""

import atexit
import functools
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys

_PRELOADED = (
    "hillgate.github.action.main",
    "hillgate.agents.jsonl",
    "hillgate.reports.html",
    "hillgate.reports.junit",
    "jsonschema",
    "regex",
    "yaml",
)
_MOST_SECONDS = 900


def run_forked(argv, folder, variables, log):
    """`argv` starts with a Python script. Returns the exit status."""
    launcher = _launcher()
    print(json.dumps([argv, str(folder), variables, str(log)]), file=launcher.stdin)
    launcher.stdin.flush()
    return int(launcher.stdout.readline())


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


def _serve():
    for name in _PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    sys.argv, folder, variables, log = _next_fork()
    signal.alarm(_MOST_SECONDS)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 1)
    os.dup2(1, 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as ended:
        # Tearing the interpreter down would copy all the memory that the fork shares.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(ended.code)


if __name__ == "__main__":
    _serve()
