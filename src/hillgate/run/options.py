"""Every option, declared once. A field's name is its flag, Action input and config key."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any, Literal, get_type_hints

from hillgate.gate.rules import LIMITS
from hillgate.system import values
from hillgate.system.values import Parser

Where = Literal["everywhere", "cli", "action"]


@dataclass(frozen=True, eq=False)
class Option:
    name: str
    group: str
    default: Any
    parse: Parser
    metavar: str
    help: str
    repeatable: bool = False
    where: Where = "everywhere"

    @property
    def attribute(self) -> str:
        return self.name.replace("-", "_")

    @property
    def is_switch(self) -> bool:
        return self.parse is values.boolean


def option(default: Any, parse: Parser, metavar: str, help: str, **more: Any) -> Any:
    declared = {"default": default, "parse": parse, "metavar": metavar, "help": help, **more}
    return field(default=default, metadata=declared, repr=metavar != "TOKEN")


def switch(help: str, default: bool = False, **more: Any) -> Any:
    return option(default, values.boolean, "", help, **more)


# fmt: off
@dataclass(frozen=True, eq=False)
class DatasetOptions:
    dataset: str | None = option(
        None, values.word, "PATH", "The cases: a file, a folder or a glob.")
    prompt_template: str | None = option(
        None, values.text, "TEXT", "Builds each prompt from a table's columns: 'Say {{word}}'.")
    case: tuple[str, ...] = option(
        (), values.lines, "ID", "Run only this case.", repeatable=True)
    tag: tuple[str, ...] = option(
        (), values.words, "TAG", "Run only cases with one of these tags.", repeatable=True)
    failed: bool = switch(
        "Run only the cases that failed or errored in the last results.", where="cli")
    shard: tuple[int, int] | None = option(
        None, values.shard, "I/N", "Run one stable share of the cases, such as 2/8.")
    reference_check: Literal["exact_match", "rubric", "none"] | None = option(
        None, values.choice("exact_match", "rubric", "none"), "CHECK",
        "What a row with only a reference gets: exact_match (if unset), rubric or none.")


@dataclass(frozen=True, eq=False)
class AgentOptions:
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
        "Also run the cases whose side_effect_risk is high.")
    resume: bool = switch(
        "Continue an interrupted run, keeping the cases that it finished.", where="cli")
    agent_function: str | None = option(
        None, values.function_name, "MODULE:FUNCTION",
        "A Python function that is the agent. It gets the prompt and returns the answer.")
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
    prices: dict[str, tuple[float, float]] | None = option(
        None, values.prices, "MODEL=IN/OUT",
        "A model's dollars for a million input and output tokens.", repeatable=True)

    @property
    def program(self) -> tuple[str, ...]:
        """What the user has us start: the command, or the Python that runs the function."""
        return (self.agent_python or ("python3",)) if self.agent_function else self.command

    @property
    def names_an_agent(self) -> bool:
        return bool(self.command or self.agent_url or self.agent_function)


@dataclass(frozen=True, eq=False)
class SamplingOptions:
    repeats: int = option(
        1, values.count(1), "N", "How many times every case runs.")
    min_passes: int | None = option(
        None, values.count(1), "N", "How many of its repeats a case must pass; all if unset.")
    max_reruns: int | None = option(
        None, values.count(0), "N",
        "Re-runs for confirming changes, the control's included. If unset, 0.6 a case and at least "
        "42; with a control, 12 a case and at least 400. 0 turns them off.")


@dataclass(frozen=True, eq=False)
class GradingOptions:
    metrics: tuple[Any, ...] = option(
        (), values.metrics, "NAME",
        "A metric that scores every case, such as response_quality.", repeatable=True)
    judge_url: str | None = option(
        None, values.url, "URL",
        "The judge's OpenAI-compatible base URL. Its key is read from HILLGATE_JUDGE_API_KEY.")
    judge_model: str | None = option(
        None, values.word, "NAME", "The judge's model.")
    judge_timeout_seconds: float = option(
        120, values.seconds, "SECONDS", "The deadline for all attempts at one verdict.")
    embedding_url: str | None = option(
        None, values.url, "URL", "The base URL for embeddings; judge-url if unset.")
    embedding_model: str | None = option(
        None, values.word, "NAME", "The model behind min_semantic_similarity.")
    metric_python: tuple[str, ...] = option(
        (), values.argv, "COMMAND", "The Python that runs custom metrics; python3 if unset.")
    simulator_model: str | None = option(
        None, values.word, "NAME",
        "The model at judge-url that plays simulated users; judge-model if unset.")


@dataclass(frozen=True, eq=False)
class BaselineOptions:
    baseline: str | None = option(
        None, values.word, "PATH",
        "A results file to compare with, or github:BRANCH for that branch's stored results.")
    as_baseline: bool = switch(
        "This is a base-branch run: carry forward and top up each case's history.")
    archive: str | None = option(
        None, values.word, "DIR",
        "Keep each run in a dated folder here, and watch for drift from the accepted one.",
        where="cli")
    baseline_workflow: str | None = option(
        None, values.word, "FILE",
        "The workflow whose results github:BRANCH means, if several store some.")


# Each rule declares its own option.
GateOptions: Any = make_dataclass("GateOptions", frozen=True, eq=False, fields=[
    (name.replace("-", "_"), Any,
     option(limit.default, limit.parse, limit.metavar, limit.help, repeatable=limit.repeatable))
    for name, limit in LIMITS.items()])
GateOptions.__module__ = __name__


@dataclass(frozen=True, eq=False)
class ControlOptions:
    control: str = option(
        "off", values.control, "BASE",
        "Run the base's agent beside suspects: auto, a git ref, a folder with its code, or off.")
    control_setup: str | None = option(
        None, values.text, "SCRIPT",
        "Shell commands that install the base's dependencies; in the Action, setup if unset.")
    control_agent_url: str | None = option(
        None, values.url, "URL", "The base's server, for an agent behind HTTP.")

    @property
    def is_on(self) -> bool:
        return self.control != "off"

    @property
    def named(self) -> str | None:
        """The ref or folder, if one is given."""
        return None if self.control in ("auto", "off") else self.control


@dataclass(frozen=True, eq=False)
class OutputOptions:
    out: str = option(
        "hillgate-results", values.word, "DIR", "The folder for results and reports.")
    junit_out: str | None = option(
        None, values.word, "PATH", "Another path for junit.xml.")
    report_out: str | None = option(
        None, values.word, "PATH", "Another path for report.md.")


@dataclass(frozen=True, eq=False)
class PrivacyOptions:
    redact: tuple[str, ...] = option(
        (), values.lines, "REGEX", "Also hide text that matches this pattern.", repeatable=True)
    confidential: bool = switch(
        "Keep prompts and answers out of the results and of every report.")


@dataclass(frozen=True, eq=False)
class ActionOptions:
    mode: Literal["run", "merge", "comment"] = option(
        "run", values.choice("run", "merge", "comment"), "NAME",
        "run evaluates; merge joins this workflow run's shards; comment posts for a fork.",
        where="action")
    suite: str | None = option(
        None, values.word, "NAME",
        "Keeps matrix jobs' comments, artifacts and baselines apart.")
    setup: str | None = option(
        None, values.text, "SCRIPT",
        "Shell commands that install the agent's dependencies.", where="action")
    working_directory: str = option(
        ".", values.word, "DIR",
        "Where the agent runs and other paths start, inside the workspace.", where="action")
    github_token: str | None = option(
        None, values.word, "TOKEN", "Reads baselines and writes the comment.", where="action")
    comment: bool = switch(
        "Keep a comment on the pull request up to date.", default=True, where="action")
# fmt: on


@dataclass(frozen=True, eq=False)
class Settings:
    dataset: DatasetOptions = field(default_factory=DatasetOptions)
    agent: AgentOptions = field(default_factory=AgentOptions)
    sampling: SamplingOptions = field(default_factory=SamplingOptions)
    grading: GradingOptions = field(default_factory=GradingOptions)
    baseline: BaselineOptions = field(default_factory=BaselineOptions)
    gate: GateOptions = field(default_factory=GateOptions)
    output: OutputOptions = field(default_factory=OutputOptions)
    privacy: PrivacyOptions = field(default_factory=PrivacyOptions)
    action: ActionOptions = field(default_factory=ActionOptions)
    config: str | None = None
    # A config's `custom_metrics`, which have no flag.
    custom_metrics: tuple[Any, ...] = ()
    # The parsed flags or inputs by option name, without what the config supplied.
    given: dict[str, Any] = field(default_factory=dict, repr=False)
    # A config's `defaults.assertions`, as they were written.
    default_assertions: tuple[Any, ...] = ()
    control: ControlOptions = field(default_factory=ControlOptions)


GROUPS: dict[str, Any] = {
    name: kind for name, kind in get_type_hints(Settings).items() if hasattr(kind, "__match_args__")
}


def _declared() -> Iterator[Option]:
    yield Option(
        "config", "config", None, values.word, "PATH", "A YAML or JSON file that holds options."
    )
    for group, kind in GROUPS.items():
        for member in fields(kind):
            yield Option(member.name.replace("_", "-"), group, **member.metadata)


OPTIONS = {declared.name: declared for declared in _declared()}
