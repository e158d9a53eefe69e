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
    print(json.dumps([argv, folder, variables, stdout, stderr], default=str), file=launcher.stdin)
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


def _preload():
    import hillgate
    from hillgate.reports.html import template

    names = [module.name for module in pkgutil.walk_packages(hillgate.__path__, "hillgate.")]
    for name in (*names, *_LIBRARIES):
        # The search's library is slow to import, and few tests need it.
        if not name.startswith(("hillgate.__main__", "hillgate.studies.optimize")):
            importlib.import_module(name)
    # Compiling it takes longer than all the rest of a small run.
    template("report.html")
    gc.freeze()


def _serve():
    _preload()
    sys.argv, folder, variables, stdout, stderr = _next_fork()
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
