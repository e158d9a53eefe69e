"""Where the base's code comes from. None of these changes the user's checkout."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct

from hillgate.system.checkout import ask_git
from hillgate.system.errors import HillgateError


class BaseCode(Struct, frozen=True):
    name: str
    # Fills a new folder. None if there is only a server to call.
    fetch: Callable[[Path], None] | None
    # It could be the pull request's own code.
    in_doubt: bool = False


def from_folder(folder: Path, checkout: Path) -> BaseCode:
    if checkout.is_relative_to(folder.resolve()) or folder.resolve() == Path.cwd():
        raise HillgateError(
            f"control: '{folder}' holds the code under test. Give a git ref, or a folder with a "
            "copy of the base."
        )

    def copy(tree: Path) -> None:
        # Installing in place would change the folder, and Node would look in its parents.
        try:
            shutil.copytree(folder, tree, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        except OSError as error:
            raise HillgateError(f"{folder} could not be copied ({error})") from None

    # Written as a path, so that no report takes it for a branch.
    return BaseCode(os.path.join(os.curdir, folder), copy)  # noqa: PTH118


def from_git(ref: str, checkout: Path) -> BaseCode:
    return BaseCode(ref, partial(_export, ref, checkout))


def commit_of(ref: str) -> str:
    """Empty if git knows none by that name."""
    return ask_git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")


def checkout_root() -> Path:
    return Path(ask_git("rev-parse", "--show-cdup")).resolve()


def _export(ref: str, checkout: Path, tree: Path) -> None:
    # Unlike a worktree this leaves nothing in .git, and unlike an archive it omits no file.
    commands = (
        ("read-tree", "--no-sparse-checkout", "--end-of-options", ref),
        ("checkout-index", "--all", f"--prefix={tree}/"),
    )
    environ = dict(os.environ, GIT_INDEX_FILE=str(tree.with_name("index")))
    try:
        for words in commands:
            argv = ["git", "-c", "core.splitIndex=false", *words]
            subprocess.run(argv, cwd=checkout, env=environ, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise HillgateError(f"git could not read {ref}; fetch that commit first") from None
