"""What the relay takes from a run's settings, and what its attempts share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hillgate.agents.relay.timing import ProvenWaits
from hillgate.agents.workspaces import ANY_PATH
from hillgate.system.net.caches import ReplyIds
from hillgate.system.net.prices import Prices
from hillgate.system.redaction import Redactor


@dataclass(frozen=True)
class CaptureTerms:
    prices: Prices
    # Patterns of text that does not count when requests are matched.
    ignore: Sequence[str]
    redactor: Redactor
    environ: Mapping[str, str] = field(repr=False)
    reply_ids: ReplyIds
    # A key that is missing may be a secret that was withheld, and so gets a placeholder.
    may_be_fork: bool
    proven: ProvenWaits = field(default_factory=ProvenWaits)
    workspace: Path | None = None

    def working_in(self, workspace: Path | None) -> "CaptureTerms":
        """The terms of one attempt, which may have a workspace."""
        ignore = (*self.ignore, ANY_PATH) if workspace else self.ignore
        return replace(self, ignore=ignore, workspace=workspace)
