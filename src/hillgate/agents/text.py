"""The text protocol: a process for each case, the prompt on stdin and the answer on stdout."""

from hillgate.agents.base import Agent, Launch
from hillgate.agents.command import require_command
from hillgate.agents.replies import answer_text, cannot_carry, cannot_carry_state, too_long
from hillgate.errors import AgentError
from hillgate.model import Case, Reply
from hillgate.processes import describe_exit


class TextAgent(Agent):
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        require_command(launch.options.command, launch.environ, launch.cwd)

    def converse(self, case: Case) -> tuple[Reply, ...]:
        _require_single_prompt(case)
        launch, seconds = self._launch, self._launch.options.timeout_seconds
        prompt = case.turns[0].prompt.encode(errors="replace")
        finished = launch.resources.processes.run(
            launch.options.command, launch.environ, launch.cwd, stdin=prompt, seconds=seconds
        )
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
        return (Reply(output, latency_seconds=round(finished.seconds, 4)),)


def _require_single_prompt(case: Case) -> None:
    cure = "Use 'protocol: jsonl' or an HTTP agent."
    if len(case.turns) > 1:
        raise cannot_carry("The text protocol", "several user turns", cure)
    if case.earlier:
        raise cannot_carry("The text protocol", "earlier messages", cure)
    if case.state:
        raise cannot_carry_state("The text protocol")
