"""Where in git the working directory is."""

import subprocess


def current_checkout() -> tuple[str | None, str | None]:
    """The commit and the branch; None for what git cannot tell."""
    try:
        done = subprocess.run(
            ["git", "rev-parse", "HEAD", "--abbrev-ref", "HEAD"], capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None, None
    commit, branch = done.stdout.decode(errors="replace").splitlines()
    return commit, None if branch == "HEAD" else branch
