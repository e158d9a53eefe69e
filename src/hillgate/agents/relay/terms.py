"""What the relay takes from a run's settings, and what its attempts share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from hillgate.agents.relay.timing import ProvenWaits
from hillgate.agents.workspaces import ANY_PATH
from hillgate.system.net.caches import ReplyIds
from hillgate.system.net.prices import Prices
from hillgate.system.private import Private
from hillgate.system.redaction import Redactor


class CaptureTerms(Private, Struct, frozen=True):
    prices: Prices
    # Patterns of text that does not count when requests are matched.
    ignore: Sequence[str]
    redactor: Redactor
    environ: Mapping[str, str]
    reply_ids: ReplyIds
    # A key that is missing may be a secret that was withheld, and so gets a placeholder.
    may_be_fork: bool
    proven: ProvenWaits = field(default_factory=ProvenWaits)
    workspace: Path | None = None

    def working_in(self, workspace: Path | None) -> "CaptureTerms":
        """The terms of one attempt, which may have a workspace."""
        ignore = (*self.ignore, ANY_PATH) if workspace else self.ignore
        return replace(self, ignore=ignore, workspace=workspace)
