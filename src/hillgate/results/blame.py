"""What blame found: the hunks that caused a run's findings, and the patch that undoes them."""

from typing import Literal

import msgspec

PATCH_FILE = "revert.patch"


class Blamed(msgspec.Struct, frozen=True, omit_defaults=True):
    """One hunk. Those with the same `case_ids` were undone together."""

    # From the top of the repository.
    path: str
    # Lines in the pull request's file: for lines that it only removed, the one next to them, and
    # for a file that it moved or deleted, or that is binary, 0.
    start: int
    end: int
    case_ids: tuple[str, ...]
    kind: Literal["edited", "added", "deleted", "moved"] = "edited"
    # Its lines, each after a "-" or a "+". Empty if they may not be shown.
    diff: str = ""
    # The text that undoes it, in the place of the lines from `start` to `end`.
    replacement: str | None = None
    # Without it the cases pass, and do not merely match the base in one respect.
    restores_passing: bool = True
    lists_dependencies: bool = False


class Revert(msgspec.Struct, frozen=True, omit_defaults=True):
    patch: str
    # Those that were seen to do well with it.
    case_ids: tuple[str, ...]
    # The working directory, from the top of the repository.
    directory: str = ""
