"""The text protocol: a process for each case, the prompt on stdin and the answer on stdout."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.command import require_command
from hillgate.agents.replies import answer_text, cannot_carry, cannot_carry_state, too_long
from hillgate.results.model import Case, Reply
from hillgate.system.errors import AgentError
from hillgate.system.processes import Process, describe_exit


class TextAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        require_command(launch.options.command, launch.environ, launch.cwd)

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        _require_single_prompt(attempt.case)
        address = self._launch.new_address()
        start = partial(self._launch.start, address, attempt.workspace)
        yield Session(lambda prompt: self._answer(start(), prompt), address)

    def _answer(self, process: Process, prompt: str) -> Reply:
        seconds = self._launch.options.timeout_seconds
        # A shell's `read` fails on a line that has no end.
        line = prompt if prompt.endswith("\n") else f"{prompt}\n"
        finished = process.finish(line.encode(errors="replace"), seconds)
        if finished.overflowed:
            raise too_long(finished.stderr)
        if finished.timed_out:
            reason = f"The agent timed out after {seconds:g} s."
            raise AgentError(reason, stderr=finished.stderr, kind="timeout")
        if finished.returncode:
            ending = describe_exit(finished.returncode)
            raise AgentError(f"The agent {ending}.", stderr=finished.stderr)
        # As in a shell's $(...), the newline that ends the output is not part of the answer.
        output = answer_text(finished.stdout).replace("\r\n", "\n").rstrip("\n")
        return Reply(output, latency_seconds=round(finished.seconds, 4))


def _require_single_prompt(case: Case) -> None:
    cure = "Use 'protocol: jsonl' or an HTTP agent."
    if case.most_turns > 1:
        raise cannot_carry("The text protocol", "several user turns", cure)
    if case.earlier:
        raise cannot_carry("The text protocol", "earlier messages", cure)
    if case.state:
        raise cannot_carry_state("The text protocol")
