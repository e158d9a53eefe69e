"""A run on this machine, outside the Action."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hillgate.agents.base import Agent
from hillgate.cli.progress import say
from hillgate.results.files import load_run
from hillgate.results.model import Case
from hillgate.run import archive
from hillgate.run.context import Baseline, Context, Outcome
from hillgate.run.evaluation import Explain, open_evaluation
from hillgate.run.options import OutputOptions, Settings
from hillgate.run.outputs import inputs_of, last_results, prepare_outputs, traces_path
from hillgate.run.selection import Selection
from hillgate.run.settings import redactor_for
from hillgate.run.variants import Variant
from hillgate.system.checkout import current_checkout
from hillgate.system.errors import HillgateError

if TYPE_CHECKING:
    from hillgate.run.control.preparation import BaseAgent


def local_context(settings: Settings) -> Context:
    commit, branch = current_checkout()
    return Context(dict(os.environ), redactor_for(os.environ, settings), "local", commit, branch)


def output_for(settings: Settings) -> OutputOptions:
    """An archive gives each run a folder of its own."""
    if folder := settings.baseline.archive:
        return replace(settings.output, out=str(archive.next_folder(Path(folder))))
    return settings.output


def run_locally(
    settings: Settings,
    context: Context,
    output: OutputOptions | None,
    own_agent: Agent | None = None,
    agent_name: str = "",
) -> Outcome:
    """Clears `output`, which the caller has locked. Without it, no file is touched."""
    try:
        failed = failed_before(settings)
    finally:
        if output:
            for line in prepare_outputs(settings, inputs_of(settings), output):
                say(line)
    context, baseline = baseline_for(settings, context)
    with open_evaluation(settings, context, own_agent) as evaluation:
        terms = evaluation.terms
        terms = replace(
            terms, selection=only_failed(terms.selection, evaluation.dataset.cases, failed)
        )
        if own_agent:
            origin = replace(terms.origin, agent=agent_name, reproduce="", agent_is_callable=True)
            terms = replace(terms, origin=origin)
        control = None if own_agent else _control_for(settings, context, baseline)
        variant = Variant(tree=control) if control else None
        traces = traces_path(settings, output) if output else None
        return replace(evaluation, terms=terms).run(
            baseline, traces, variant, _blame_for(settings, control)
        )


def _control_for(settings: Settings, context: Context, baseline: Baseline) -> "BaseAgent | None":
    if not settings.control.is_on:
        return None
    from hillgate.run.control.local import local_control

    return local_control(settings, context, baseline)


def _blame_for(settings: Settings, control: "BaseAgent | None") -> Explain | None:
    if not settings.control.blame:
        return None
    from hillgate.studies.blame.study import Blame

    return Blame(settings, control)


def baseline_for(settings: Settings, context: Context) -> tuple[Context, Baseline]:
    """An archive also decides the run's role."""
    if not (folder := settings.baseline.archive):
        return context, _given_baseline(settings)
    accepting = settings.baseline.as_baseline
    baseline = archive.find_baseline(Path(folder), accepting=accepting)
    return replace(
        context, role="drift" if baseline.run and not accepting else "baseline"
    ), baseline


def _given_baseline(settings: Settings) -> Baseline:
    if not settings.baseline.baseline:
        return Baseline()
    from hillgate.github.given_baseline import load_given_baseline

    return load_given_baseline(settings)


def failed_before(settings: Settings) -> set[str] | None:
    """None without --failed."""
    if not settings.dataset.failed:
        return None
    results = last_results(settings.output)
    if not results.exists():
        raise HillgateError(f"--failed reads {results}, which is not there. Run once without it.")
    last = load_run(results).cases
    return {c.id for c in last if c.status in ("fail", "error") or c.change == "regressed"}


def only_failed(selection: Selection, cases: Sequence[Case], failed: set[str] | None) -> Selection:
    """The cases that failed last time and are still in the dataset."""
    if failed is None:
        return selection
    wanted = failed.intersection(selection.ids or failed)
    if not (ids := tuple(case.id for case in cases if case.id in wanted)):
        raise HillgateError("None of these cases failed last time. Run without --failed.")
    return replace(selection, ids=ids)
