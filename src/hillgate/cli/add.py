import os
from pathlib import Path

import click

from hillgate.cli.shared import show, with_options
from hillgate.evals.datasets.adding import add_conversations
from hillgate.evals.datasets.logs import read_log
from hillgate.evals.datasets.logs.conversations import Conversation, recorded
from hillgate.reports.terminal import some_ids
from hillgate.results.storable import Recorder
from hillgate.run.journal import read_traces
from hillgate.run.options import Settings
from hillgate.run.settings import redactor_for
from hillgate.system.errors import HillgateError
from hillgate.system.text import plural


@click.command()
@click.argument("dataset_path", required=False, metavar="[PATH]")
@click.option(
    "--from",
    "log",
    required=True,
    metavar="LOG",
    help="A request log, traces of OpenTelemetry, ADK or hillgate, or an export of Langfuse or "
    "Braintrust.",
)
@with_options("--dataset", "redact")
def command(settings: Settings, dataset_path: str | None, log: str) -> None:
    """Append logged conversations to a dataset, as cases.

    Each is redacted, and keeps its final answer for you to write a check against.

    \b
    hillgate add --from incidents.jsonl --dataset evals/cases.yaml
    """
    if not (dataset := dataset_path or settings.dataset.dataset):
        raise HillgateError("No dataset is given. Set dataset to the file to add the cases to.")
    recorder = Recorder(redactor_for(os.environ, settings))
    addition = add_conversations(_conversations(Path(log)), Path(dataset), recorder)
    for reason in addition.unusable:
        show(recorder.text(f"Left out {reason}"), err=True)
    if not (addition.added or addition.duplicates):
        raise HillgateError(f"No conversation in {log} could become a case. See the reasons above.")
    added = f": {some_ids(addition.added)}" if addition.added else "."
    lines = [f"Added {plural(len(addition.added), 'case')} to {dataset}{added}"]
    if addition.continued:
        lines.append(
            f"Joined {plural(addition.continued, 'earlier call')} with the rest of a conversation."
        )
    if addition.unanswered:
        lines.append(f"The log has no answer for {some_ids(addition.unanswered)}.")
    if addition.duplicates:
        lines.append(f"Skipped {plural(addition.duplicates, 'duplicate')}.")
    if addition.redacted:
        lines.append(f"Redacted secrets in {some_ids(addition.redacted)}.")
    if addition.added:
        lines.append(
            "Next: read each new case for personal data, and write its assertions. The logged "
            "answer is its 'actual'."
        )
    show("\n".join(lines))


def _conversations(log: Path) -> list[Conversation]:
    if not (traces := read_traces(log)):
        return read_log(log)
    found = []
    for result in traces.header.cases:
        tries = (trial.trace.replies for trial in traces.trials.get(result.id, ()))
        found.append(recorded(f"{log}: {result.id}", result.case, max(tries, key=len, default=())))
    return found
