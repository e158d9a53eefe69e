"""Gives a try its workspace, and takes from it what the checks will read.

Files are read and commands are run as each turn ends, and what they gave is kept in the reply. So
a check sees its own turn's files, and grading a stored reply needs no workspace and runs nothing.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents import workspaces
from hillgate.agents.workspaces import Copy
from hillgate.evals.grading.checks import CHECK_TYPES
from hillgate.evals.grading.checks.command import command, reading_key
from hillgate.evals.grading.declaration import assertion_of
from hillgate.evals.grading.instances import plain_reply
from hillgate.evals.grading.replies import joined, without_reasoning
from hillgate.results.model import Assertion, Case, Reading, Reply, Scope
from hillgate.system import limits, values
from hillgate.system.errors import AgentError
from hillgate.system.files import real_path
from hillgate.system.folders import Listing, list_folder
from hillgate.system.processes import describe_exit
from hillgate.system.resources import Resources
from hillgate.system.text import printable

# Both streams go to stderr, of which only the end is kept. The words are not read as shell code.
_MERGING = ("/bin/sh", "-c", 'exec "$@" >&2', "sh")
_NOT_STARTED = (126, 127)
_OUTPUT_LINES, _OUTPUT_CHARS = 30, 2000


class Inspector:
    """One for a whole run. Any thread may use it."""

    def __init__(self, resources: Resources, seconds: float) -> None:
        self.resources, self.seconds = resources, seconds
        self._listings: dict[Path, Listing] = {}
        self._lock = threading.Lock()

    @contextmanager
    def inspecting(self, case: Case) -> Iterator["Inspection"]:
        """Raises AgentError if its workspace cannot be copied."""
        if not (folder := case.workspace_folder):
            yield Inspection(self, case, None)
            return
        try:
            with self._lock:
                if folder not in self._listings:
                    self._listings[folder] = list_folder(folder)
            copy = Copy(self._listings[folder], self.resources.processes.scratch_folder())
        except (OSError, ValueError) as error:
            raise AgentError(f"Cannot copy the workspace: {error}", retryable=False) from None
        with copy:
            yield Inspection(self, case, copy)

    def precomputed(self, case: Case, replies: tuple[Reply, ...]) -> tuple[Reply, ...]:
        """No agent worked on a workspace for these, so one's checks cannot be judged."""
        if case.workspace or not _may_run_a_command(case):
            return replies
        inspection = Inspection(self, case, None)
        for reply in replies:
            inspection.end_turn()
            inspection.add(reply)
        return inspection.finish()


class Inspection(Struct):
    """One pass through a case."""

    inspector: Inspector
    case: Case
    copy: Copy | None
    replies: list[Reply] = []

    @property
    def folder(self) -> Path | None:
        return self.copy.path if self.copy else None

    def add(self, reply: Reply) -> None:
        self.replies.append(self.copy.hidden_in(reply) if self.copy else reply)

    def end_turn(self) -> None:
        """Before the next prompt is sent. A simulated user's checks all wait for the last turn."""
        if self.replies and not self.case.simulated_user:
            own = _leaves(self.case.turns[len(self.replies) - 1].assertions)
            self._take([(a, scope) for a, scope in own if scope != "conversation"])

    def finish(self) -> tuple[Reply, ...]:
        """Checks of the whole conversation see the workspace as it is at the end."""
        *earlier, last = (_leaves(turn.assertions) for turn in self.case.turns)
        self._take([*(leaf for leaf in chain(*earlier) if leaf[1] == "conversation"), *last])
        return tuple(self.replies)

    def _take(self, asked: Sequence[tuple[Assertion, Scope | None]]) -> None:
        readings, changed = {}, self.copy.changed_files() if self.copy else ()
        # A command may write files too, so the agent's are read first.
        for assertion, _ in asked:
            if self.copy and (source := assertion.options.get("of", "")).startswith("file:"):
                readings[source] = _read(self.copy, source.removeprefix("file:"))
        for assertion, scope in asked:
            if assertion.type == command.name and (key := reading_key(assertion, scope)):
                readings[key] = readings.get(key) or self._run(assertion, scope)
        if readings or changed:
            self.add(replace(self.replies.pop(), readings=readings, changed_files=changed))

    def _run(self, assertion: Assertion, scope: Scope | None) -> Reading:
        resources, seconds, folder = self.inspector.resources, self.inspector.seconds, self.folder
        if self.copy and not self.copy.is_there():
            return Reading(error="could not start, as the agent removed the workspace")
        answers = list(map(without_reasoning, self.replies))
        reply = plain_reply(joined(answers) if scope == "conversation" else answers[-1], answers)
        argv = (*_MERGING, *values.argv(assertion.value))
        environ = {**resources.environ, **workspaces.variables(folder)}
        stdin = workspaces.with_path(msgspec.json.encode(reply), folder) + b"\n"
        done = resources.processes.start(argv, environ, folder).finish(stdin, seconds)
        output = printable(resources.redactor.text(done.stderr)).strip()
        end = "\n".join(output.split("\n")[-_OUTPUT_LINES:])[-_OUTPUT_CHARS:]
        if done.timed_out:
            return Reading(error=f"timed out after {seconds:g} s\n{end}".strip())
        if done.returncode in _NOT_STARTED:
            return Reading(error=f"could not start: {end}")
        return Reading(end, describe_exit(done.returncode)) if done.returncode else Reading()


def _may_run_a_command(case: Case) -> bool:
    for turn in case.turns:
        for assertion in turn.assertions:
            if assertion.type == command.name or CHECK_TYPES[assertion.type].is_group:
                return True
    return False


def _leaves(
    assertions: Iterable[Assertion], scope: Scope | None = None
) -> Iterator[tuple[Assertion, Scope | None]]:
    for assertion in assertions:
        if CHECK_TYPES[assertion.type].is_group:
            yield from _leaves(map(assertion_of, assertion.value), assertion.scope or scope)
        else:
            yield assertion, assertion.scope or scope


def _read(copy: Copy, name: str) -> Reading:
    path = real_path(copy.path / name)
    try:
        if not path.is_relative_to(copy.path):
            return Reading(failure="is a link that leads out of the workspace")
        if not path.is_file():
            return Reading(failure="is no file" if path.exists() else "does not exist")
        if path.stat().st_size > limits.ANSWER_BYTES:
            return Reading(error=f"is larger than {limits.ANSWER_BYTES // limits.MIB} MiB")
        return Reading(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        return Reading(error="is not UTF-8 text; read it with a command check")
    except OSError as error:
        return Reading(error=f"cannot be read: {error.strerror}")
