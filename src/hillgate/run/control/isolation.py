"""Finds the ways in which the pull request's change could still reach the control."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from string import Template
from urllib.parse import urlsplit

from hillgate.system import globs
from hillgate.system.files import real_path
from hillgate.system.relocation import ABSOLUTE_PATH, Relocation, in_a_venv

PYTHON = re.compile(r"python[0-9.]*")
# They work in whichever environment is active, wherever they were installed themselves.
PACKAGE_MANAGERS = ("uv", "uvx", "poetry", "pipenv", "pdm", "hatch")
_INTERPRETER = re.compile(f"{PYTHON.pattern}|node|ruby")
# They run an environment that they keep themselves, which both sides would share.
_OWN_ENVIRONMENTS = {"conda", "mamba", "micromamba", "docker", "podman", "ssh"}
_SCRIPTS = {".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh"}
_EDITABLE = re.compile(r".*\.(pth|egg-link)|__editable__.*\.py|direct_url\.json")
_WORKFLOWS = (
    *(".github", ".gitlab", ".gitlab-ci.yml", ".circleci", ".buildkite"),
    *("Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml"),
)
_LFS_POINTER = b"version https://git-lfs"
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|::1?")


def runs_shared_code(
    argv: Sequence[str], environ: Mapping[str, str], cwd: Path, moved: Relocation, since: float
) -> bool:
    """Whether the command runs the job's code or packages, or a program installed `since`."""

    def outside(paths: Iterable[Path]) -> list[Path]:
        return [p for p in paths if os.path.exists(p) and not p.is_relative_to(moved.tree.parent)]  # noqa: PTH110

    words = [word for argument in argv for word in (argument, *argument.split())]
    # A wrapper, such as env or sh -c, may start any of its words.
    started = argv[:1] if argv and _INTERPRETER.fullmatch(Path(argv[0]).name) else words
    wanted = (
        str(cwd / w) if os.sep in w else w for w in started if Path(w).name not in PACKAGE_MANAGERS
    )
    programs = [Path(p) for word in wanted if (p := shutil.which(word, path=environ["PATH"]))]
    scripts = [real_path(cwd / word) for word in words if Path(word).suffix in _SCRIPTS]
    shell = [s.read_text(errors="replace") for s in scripts if s.suffix == ".sh" and s.is_file()]
    text = Template(" ".join([*argv, *shell]).replace("~/", "$HOME/")).safe_substitute(environ)
    named = [*map(Path, ABSOLUTE_PATH.findall(text)), *scripts, *programs]
    named += (interpreter for program in programs for interpreter in _interpreter_of(program))
    return (
        any(Path(word).name in _OWN_ENVIRONMENTS for word in started)
        or any(
            in_a_venv(path) or path.suffix in _SCRIPTS or PYTHON.fullmatch(path.name)
            for path in outside(named)
        )
        or any(
            real_path(program).is_relative_to(moved.checkout) or program.stat().st_ctime > since
            for program in outside(programs)
        )
    )


def sees_the_job(moved: Relocation) -> bool:
    """Whether a link, an editable install or an environment's settings lead out to the job."""

    def leads_out(path: Path) -> bool:
        if path.is_symlink():
            is_a_tool = path.name in PACKAGE_MANAGERS or PYTHON.fullmatch(path.name)
            return not is_a_tool and real_path(path).is_relative_to(moved.checkout)
        if path.name == "pyvenv.cfg":
            return "include-system-site-packages = true" in path.read_text(errors="replace")
        if _EDITABLE.fullmatch(path.name) and "site-packages" in path.parts[-3:]:
            return moved.text(text := path.read_text(errors="replace")) != text
        return False

    own = moved.tree.parent
    # Node looks for packages in every folder above the one that it starts in.
    return own.is_relative_to(moved.checkout) or any(map(leads_out, _entries(own)))


def lacks_files(checkout: Path, tree: Path) -> bool:
    """Whether the tree lacks what archives leave out: submodules, LFS and export-ignore files."""
    omitted = _export_ignored(checkout)

    def is_lacking(name: Path) -> bool:
        ours, theirs = checkout / name, tree / name
        if theirs.is_dir():
            return (ours / ".git").exists() and not any(theirs.iterdir())
        if theirs.exists():
            return _is_pointer(theirs) and not _is_pointer(ours)
        # Hidden files, such as .github, are what is usually left out, and no agent reads them.
        return not name.name.startswith(".") and globs.matches(f"{name}/", omitted)

    folders = (Path(folder).relative_to(tree) for folder, _, _ in os.walk(tree))
    entries = (entry for folder in folders for entry in (checkout / folder).glob("*"))
    return any(is_lacking(entry.relative_to(checkout)) for entry in entries)


def _export_ignored(checkout: Path) -> list[str]:
    """As globs for paths that end in a slash."""
    file = checkout / ".gitattributes"
    lines = map(str.split, file.read_text(errors="replace").splitlines()) if file.is_file() else ()
    patterns = (words[0].rstrip("/") for words in lines if "export-ignore" in words[1:])
    anchored = (pattern if "/" in pattern else f"**/{pattern}" for pattern in patterns)
    return [re.sub(r"/\*+$", "", pattern) + "/" for pattern in anchored]


def workflows_differ(checkout: Path, tree: Path) -> bool:
    def files(root: Path) -> dict[Path, bytes]:
        found = (path for name in _WORKFLOWS for path in (root / name, *_entries(root / name)))
        return {path.relative_to(root): path.read_bytes() for path in found if path.is_file()}

    return files(checkout) != files(tree)


def is_same_agent(one: str, other: str) -> bool:
    """As results describe them, apart from the program, paths and addresses of one machine."""

    def portable(agent: str) -> list[str]:
        words = agent.split()[1:] or [agent]
        return [word for word in words if not (ABSOLUTE_PATH.search(word) or "://" in word)]

    return portable(one) == portable(other)


def address(url: str) -> tuple[str, int, str]:
    """What tells one server from another."""
    parts = urlsplit(url)
    host = "localhost" if _LOOPBACK.fullmatch(parts.hostname or "") else parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return host, port, parts.path.rstrip("/").removesuffix("/chat/completions")


def _entries(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        yield from (Path(folder, name) for name in (*folders, *files))


def _first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline(1024)
    except OSError:
        return b""


def _is_pointer(path: Path) -> bool:
    is_small = path.is_file() and path.stat().st_size < 1024
    return is_small and _first_line(path).startswith(_LFS_POINTER)


def _interpreter_of(program: Path) -> list[Path]:
    """The program that a #! line names by its path."""
    found = re.match(rb"#! *(/\S+)", _first_line(program))
    return [Path(os.fsdecode(found[1]))] if found else []
