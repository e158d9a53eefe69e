"""Where in git the working directory is."""

import subprocess


def current_checkout() -> tuple[str | None, str | None]:
    """The commit and the branch; None for what git cannot tell."""
    commit, _, branch = ask_git("rev-parse", "HEAD", "--abbrev-ref", "HEAD").partition("\n")
    return commit or None, None if branch in ("", "HEAD") else branch


def ask_git(*arguments: str) -> str:
    """Empty outside a repository, or without git."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
