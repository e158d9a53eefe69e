"""What git and gh say about the working directory."""

import subprocess
from collections.abc import Sequence
from typing import Any


def current_checkout() -> tuple[str | None, str | None]:
    """The commit and the branch; None for what git cannot tell."""
    commit, _, branch = ask_git("rev-parse", "HEAD", "--abbrev-ref", "HEAD").partition("\n")
    return commit or None, None if branch in ("", "HEAD") else branch


def ask_git(*arguments: str) -> str:
    """Empty outside a repository, or without git."""
    return output_of(["git", *arguments])


def output_of(argv: Sequence[str], **options: Any) -> str:
    """Empty if the program is missing or fails."""
    try:
        done = subprocess.run(argv, capture_output=True, check=True, **options)
    except (OSError, subprocess.SubprocessError):
        return ""
    return str(done.stdout.decode(errors="replace")).strip()
