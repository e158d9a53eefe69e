"""The control that the settings name, outside the Action."""

from pathlib import Path

from msgspec.structs import replace

from hillgate.run.context import Baseline, Context
from hillgate.run.control import base_code
from hillgate.run.control.base_code import BaseCode
from hillgate.run.control.preparation import BaseAgent, Surroundings
from hillgate.run.options import Settings
from hillgate.system.checkout import ask_git
from hillgate.system.errors import HillgateError


def local_control(settings: Settings, context: Context, baseline: Baseline) -> BaseAgent | None:
    if not (settings.control.is_on and settings.agent.names_an_agent):
        return None
    checkout = base_code.checkout_root()
    code = _code(settings, checkout, baseline)
    environ, before = context.environ, baseline.run and baseline.run.source.agent
    around = Surroundings(checkout, environ, environ.get("PATH"), agent_before=before or None)
    return BaseAgent(code, settings, around) if code else None


def _code(settings: Settings, checkout: Path, baseline: Baseline) -> BaseCode | None:
    named = settings.control.named
    if named is None:
        if commit := baseline.run and baseline.run.source.commit:
            return base_code.from_git(commit, checkout)
        url = settings.control.control_agent_url
        return BaseCode(url, None) if url else None
    # A fresh clone has the base branch only as origin's.
    for ref in (named,) if Path(named).is_dir() else (named, f"origin/{named}"):
        if commit := base_code.commit_of(ref):
            in_doubt = _is_the_change_itself(named, commit, baseline)
            return replace(base_code.from_git(ref, checkout), name=named, in_doubt=in_doubt)
    if Path(named).is_dir():
        return base_code.from_folder(Path(named), checkout)
    raise HillgateError(
        f"control: '{named}' is neither a git ref nor a folder here. Fetch it, or give one such "
        "as origin/main."
    )


def _is_the_change_itself(ref: str, commit: str, baseline: Baseline) -> bool:
    """The ref is the very code under test, and nothing says that it is the base too."""
    edits = ask_git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
    if edits or commit != base_code.commit_of("HEAD"):
        return False
    base = baseline.run and baseline.run.source
    if not (base and base.commit):
        return ref == "HEAD"
    return commit != base.commit and ref.removeprefix("origin/") != base.branch
