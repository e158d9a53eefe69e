"""The options that say which agent to call, and how."""

from typing import Literal

from msgspec import Struct

from hillgate.system import values
from hillgate.system.options import option, switch


# fmt: off
class AgentOptions(Struct, frozen=True, eq=False):
    command: tuple[str, ...] = option(
        (), values.argv, "COMMAND", "The agent's command. No shell reads it.")
    protocol: Literal["text", "jsonl"] = option(
        "text", values.choice("text", "jsonl"), "NAME",
        "text starts a process for each case; jsonl keeps workers alive.")
    agent_url: str | None = option(
        None, values.url, "URL", "The base URL of an agent behind HTTP.")
    agent_api: Literal["openai", "adk", "http"] = option(
        "openai", values.choice("openai", "adk", "http"), "NAME",
        "The API at agent-url: openai, adk, or http for any other JSON endpoint.")
    agent_name: str | None = option(
        None, values.word, "NAME", "The model or ADK app at agent-url.")
    agent_header: dict[str, str] | None = option(
        None, values.header_variables, "NAME=VARIABLE",
        "A header for agent-url, and the environment variable with its value.", repeatable=True)
    timeout_seconds: float = option(
        30, values.seconds, "SECONDS", "How long one answer or custom metric may take.")
    concurrency: int = option(
        4, values.count(1), "N", "How many cases run at once.")
    retries: int = option(
        2, values.count(0), "N", "Further attempts after an agent error, with growing pauses.")
    sandboxed: bool = switch(
        "The tools are harmless, so also run the cases whose side_effect_risk is high.")
    resume: bool = switch(
        "Continue an interrupted run, keeping the cases that it finished.", where="cli")
    agent_function: str | None = option(
        None, values.function_name, "MODULE:FUNCTION",
        "The agent: a Python function from prompt to answer, or a framework's agent object.")
    agent_python: tuple[str, ...] = option(
        (), values.argv, "COMMAND", "The Python that runs agent-function; python3 if unset.")
    agent_body: str | None = option(
        None, values.json_text, "JSON",
        "What agent-api http posts, with {{prompt}}, {{messages}} or {{session_id}} in it.")
    agent_output: str | None = option(
        None, values.word, "PATH", "Where the answer is in that reply, such as data.answer.")
    agent_tool_calls: str | None = option(
        None, values.word, "PATH", "Where the list of tool calls is in that reply.")
    busy_timeout_seconds: float = option(
        120, values.seconds, "SECONDS",
        "How long to wait for an agent's server that refuses every request as busy.")
    capture: bool = switch(
        "Read tool calls, tokens and cost from the agent's model calls. Stores its system prompt.")
    replay: bool = switch(
        "Reuse the base's model replies for unchanged requests, and store them in a baseline.")
    replay_ignore: tuple[str, ...] = option(
        (), values.patterns, "REGEX",
        "Text, such as a date, that does not count when requests are compared.", repeatable=True)
    prices: dict[str, tuple[float, ...]] | None = option(
        None, values.prices, "MODEL=IN/OUT",
        "A model's dollars for a million tokens. Add /READ/WRITE for its cache.", repeatable=True)

    @property
    def program(self) -> tuple[str, ...]:
        """What the user has us start: the command, or the Python that runs the function."""
        return (self.agent_python or ("python3",)) if self.agent_function else self.command

    @property
    def names_an_agent(self) -> bool:
        return bool(self.command or self.agent_url or self.agent_function)
# fmt: on
