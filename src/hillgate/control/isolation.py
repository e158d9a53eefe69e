"""Keeps the pull request's code and packages from the control, and finds what still reaches it."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

PYTHON = re.compile(r"python[0-9.]*")
# They work in whichever environment is active, wherever they were installed themselves.
PACKAGE_MANAGERS = ("uv", "uvx", "poetry", "pipenv", "pdm", "hatch")
# They run an environment that they keep themselves, which both sides would share.
_OWN_ENVIRONMENTS = {"conda", "mamba", "micromamba", "docker", "podman", "ssh"}
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH")
_JOB_PYTHON = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "UV_PYTHON", "UV_SYSTEM_PYTHON")
# Login steps leave such files in the workspace, and they are not the pull request's.
_CREDENTIALS = re.compile("CREDENTIAL|CERT|CA_BUNDLE")
_SCRIPTS = {".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh"}
_ABSOLUTE_PATH = re.compile(r"(?<![\w.:/}-])/[^\s'\":;&|]+")
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|::1?")


@dataclass(frozen=True)
class Relocation:
    """Turns paths into the checkout into the same paths in the base's tree."""

    checkout: Path
    tree: Path

    def text(self, text: str) -> str:
        def moved(found: re.Match[str]) -> str:
            # Resolved, because a path can lead into the checkout through a link.
            path = Path(found[0])
            inside = (p for p in reversed([path, *path.parents]) if _real(p) == self.checkout)
            start = next(inside, None)
            if start is None or path.is_relative_to(self.tree.parent):
                return found[0]
            return str(self.tree / path.relative_to(start))

        # The checkout's own path may hold spaces, at which any other path is taken to end.
        exact = re.compile(rf"(?<![\w./-]){re.escape(str(self.checkout))}(?![\w.-])")
        return _ABSOLUTE_PATH.sub(moved, exact.sub(lambda _: str(self.tree), text))

    def variables(self, environ: Mapping[str, str]) -> dict[str, str]:
        return {n: v if _CREDENTIALS.search(n) else self.text(v) for n, v in environ.items()}


def without_job_packages(environ: Mapping[str, str], tree: Path) -> dict[str, str]:
    def only(name: str, keeps: Callable[[Path], bool]) -> dict[str, str]:
        entries = filter(None, environ.get(name, "").split(os.pathsep))
        kept = os.pathsep.join(entry for entry in entries if keeps(Path(entry)))
        return {name: kept} if kept else {}

    fresh = {n: v for n, v in environ.items() if n not in (*_JOB_PYTHON, *_SEARCH_PATHS, "PATH")}
    for name in _SEARCH_PATHS:
        fresh |= only(name, lambda path: not path.is_absolute() or path.is_relative_to(tree))
    return fresh | only("PATH", lambda path: not _in_a_venv(path))


def reaches_outside(argv: Sequence[str], environ: Mapping[str, str], cwd: Path, own: Path) -> bool:
    """Whether the command runs code or packages from outside `own`, the control's folder."""
    if not argv or Path(argv[0]).name in PACKAGE_MANAGERS:
        program = None
    elif os.sep in argv[0]:
        program = str(cwd / argv[0])
    else:
        program = shutil.which(argv[0], path=environ.get("PATH"))
    named = [Path(path) for word in argv for path in _ABSOLUTE_PATH.findall(word)]
    named += [_real(cwd / word) for word in argv if Path(word).suffix in _SCRIPTS]
    if program:
        named += _interpreter_of(Path(program))
    return any(Path(word).name in _OWN_ENVIRONMENTS for word in argv[:1]) or any(
        _in_a_venv(path) or path.suffix in _SCRIPTS or PYTHON.fullmatch(path.name)
        for path in named
        if os.path.exists(path) and not path.is_relative_to(own)  # noqa: PTH110
    )


def links_to(checkout: Path, venv: Path, tree: Path) -> bool:
    """Whether an editable install, or a link that npm or a person made, leads to the checkout."""
    packages = list(venv.glob("lib/*/site-packages"))
    pointers = (
        path
        for pattern in ("*.pth", "*.egg-link", "__editable__*.py", "*.dist-info/direct_url.json")
        for folder in packages
        for path in folder.glob(pattern)
    )
    relocation = Relocation(checkout, tree)
    texts = (path.read_text(errors="replace").replace("file://", "") for path in pointers)
    links = (
        Path(folder, name)
        for folder, folders, files in os.walk(tree)
        for name in (*folders, *files)
        if Path(folder, name).is_symlink()
    )
    return any(relocation.text(text) != text for text in texts) or any(
        _real(link).is_relative_to(checkout) and not _real(link).is_relative_to(tree)
        for link in links
    )


def workflows_differ(checkout: Path, tree: Path) -> bool:
    def files(root: Path) -> dict[Path, bytes]:
        found = (path for path in (root / ".github").rglob("*") if path.is_file())
        return {path.relative_to(root): path.read_bytes() for path in found}

    return files(checkout) != files(tree)


def address(url: str) -> tuple[str, int, str]:
    """What tells one server from another."""
    parts = urlsplit(url)
    host = "localhost" if _LOOPBACK.fullmatch(parts.hostname or "") else parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return host, port, parts.path.rstrip("/").removesuffix("/chat/completions")


def _in_a_venv(path: Path) -> bool:
    return any(os.path.isfile(folder / "pyvenv.cfg") for folder in path.parents)  # noqa: PTH113


def _interpreter_of(program: Path) -> list[Path]:
    """The program that a #! line names by its path."""
    try:
        with program.open("rb") as file:
            found = re.match(rb"#! *(/\S+)", file.readline(1024))
    except OSError:
        return []
    return [Path(os.fsdecode(found[1]))] if found else []


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
