"""Points the control's paths and variables away from the pull request's code and packages."""

import os
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from hillgate.system.files import real_path

# The paths in file:///a and sqlite:////a count, and the one in http://host/a does not.
_PATH_START = r"(?:(?<=://)|(?<=:///)|(?<![\w./}-]))"
ABSOLUTE_PATH = re.compile(rf"{_PATH_START}/[^\s'\":;&|/][^\s'\":;&|]*")
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH")
_JOB_PYTHON = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_PYTHON"),
    *("UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_PROJECT_ENVIRONMENT"),
)
# Login steps leave such files in the workspace, and they are not the pull request's.
_CREDENTIALS = re.compile(r"(^|_)(CREDENTIALS?|(CA)?CERT(S|IFICATES?)?|CA_BUNDLE)(_|$)")
# These may name such a file too. If the other tree has it, it is one of the repository's.
_MAYBE_CREDENTIALS = re.compile(
    r"(^|_)(TOKEN|SECRETS?|KEY|PASSWORD|AUTH)_?(FILE|PATH)(_|$)"
    r"|^(AWS|AZURE|GOOGLE|CLOUDSDK|ANTHROPIC|OCI|DOCKER)_(\w+_)?(CONFIG|CREDS)(_FILE|_DIR|_PATH)?$"
    r"|^(KUBECONFIG|NETRC)$"
)
# By variable, a folder for what would be installed over the pull request's copy.
_GLOBAL_INSTALLS = {
    "npm_config_prefix": "",
    "CARGO_INSTALL_ROOT": "",
    "GOBIN": "bin",
    "PIPX_BIN_DIR": "bin",
    "PIPX_HOME": "pipx",
    "UV_TOOL_BIN_DIR": "bin",
    "UV_TOOL_DIR": "uv",
}


class Relocation(Struct, frozen=True):
    """Turns paths into the checkout into the same paths in the base's tree."""

    checkout: Path
    tree: Path

    def text(self, text: str) -> str:
        def moved(found: re.Match[str]) -> str:
            # Resolved, because a path can lead into the checkout through a link.
            path = Path(found[0])
            inside = (p for p in reversed([path, *path.parents]) if real_path(p) == self.checkout)
            start = next(inside, None)
            if start is None or path.is_relative_to(self.tree.parent):
                return found[0]
            return str(self.tree / path.relative_to(start))

        # The checkout's own path may hold spaces, at which any other path is taken to end.
        exact = re.compile(rf"{_PATH_START}{re.escape(str(self.checkout))}(?![\w.-])")
        return ABSOLUTE_PATH.sub(moved, exact.sub(lambda _: str(self.tree), text))

    def variables(self, environ: Mapping[str, str]) -> dict[str, str]:
        return {name: self._variable(name, value) for name, value in environ.items()}

    def _variable(self, name: str, value: str) -> str:
        moved = value if _CREDENTIALS.search(name) else self.text(value)
        is_left_by_a_login = _MAYBE_CREDENTIALS.search(name) and not os.path.lexists(moved)
        return value if is_left_by_a_login else moved


def without_job_packages(environ: Mapping[str, str], tree: Path, prefix: Path) -> dict[str, str]:
    """Whatever is then installed for the whole machine goes under `prefix`."""

    def only(name: str, keeps: Callable[[Path], bool]) -> dict[str, str]:
        entries = filter(None, environ.get(name, "").split(os.pathsep))
        kept = os.pathsep.join(entry for entry in entries if keeps(Path(entry)))
        return {name: kept} if kept else {}

    dropped = (*_JOB_PYTHON, *_SEARCH_PATHS, "PATH", "NPM_CONFIG_PREFIX")
    fresh = {name: value for name, value in environ.items() if name not in dropped}
    for name in _SEARCH_PATHS:
        fresh |= only(name, lambda path: not path.is_absolute() or path.is_relative_to(tree))
    fresh |= {name: str(prefix / folder) for name, folder in _GLOBAL_INSTALLS.items()}
    return _npm_config(environ) | fresh | only("PATH", lambda path: not in_a_venv(path))


def _npm_config(environ: Mapping[str, str]) -> dict[str, str]:
    """npm looks for the machine's settings, such as its registry, under its prefix."""
    node = shutil.which("node", path=environ.get("PATH"))
    prefix = environ.get("npm_config_prefix") or environ.get("NPM_CONFIG_PREFIX")
    prefix = prefix or (node and str(real_path(Path(node)).parent.parent))
    file = Path(prefix or "", "etc/npmrc")
    return {"npm_config_globalconfig": str(file)} if prefix and file.is_file() else {}


def in_a_venv(path: Path) -> bool:
    return any(os.path.isfile(folder / "pyvenv.cfg") for folder in path.parents)  # noqa: PTH113
