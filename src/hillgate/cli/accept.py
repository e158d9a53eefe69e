import click

from hillgate.cli import accepting
from hillgate.cli.shared import show, with_options
from hillgate.run.options import Settings
from hillgate.system.errors import HillgateError
from hillgate.system.text import plural


@click.command()
@click.argument("results", required=False)
@click.option("--reason", metavar="TEXT", help="Why the change is intended.")
@click.option("--case", "cases", metavar="ID", multiple=True, help="Accept only this case.")
@click.option("--all", "wide", is_flag=True, help="Accept any run that does as well as this one.")
@click.option("--prune", is_flag=True, help="Delete the spent files instead.")
@with_options("accepted", "--baseline", "baseline-workflow", "suite", "out")
def command(
    settings: Settings,
    results: str | None,
    reason: str | None,
    cases: tuple[str, ...],
    wide: bool,
    prune: bool,
) -> None:
    """Record a run's regressions and review findings as intended, in a file to commit.

    RESULTS is a results file, its folder, or github:RUN for a workflow run. It is the last local
    run if left out.

    \b
    hillgate accept hillgate-results --reason "The refund limit is now 200"
    hillgate accept --prune --baseline github:main
    """
    if prune:
        if reason or cases or wide:
            raise HillgateError("--prune only deletes spent files. Accept in a command of its own.")
        deleted = accepting.prune(results, settings)
        lines = [f"Deleted {path}" for path in deleted] or ["No file is spent for that run."]
        show("\n".join(lines))
        return
    if not (reason and reason.strip()):
        raise HillgateError(
            'Say why the change is intended, as in --reason "The limit is now 200".'
        )
    if cases and wide:
        raise HillgateError("--all accepts the whole run. Leave out --case or --all.")
    run = accepting.load_results(results, settings)
    content = accepting.acceptance_of(run, reason.strip(), cases, wide=wide)
    path = accepting.write(content, run, settings)
    what = ["any run as good as this one"] * wide
    what += [plural(len(content.accepts), "finding")] * bool(content.accepts)
    show(f"Wrote {path}, which accepts {' and '.join(what)}. Commit it.")
    for line in accepting.left_open(run, content):
        show(f"Not accepted: {line}.")
