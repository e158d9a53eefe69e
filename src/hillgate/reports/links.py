"""Where a report may point. These come from the runner, never from a results file."""

from collections.abc import Mapping

from msgspec import Struct

USUAL_FOLDER = "hillgate-results"


class Links(Struct, frozen=True):
    run: str | None = None
    # A commit's page is this, then its hash.
    commits: str | None = None
    artifacts: Mapping[str, str] = {}
    # What `hillgate accept` takes for this run's results.
    results: str | None = None
    # The page that adds a file to the pull request's branch.
    new_file: str | None = None
    # Where revert.patch is on this machine.
    patch: str | None = None


NO_LINKS = Links()
