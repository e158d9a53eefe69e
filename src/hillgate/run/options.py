"""The options of a whole run, joined with those of `agents` and `evals` into Settings."""

from collections.abc import Iterator
from typing import Any, Literal, get_type_hints

from msgspec import Struct, defstruct, field

from hillgate.evals.options import EvalSettings
from hillgate.gate.rules import LIMITS
from hillgate.reports.links import USUAL_FOLDER
from hillgate.system import values
from hillgate.system.options import Option, option, options_of, switch
from hillgate.system.private import Private


# fmt: off
class SamplingOptions(Struct, frozen=True, eq=False):
    repeats: int = option(
        1, values.count(1), "N", "How many times every case runs.")
    min_passes: int | None = option(
        None, values.count(1), "N", "How many of its repeats a case must pass; all if unset.")
    max_reruns: int | None = option(
        None, values.count(0), "N",
        "The most extra tries in a run, the control's and replay's included. If unset, it is 19 "
        "for each case, and at least 400. 0 turns them off.")


class CapOptions(Struct, frozen=True, eq=False):
    max_calls: int | None = option(
        None, values.count(1), "N",
        "Stop and fail at this many model calls. Without capture, a message to the agent is one.")
    max_usd: float | None = option(
        None, values.dollars, "USD",
        "Stop and fail once the run has cost this much. Every call needs a known price.")


class BaselineOptions(Struct, frozen=True, eq=False):
    baseline: str | None = option(
        None, values.word, "PATH",
        "A results file to compare with, or github:BRANCH for that branch's stored results.")
    as_baseline: bool = switch(
        "This is a base run: add its tries to each case's history.")
    archive: str | None = option(
        None, values.word, "DIR",
        "Keep each run in a dated folder here, and watch for drift from the accepted one.",
        where="cli")
    baseline_workflow: str | None = option(
        None, values.word, "FILE",
        "The workflow whose results github:BRANCH means, if several store some.")
    replay_max_age: float = option(
        7, values.days, "DAYS",
        "A push replays only cases that ran live within this many days. 0 keeps pushes live.",
        where="action")


# Each rule declares its own option.
GateOptions: Any = defstruct("GateOptions", module=__name__, frozen=True, eq=False, fields=[
    (name.replace("-", "_"), Any,
     option(limit.default, limit.parse, limit.metavar, limit.help, repeatable=limit.repeatable))
    for name, limit in LIMITS.items()])


class ControlOptions(Struct, frozen=True, eq=False):
    control: str = option(
        "off", values.control, "BASE",
        "The base's code, to try failing cases on too: auto, a git ref, a folder, or off.")
    control_setup: str | None = option(
        None, values.text, "SCRIPT",
        "Shell commands that install the base's dependencies; in the Action, setup if unset.")
    control_agent_url: str | None = option(
        None, values.url, "URL", "The base's server, for an agent behind HTTP.")
    trust_control: bool = switch(
        "Vouch for the control, so that it may clear a case without proof that the model changed.")
    blame: bool = switch(
        "Find the lines that caused a regression. Needs a control, and capture or sandboxed.")

    @property
    def is_on(self) -> bool:
        return self.control != "off"

    @property
    def named(self) -> str | None:
        """The ref or folder, if one is given."""
        return None if self.control in ("auto", "off") else self.control


class OutputOptions(Struct, frozen=True, eq=False):
    out: str = option(
        USUAL_FOLDER, values.word, "DIR", "The folder for results and reports.")
    junit_out: str | None = option(
        None, values.word, "PATH", "Another path for junit.xml.")
    report_out: str | None = option(
        None, values.word, "PATH", "Another path for report.md.")


class PrivacyOptions(Struct, frozen=True, eq=False):
    redact: tuple[str, ...] = option(
        (), values.lines, "REGEX", "Also hide text that matches this pattern.", repeatable=True)
    confidential: bool = switch(
        "Keep prompts and answers out of the results and of every report.")


class ActionOptions(Private, Struct, frozen=True, eq=False):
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
    retention_days: int | None = option(
        None, values.count(1), "DAYS",
        "How long reports and shards are kept. The baseline is kept as long as GitHub allows.",
        where="action")
# fmt: on


class Settings(EvalSettings, frozen=True, eq=False):
    sampling: SamplingOptions = field(default_factory=SamplingOptions)
    baseline: BaselineOptions = field(default_factory=BaselineOptions)
    gate: GateOptions = field(default_factory=GateOptions)
    output: OutputOptions = field(default_factory=OutputOptions)
    privacy: PrivacyOptions = field(default_factory=PrivacyOptions)
    action: ActionOptions = field(default_factory=ActionOptions)
    control: ControlOptions = field(default_factory=ControlOptions)
    caps: CapOptions = field(default_factory=CapOptions)
    # The names of the options that a flag, an input or the config sets.
    chosen: frozenset[str] = frozenset()


GROUPS: dict[str, Any] = {
    name: kind for name, kind in get_type_hints(Settings).items() if hasattr(kind, "__match_args__")
}


def _declared() -> Iterator[Option]:
    yield Option(
        "config", "config", None, values.word, "PATH", "A YAML or JSON file that holds options."
    )
    for group, kind in GROUPS.items():
        yield from options_of(group, kind)


OPTIONS = {declared.name: declared for declared in _declared()}
