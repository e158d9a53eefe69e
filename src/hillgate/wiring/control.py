"""The control that the settings name, outside the Action."""

from pathlib import Path

from hillgate.control import base_code
from hillgate.control.base_code import BaseCode
from hillgate.control.preparation import BaseAgent, Surroundings
from hillgate.errors import HillgateError
from hillgate.options import Settings
from hillgate.pipeline import Baseline, Context


def local_control(settings: Settings, context: Context, baseline: Baseline) -> BaseAgent | None:
    if not (settings.control.is_on and settings.agent.names_an_agent):
        return None
    checkout = base_code.checkout_root()
    code = _code(settings, checkout, baseline)
    around = Surroundings(checkout, context.environ, context.environ.get("PATH"))
    return BaseAgent(code, settings, around) if code else None


def _code(settings: Settings, checkout: Path, baseline: Baseline) -> BaseCode | None:
    named = settings.control.named
    if named is None:
        if commit := baseline.run and baseline.run.source.commit:
            return base_code.from_git(commit, checkout)
        url = settings.control.control_agent_url
        return BaseCode(url, None) if url else None
    if base_code.is_commit(named, checkout):
        return base_code.from_git(named, checkout)
    if Path(named).is_dir():
        return base_code.from_folder(Path(named), checkout)
    raise HillgateError(
        f"control: '{named}' is neither a git ref nor a folder here. Fetch it, or give one such "
        "as origin/main."
    )
