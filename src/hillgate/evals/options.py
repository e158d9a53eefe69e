"""The options that say which cases to read and how to grade them."""

from typing import Any, Literal

from msgspec import Struct, field

from hillgate.agents.options import AgentOptions
from hillgate.system import values
from hillgate.system.options import option, switch
from hillgate.system.private import Private


# fmt: off
class DatasetOptions(Struct, frozen=True, eq=False):
    dataset: str | None = option(
        None, values.word, "PATH", "The cases: a file, a folder or a glob.")
    prompt_template: str | None = option(
        None, values.text, "TEXT",
        "Builds each prompt from a table's columns: 'Say {{word}}', or a file that holds this. "
        "For a promptfoo config, also a prompt's number or label.")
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


class GradingOptions(Struct, frozen=True, eq=False):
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
# fmt: on


class EvalSettings(Private, Struct, frozen=True, eq=False):
    """The part of a run's settings that reading and grading need."""

    dataset: DatasetOptions = field(default_factory=DatasetOptions)
    agent: AgentOptions = field(default_factory=AgentOptions)
    grading: GradingOptions = field(default_factory=GradingOptions)
    config: str | None = None
    # A config's `custom_metrics`, which have no flag.
    custom_metrics: tuple[Any, ...] = ()
    # The parsed flags or inputs by option name, without what the config supplied.
    given: dict[str, Any] = {}
    # A config's `defaults.assertions`, as they were written.
    default_assertions: tuple[Any, ...] = ()
    # Its other `defaults`.
    default_fields: dict[str, Any] = {}
